// Reads a buffer as fast as may be, as a yardstick for peers.py. It all but never stores.
template <int EACH> __global__ void read_all(const uint4* __restrict__ source, unsigned* never)
{
    const uint4* own = source + size_t(blockIdx.x) * blockDim.x * EACH + threadIdx.x;
    unsigned sum = 0;
#pragma unroll
    for (int turn = 0; turn < EACH; turn++)
    {
        uint4 value = own[turn * blockDim.x];
        sum += value.x + value.y + value.z + value.w;
    }
    if (sum == 0x9E3779B1u)
        *never = sum;
}
