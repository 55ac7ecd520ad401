// The two dyes as glowing inks, across the whole width of the picture. Bands by thickness bring the swirls out.

#include "cover.slangh"
#include "fluid.slangh"

StructuredBuffer<float4> state;

struct Scene
{
    float2 extent;
};
[[vk::push_constant]] Scene scene;

[shader("fragment")]
float4 paint(float4 position: SV_Position) : SV_Target
{
    float2 pixel = position.xy;
    float2 dye = max(between(state, ((pixel - scene.extent / 2) / scene.extent.x + 0.5) * grid - 0.5).zw, 0);
    float2 ink = dye * (0.25 + 2.5 * dye) * (1 + 0.3 * cos(40 * dye));
    float3 light = ink.x * float3(3, 0.55, 0.1) + ink.y * float3(0.08, 1, 3) + float3(0.001, 0.001, 0.004);
    return float4(exposed(light), 1);
}
