// A head to a group: brings its stretches to one scale, and adds them up.

static const uint HEAD = 32;

StructuredBuffer<float4> sums;
StructuredBuffer<float2> scales;
RWStructuredBuffer<float4> y;

[shader("compute")]
[numthreads(HEAD, 1, 1)]
void main(uint3 group: SV_GroupID, uint thread: SV_GroupIndex, uniform uint stretches)
{
    uint first = group.x * stretches;
    float peak = scales[first].x;
    for (uint stretch = first; stretch < first + stretches; stretch++)
        peak = max(peak, scales[stretch].x);
    float4 sum = 0;
    float total = 0;
    for (uint stretch = first; stretch < first + stretches; stretch++)
    {
        float factor = exp(scales[stretch].x - peak);
        sum += factor * sums[stretch * HEAD + thread];
        total += factor * scales[stretch].y;
    }
    y[group.x * HEAD + thread] = sum / total;
}
