// Copies the data set. Laps leave no trace in the data, so the groups count themselves.

#include "sweep.slangh"

StructuredBuffer<uint4> source;
RWStructuredBuffer<uint4> target;
RWStructuredBuffer<uint> counters;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    [unroll]
    for (uint turn = 0; turn < each; turn++)
    {
        uint index = group.y * CHUNK + placeOf(group, thread, turn);
        target[index] = source[index];
    }
    if (thread == 0)
        InterlockedAdd(counters[counterOf(group)], 1);
}
