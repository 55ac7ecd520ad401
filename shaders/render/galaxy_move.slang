// Puts every star where its orbit has taken it. Orbits are ellipses, each turned a little further than the one inside
// it, so that the stars crowd into arms that never wind up.

#include "clock.slangh"

// Each orbit's radius, starting angle, height, and whole turns in one loop of the scene.
StructuredBuffer<float4> orbits;
StructuredBuffer<uint> frames;
// Where the star is, and its speed.
RWStructuredBuffer<float4> stars;

[shader("compute")]
[numthreads(256, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    float4 orbit = orbits[id.x];
    float2 around = bearing(orbit.y + phaseOf(frames[0] % PERIOD * uint(orbit.w)));
    float2 place = turned(orbit.x * float2(1, 0.72) * around, 5.5 * orbit.x);
    float speed = orbit.w * length(float2(0.72, 1) * around);
    stars[id.x] = float4(place.x, orbit.z, place.y, speed);
}
