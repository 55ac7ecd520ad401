// One query a head, against a stretch of 256 cached positions. attention_join puts the stretches together.

#include "group.slangh"

// Fours of numbers in a head of 128.
static const uint HEAD = 32;
// Threads that share one key: together they load 128 bytes in a row.
static const uint ABREAST = 8;
static const uint SLICES = GROUP / HEAD;

[vk::constant_id(0)] const uint positions = 1;

StructuredBuffer<float4> query;
StructuredBuffer<float4> keys;
StructuredBuffer<float4> values;
// For each stretch: its weighted values, and its largest score with the sum of its weights.
RWStructuredBuffer<float4> sums;
RWStructuredBuffer<float2> scales;

// The odd row length keeps threads off each other's banks.
groupshared float products[GROUP][ABREAST + 1];
groupshared float weights[GROUP];
groupshared float4 slices[SLICES][HEAD];

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    uint head = group.y;
    uint count = min(GROUP, positions - group.x * GROUP);
    uint first = (head * positions + group.x * GROUP) * HEAD;

    // Places beyond the end repeat the last one, and get no weight.
    for (uint turn = 0; turn < ABREAST; turn++)
    {
        uint place = (turn * GROUP + thread) / ABREAST;
        float product = 0;
        [ForceUnroll]
        for (uint part = 0; part < HEAD; part += ABREAST)
        {
            uint column = part + thread % ABREAST;
            product += dot(query[head * HEAD + column], keys[first + min(place, count - 1) * HEAD + column]);
        }
        products[place][thread % ABREAST] = product;
    }
    GroupMemoryBarrierWithGroupSync();

    float score = 0;
    for (uint part = 0; part < ABREAST; part++)
        score += products[thread][part];
    score *= rsqrt(4.0 * HEAD);
    float peak = groupMax(score);
    float weight = thread < count ? exp(score - peak) : 0;
    weights[thread] = weight;
    float total = groupSum(weight);

    float4 sum = 0;
    [unroll]
    for (uint turn = 0; turn < GROUP / SLICES; turn++)
    {
        uint place = turn * SLICES + thread / HEAD;
        sum += weights[place] * values[first + min(place, count - 1) * HEAD + thread % HEAD];
    }
    slices[thread / HEAD][thread % HEAD] = sum;
    GroupMemoryBarrierWithGroupSync();

    uint stretch = head * ((positions + GROUP - 1) / GROUP) + group.x;
    if (thread < HEAD)
    {
        for (uint slice = 1; slice < SLICES; slice++)
            sum += slices[slice][thread];
        sums[stretch * HEAD + thread] = sum;
    }
    if (thread == 0)
        scales[stretch] = float2(peak, total);
}
