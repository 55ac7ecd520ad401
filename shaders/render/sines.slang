// The Mandelbrot step with a sine on each part, which keeps every orbit bounded. The mean size of an orbit is its colour.

#include "pixels.slangh"

StructuredBuffer<uint> frames;

float4 shade(float2 pixel, uint layer)
{
    float zoom = 0.8 + 0.1 * bearing(phaseOf(frames[0])).x;
    float2 c = centred(pixel) / zoom + float2(-0.3, 0), z = 0;
    uint proof = firstProof(pixel, layer);
    float sum = 0;
    for (uint step = 0; step < scene.steps; step++)
    {
        z = sin(float2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c);
        sum += dot(z, z);
        proof = stirred(proof);
    }
    float mean = sum / scene.steps;
    float3 hue = 0.5 + 0.5 * cos(5.5 * mean + float3(3.4, 2.6, 1.7));
    return shareOf(hue * (0.25 + 0.75 * saturate(2 * mean)), proof, 1);
}

#include "paint.slangh"
