// Counts the frame, and sets out the gems for it: a ring for each, along the two mirrors of the kaleidoscope in turn.

#include "clock.slangh"

static const uint GEMS = 8;
static const float RADIUS[GEMS] = { 0, 0.42, 0.58, 0.83, 1.04, 1.42, 1.66, 2.1 };
static const float SIZE[GEMS] = { 0.27, 0.115, 0.13, 0.17, 0.21, 0.27, 0.33, 0.36 };

RWStructuredBuffer<uint> frames;
// For each gem, three rows that turn the world into its own space, then its centre and size. Last, the phase.
RWStructuredBuffer<float4> poses;

[shader("compute")]
[numthreads(1, 1, 1)]
void main()
{
    float phase = phaseOf(++frames[0]);
    for (uint gem = 0; gem < GEMS; gem++)
    {
        float around = gem % 2 * PI / 8;
        float tilt = gem == 0 ? 0 : 0.55 * bearing(3 * phase + 1.9 * gem).y;
        float2 spin = bearing(gem == 0 ? 0 : 0.3 * bearing(2 * phase + gem).y);
        float2 outward = bearing(around), lean = bearing(tilt);
        float3 x = float3(outward * lean.x, lean.y), y = float3(-outward.y, outward.x, 0);
        poses[4 * gem] = float4(spin.x * x + spin.y * y, 0);
        poses[4 * gem + 1] = float4(spin.x * y - spin.y * x, 0);
        poses[4 * gem + 2] = float4(cross(x, y), 0);
        poses[4 * gem + 3] = float4(outward * RADIUS[gem] * (1 + 0.03 * bearing(4 * phase - gem).y), 0, SIZE[gem]);
    }
    poses[4 * GEMS] = float4(phase, 0, 0, 0);
}
