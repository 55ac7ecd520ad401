// Each group adds up one small block over and over, which measures the cache nearest to it.

#include "pattern.slangh"

StructuredBuffer<uint4> source;
RWStructuredBuffer<uint> counters;

struct Blocks
{
    uint elements;  // in a block; a multiple of 2 * GROUP
    uint blocks;    // groups beyond this many share them
    uint turns;     // each reads 8 * GROUP elements
};
[[vk::push_constant]] Blocks plan;

groupshared uint first;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    // Through shared memory: NVIDIA's driver spreads a group that has none over several cores and their caches.
    if (thread == 0)
        first = group.x % plan.blocks * plan.elements;
    GroupMemoryBarrierWithGroupSync();
    uint own = first + thread;
    uint offset = 0;
    uint4 sum = 0;
    for (uint turn = 0; turn < plan.turns; turn++)
    {
        [ForceUnroll]
        for (uint pair = 0; pair < 4; pair++)
        {
            sum += source[own + offset] + source[own + offset + GROUP];
            offset += 2 * GROUP;
            offset = offset == plan.elements ? 0 : offset;
        }
    }
    addUp(counters, counterOf(group), sum.x + sum.y + sum.z + sum.w);
}
