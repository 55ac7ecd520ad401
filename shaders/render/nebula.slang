// A nebula. A ray takes exactly `steps` samples, each of five octaves of value noise, warped by five more.

#include "pixels.slangh"

StructuredBuffer<uint> frames;

float corner(int3 cell)
{
    uint hash = uint(cell.x) * 0x8DA6B343u + uint(cell.y) * 0xD8163841u + uint(cell.z) * 0xCB1AB31Fu;
    return float(((hash ^ (hash >> 13)) * 0x5BD1E995u) >> 8) / 16777216;
}

float4 side(int3 cell)
{
    int2 unit = int2(0, 1);
    return float4(corner(cell), corner(cell + unit.xyx), corner(cell + unit.xxy), corner(cell + unit.xyy));
}

float noise(float3 point)
{
    int3 cell = int3(floor(point));
    float3 within = point - floor(point);
    float3 weight = within * within * (3 - 2 * within);
    float4 edges = lerp(side(cell), side(cell + int3(1, 0, 0)), weight.x);
    float2 faces = lerp(edges.xz, edges.yw, weight.y);
    return lerp(faces.x, faces.y, weight.z);
}

float octaves(float3 point)
{
    float sum = 0, weight = 0.5;
    [ForceUnroll]
    for (uint octave = 0; octave < 5; octave++)
    {
        sum += weight * noise(point);
        point = 2.1 * point.yzx + float3(3.7, 1.3, 5.9);
        weight *= 0.55;
    }
    return sum;
}

float4 shade(float2 pixel, uint layer)
{
    float phase = phaseOf(frames[0]);
    float2 place = centred(pixel);
    float3 ray = normalize(float3(place, 2.2)), drift = float3(1.5 * bearing(phase), 4);
    float stride = 1.6 / scene.steps, through = 1;
    uint proof = firstProof(pixel, layer);
    float3 light = 0;
    for (uint step = 0; step < scene.steps; step++)
    {
        float3 point = ray * (2.2 + (step + 0.5) * stride);
        float warp = octaves(1.1 * point + drift);
        float cloud = octaves(1.7 * point + drift.zxy + 2.4 * warp);
        float3 fromStar = point - float3(0.3, -0.1, 3.1);
        float lit = 1 / (0.12 + dot(fromStar, fromStar));
        float density = 13 * smoothstep(0.54, 0.7, cloud);
        float3 gas = lerp(float3(0.02, 0.3, 0.62), float3(1, 0.2, 0.12), smoothstep(0.42, 0.6, warp));
        // Thin gas glows, and thick dust only dims what lies behind it.
        float3 glow = 5.5 * gas * exp(-900 * (cloud - 0.55) * (cloud - 0.55)) + 0.03 * lit * float3(1, 0.8, 0.7);
        light += through * stride * lit * glow;
        through *= exp(-density * stride);
        proof = stirred(proof);
    }
    float star = corner(int3(int2(pixel), 7));
    light += through * (float3(0.002, 0.003, 0.012) + 1.5 * smoothstep(0.9975, 1, star));
    return shareOf(exposed(light), proof, 1);
}

#include "paint.slangh"
