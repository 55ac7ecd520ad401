// A flower of glowing plasma. A ray takes exactly `steps` even samples through nested shells of petals.

#include "pixels.slangh"

static const uint LAYERS = 2;
static const float EYE = 3, REACH = 1.35;

StructuredBuffer<uint> frames;

float3 plasma(float3 point, float phase)
{
    float radius = length(point) + 1e-4;
    float around = atan2(point.y, point.x + 1e-6), height = point.z / radius;
    float petals = sin(7 * around + 2.2 * sin(4 * height + 3 * phase) + 2.5 * radius);
    float shell = radius / (1 + 0.24 * petals * (1 - height * height));
    float ridge = 0.5 + 0.5 * cos(19 * shell - 5 * phase);
    ridge *= ridge;
    ridge *= ridge;
    float flat = exp(-5 * height * height) + 0.03;
    float3 hue = 0.52 + 0.48 * cos(4.6 * shell + float3(-1.2, 0.6, 2.2));
    float3 heart = float3(16, 9, 3) * exp(-45 * radius * radius);
    return heart + 11 * hue * hue * ridge * ridge * flat * (1 - smoothstep(0.8, 1.1, shell));
}

float4 shade(float2 pixel, uint layer)
{
    float phase = phaseOf(frames[0]);
    float2 place = centred(pixel);
    float3 eye = float3(0, 0, -EYE), ray = normalize(float3(place, 2.45));
    float middle = EYE * ray.z;
    float half = sqrt(max(REACH * REACH - EYE * EYE + middle * middle, 0));
    float stride = 2 * half / scene.steps;
    eye.yz = turned(eye.yz, 0.6);
    ray.yz = turned(ray.yz, 0.6);
    eye.xy = turned(eye.xy, phase);
    ray.xy = turned(ray.xy, phase);

    // Each layer and each pixel of four starts at another share of a stride, which hides the slices.
    float start = (layer + ((uint(pixel.x) + 2 * uint(pixel.y)) % 4 + 0.5) / 4) / LAYERS;
    uint proof = firstProof(pixel, layer);
    float3 light = 0;
    for (uint step = 0; step < scene.steps; step++)
    {
        light += plasma(eye + (middle - half + (step + start) * stride) * ray, phase) * stride;
        proof = stirred(proof);
    }
    light += float3(0.05, 0.012, 0.09) * exp(-1.1 * dot(place, place)) + float3(0.001, 0.001, 0.004);
    return shareOf(exposed(light), proof, LAYERS);
}

#include "paint.slangh"
