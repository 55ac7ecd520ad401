// One quad for each star, facing the camera, shaded as a small ball and coloured by its speed.

#include "camera.slangh"

StructuredBuffer<uint> frames;

struct Scene
{
    float2 extent;
    float radius;
};
[[vk::push_constant]] Scene scene;

struct Ball
{
    float4 position : SV_Position;
    // Its centre and radius in pixels. The fragments work from these, so the rasterizer's rounding does not show.
    nointerpolation float3 disc : DISC;
    nointerpolation float3 colour : COLOUR;
};

[shader("vertex")]
Ball corner(float4 star: STAR, uint number: SV_VulkanVertexID)
{
    float3 centre = projected(star.xyz, phaseOf(frames[0]), scene.extent);
    float radius = scene.radius * 3 / (1 + 4 * centre.z);
    float2 side = float2(0x32 >> number & 1, 0x2C >> number & 1) * 2 - 1;
    float heat = saturate(star.w / 14);
    float3 colour = lerp(float3(0.25, 0.55, 1), float3(1, 0.4, 0.7), smoothstep(0.3, 0.65, heat));
    colour = lerp(colour, float3(1.3, 1.15, 0.8), smoothstep(0.6, 1, heat));
    return Ball(clipped(centre.xy + side * (radius + 0.25), centre.z, scene.extent), float3(centre.xy, radius), colour);
}

[shader("fragment")]
float4 paint(Ball ball) : SV_Target
{
    float2 offset = (ball.position.xy - ball.disc.xy) / ball.disc.z;
    float rest = 1 - dot(offset, offset);
    if (rest < 0)
        discard;
    return float4(ball.colour * (0.55 + 0.45 * rest) + 0.2 * rest * rest, 1);
}
