// A row to a group. Each thread keeps its sum relative to its largest value so far, so the row is read only twice.

#include "group.slangh"

// Fours of numbers in a row.
[vk::constant_id(0)] const uint elements = 1;

StructuredBuffer<float4> x;
RWStructuredBuffer<float4> y;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    uint first = group.x * elements;
    float most = -1e30;
    float total = 0;
    for (uint start = 0; start < elements; start += GROUP)
    {
        if (start + thread < elements)
        {
            float4 values = x[first + start + thread];
            float higher = max(most, max(max(values.x, values.y), max(values.z, values.w)));
            total = total * exp(most - higher) + sum4(exp(values - higher));
            most = higher;
        }
    }
    float peak = groupMax(most);
    float scale = 1 / groupSum(total * exp(most - peak));
    for (uint start = 0; start < elements; start += GROUP)
        if (start + thread < elements)
            y[first + start + thread] = exp(x[first + start + thread] - peak) * scale;
}
