// Fills the data set with the pattern. Laps leave no trace in the data, so the groups count themselves.

#include "sweep.slangh"

RWStructuredBuffer<uint4> target;
RWStructuredBuffer<uint> counters;

struct Filling
{
    uint seed;
};
[[vk::push_constant]] Filling filling;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    [unroll]
    for (uint turn = 0; turn < each; turn++)
    {
        uint place = placeOf(group, thread, turn);
        target[group.y * CHUNK + place] = pattern(filling.seed, group.y, place);
    }
    if (thread == 0)
        InterlockedAdd(counters[counterOf(group)], 1);
}
