// Each of four layers sums plane waves from 5, 7, 9 or 11 directions, two to a round, into a pattern that never repeats.

#include "pixels.slangh"

static const uint LAYERS = 4;
static const float3 HUE[LAYERS] = { float3(4, 0.5, 1), float3(0.2, 2.6, 3.4), float3(3.2, 2.4, 0.3), float3(0.9, 0.6, 4) };
// Written out, because the error of a device's own sine would add up over the rounds.
static const float2 TURN[LAYERS] = {
    float2(0.309016994, 0.951056516), float2(0.623489802, 0.781831482),
    float2(0.766044443, 0.642787610), float2(0.841253533, 0.540640817),
};

float4 shade(float2 pixel, uint layer)
{
    float2 turn = TURN[layer];
    float2 place = centred(pixel) * (3.5 + 2.5 * layer);
    float4 points = float4(place, turned(place, 0.3) * 0.618);
    uint proof = firstProof(pixel, layer);
    float sum = 0;
    for (uint step = 0; step < scene.steps; step++)
    {
        points = points * turn.x + points.yxwz * float4(-turn.y, turn.y, -turn.y, turn.y);
        float2 waves = frac(points.xz + 0.25) * 2 - 1;
        sum -= dot(sin(PI * waves), float2(1, 0.35));
        proof = stirred(proof);
    }
    float level = sum / scene.steps * sqrt(5.0 + 2 * layer);
    float thread = exp(-14 * (level - 0.55) * (level - 0.55)) * 0.3 + smoothstep(0.4, 2.2, level) + 0.015;
    return float4(HUE[layer] * thread / LAYERS, shareOf(0, proof, LAYERS).a);
}

#include "paint.slangh"
