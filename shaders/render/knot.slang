// Draws the stream's particles as points of 2 x 2 pixels. Their box wraps round, so its four lanes serve as angles:
// along a torus knot, round its tube, out from the tube, and for a shimmer.

#include "camera.slangh"

StructuredBuffer<uint> frames;

struct Scene
{
    float2 extent;
    float edge;
};
[[vk::push_constant]] Scene scene;

struct Point
{
    float4 position : SV_Position;
    float side : SV_PointSize;
    nointerpolation float3 colour : COLOUR;
};

[shader("vertex")]
Point place(float4 position: POSITION)
{
    float4 lanes = position / scene.edge;
    float along = PI * lanes.x, around = PI * lanes.y;
    float far = lanes.z * lanes.z;
    far *= far;
    far *= far;
    far *= far;
    float2 across = bearing(around);
    float tube = 0.085 + 0.012 * bearing(5 * around + 40 * along).x + 0.03 * far * far;
    float2 section = float2(0.72, 0) + 0.27 * bearing(5 * along) + tube * across;
    float2 flat = section.x * bearing(2 * along);
    float3 centre = projected(0.72 * float3(flat.x, section.y, flat.y), phaseOf(frames[0]), scene.extent);
    float3 hue = float3(0.6, 0.55, 0.7) + float3(0.4, 0.25, 0.3) * cos(2 * along + float3(0, 1.7, 3.4));
    float light = (0.6 - 0.4 * across.y) * (1.75 - 1.5 * centre.z) * (0.94 + 0.06 * cos(PI * lanes.w));
    // On a corner of the pixel grid, so that every rasterizer covers the same four pixels.
    return Point(clipped(floor(centre.xy + 0.5), centre.z, scene.extent), 2, hue * light);
}

[shader("fragment")]
float4 paint(nointerpolation float3 colour: COLOUR) : SV_Target
{
    return float4(colour, 1);
}
