// Empties a buffer that atomics add to.

RWStructuredBuffer<uint> sums;

[shader("compute")]
[numthreads(256, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (id.x < sums.getCount())
        sums[id.x] = 0;
}
