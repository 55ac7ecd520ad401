// Adds up every word of the data set.

#include "sweep.slangh"

StructuredBuffer<uint4> source;
RWStructuredBuffer<uint> counters;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    uint4 sum = 0;
    [unroll]
    for (uint turn = 0; turn < each; turn++)
        sum += source[group.y * CHUNK + placeOf(group, thread, turn)];
    addUp(counters, counterOf(group), sum.x + sum.y + sum.z + sum.w);
}
