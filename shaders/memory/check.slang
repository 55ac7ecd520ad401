// Never timed. Counts the elements that hold the pattern, and adds up all words for the host to judge.

#include "sweep.slangh"

StructuredBuffer<uint4> source;
RWStructuredBuffer<uint> counters;
RWStructuredBuffer<uint> sound;

struct Filling
{
    uint seed;
};
[[vk::push_constant]] Filling filling;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    uint4 sum = 0;
    uint matches = 0;
    for (uint turn = 0; turn < each; turn++)
    {
        uint place = placeOf(group, thread, turn);
        uint4 found = source[group.y * CHUNK + place];
        sum += found;
        matches += uint(all(found == pattern(filling.seed, group.y, place)));
    }
    addUp(counters, counterOf(group), sum.x + sum.y + sum.z + sum.w);
    addUp(sound, counterOf(group), matches);
}
