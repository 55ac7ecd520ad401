// A row to a group. Each thread keeps its sum relative to its largest value so far, so the row is read only twice.

#include "group.slangh"

// Fours of numbers in a row.
[vk::constant_id(0)] const uint elements = 1;

StructuredBuffer<float4> x;
RWStructuredBuffer<float4> y;

// Loads that a thread has under way at once. With a group to a row, the threads alone are too few to fill the bus.
static const uint DEPTH = 8;
static const uint TURN = DEPTH * GROUP;
static const float NOTHING = -1e30;

// Beyond the row's end, numbers that have no weight.
void load(uint row, uint column, out float4 values[DEPTH])
{
    [ForceUnroll]
    for (uint i = 0; i < DEPTH; i++)
    {
        float4 loaded = x[row * elements + min(column + i * GROUP, elements - 1)];
        values[i] = select(bool4(column + i * GROUP < elements), loaded, NOTHING);
    }
}

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    uint turns = (elements + TURN - 1) / TURN;
    float4 values[DEPTH];
    float most = NOTHING;
    float total = 0;
    for (uint turn = 0; turn < turns; turn++)
    {
        load(group.x, turn * TURN + thread, values);
        float4 highest = most;
        [ForceUnroll]
        for (uint i = 0; i < DEPTH; i++)
            highest = max(highest, values[i]);
        float higher = max(max(highest.x, highest.y), max(highest.z, highest.w));
        total *= exp(most - higher);
        most = higher;
        [ForceUnroll]
        for (uint i = 0; i < DEPTH; i++)
            total += sum4(exp(values[i] - most));
    }
    float peak = groupMax(most);
    float scale = 1 / groupSum(total * exp(most - peak));
    // From the end, which is the likeliest to be in a cache still.
    for (uint turn = turns; turn-- > 0;)
    {
        uint column = turn * TURN + thread;
        load(group.x, column, values);
        [ForceUnroll]
        for (uint i = 0; i < DEPTH; i++)
            if (column + i * GROUP < elements)
                y[group.x * elements + column + i * GROUP] = exp(values[i] - peak) * scale;
    }
}
