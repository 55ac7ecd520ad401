// Makes a large matrix from a short strip: each row starts one 16-byte element further along it.

StructuredBuffer<uint4> strip;
RWStructuredBuffer<uint4> weights;

[shader("compute")]
[numthreads(256, 1, 1)]
void main(uint3 id: SV_DispatchThreadID, uniform uint elements)
{
    if (id.x < elements)
        weights[id.y * elements + id.x] = strip[id.y + id.x];
}
