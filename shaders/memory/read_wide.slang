// The read kernel for a CPU, which loads one number of one thread at a time: the numbers have 64 bits, and eight
// threads go abreast through a stretch of their own, so that the prefetcher can follow.

#include "sweep.slangh"

StructuredBuffer<uint64_t4> source;
RWStructuredBuffer<uint> counters;

static const uint ABREAST = 8;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    uint lane = thread % ABREAST;
    uint first = (group.y * CHUNK + (group.x * GROUP + thread - lane) * each) / 2 + lane;
    uint64_t4 sum = 0;
    [unroll]
    for (uint turn = 0; turn < each / 2; turn++)
    {
        uint64_t4 words = source[first + turn * ABREAST];
        // Only the lower halves are kept.
        sum += words + (words >> 32);
    }
    addUp(counters, counterOf(group), uint(sum.x + sum.y + sum.z + sum.w));
}
