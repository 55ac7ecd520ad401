// Each value is fetched from where the flow brought it from, and two swaying jets push the fluid and dye it.

#include "fluid.slangh"

StructuredBuffer<float4> state;
StructuredBuffer<uint> frames;
RWStructuredBuffer<float4> moved;

// `place` is in cells, with the first cell's centre at the origin.
float2 flow(float2 place)
{
    return float2(between(state, place + float2(0.5, 0)).x, between(state, place + float2(0, 0.5)).y);
}

[shader("compute")]
[numthreads(16, 16, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    float2 cell = float2(id.xy);
    float4 value;
    value.x = between(state, cell - flow(cell - float2(0.5, 0))).x;
    value.y = between(state, cell - flow(cell - float2(0, 0.5))).y;
    value.zw = between(state, cell - flow(cell)).zw;
    value *= float4(0.999, 0.999, 0.996, 0.996);

    float phase = phaseOf(frames[0]);
    [ForceUnroll]
    for (int jet = 0; jet < 2; jet++)
    {
        float sign = 1 - 2 * jet;
        float2 away = (cell + 0.5) / grid - (0.5 - sign * float2(0.36, 0.03));
        float reach = 0.2 * exp(-dot(away, away) / 0.0003);
        float2 push = sign * grid / 48 * bearing(0.6 * bearing((19 + 6 * jet) * phase).y);
        value.xy = lerp(value.xy, push, reach);
        value[2 + jet] = lerp(value[2 + jet], 1.6, 2 * reach);
    }
    moved[at(int2(id.xy))] = value;
}
