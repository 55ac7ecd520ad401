// The loop of shaders/memory/texture.slang, on tex2D.
extern "C" __global__ void sample(cudaTextureObject_t texels, uint4* sums, float2 start, float2 step, float levels,
                                  unsigned turns)
{
    const float side = 64, whole = 8388608;
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float u = (x + start.x) / side, v = (y + start.y) / side;
    uint4 sum = sums[(blockIdx.z * 64 + y) * 64 + x];
    for (unsigned turn = 0; turn < turns; turn++) {
        u -= floorf(u), v -= floorf(v);
#pragma unroll
        for (int tap = 0; tap < 16; tap++) {
            float4 texel = tex2D<float4>(texels, u, v);
            sum.x += __float_as_uint(texel.x * levels + whole), sum.y += __float_as_uint(texel.y * levels + whole);
            sum.z += __float_as_uint(texel.z * levels + whole), sum.w += __float_as_uint(texel.w * levels + whole);
            u += step.x / side, v += step.y / side;
        }
    }
    sums[(blockIdx.z * 64 + y) * 64 + x] = sum;
}
