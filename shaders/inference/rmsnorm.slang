// A row to a group: y = x / sqrt(mean(x^2) + 1e-5).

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
    float squares = 0;
    for (uint start = 0; start < elements; start += GROUP)
        if (start + thread < elements)
            squares += dot(x[first + start + thread], x[first + start + thread]);
    float scale = rsqrt(groupSum(squares) / (4 * elements) + 1e-5);
    for (uint start = 0; start < elements; start += GROUP)
        if (start + thread < elements)
            y[first + start + thread] = x[first + start + thread] * scale;
}
