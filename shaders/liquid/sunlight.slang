// Sends four photons at each texel of the ground. Bodies stop them and the surface bends them, which makes caustics.

#include "optics.slangh"

RWStructuredBuffer<uint> sunlight;

[shader("compute")]
[numthreads(8, 8, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (any(int2(id.xy) >= 2 * texels()))
        return;
    float2 aim = tank.low.xz - MARGIN + (float2(id.xy) + 0.5) / (2 * TEXELS_A_CELL);
    float height = (tank.high.y - tank.low.y) / SUN.y, energy = PHOTON_UNIT / 4;
    float3 place = float3(aim.x, tank.low.y, aim.y) + height * SUN, along = -SUN;
    uint stepsLeft = ray_steps, body;
    float blocked = toBody(place, along, body);
    Leg leg = march(place, along, min(blocked, height), false, stepsLeft);
    if (leg.meetsSurface)
    {
        place += leg.length * along;
        float3 normal = normalAt(place);
        energy *= 1 - fresnel(along, normal, false);
        along = refract(along, normal, 1 / REFRACTION);
        blocked = toBody(place, along, body);
    }
    if (blocked < FAR || along.y >= 0)
        return;
    float2 texel = texelOf(place + toGround(place, along) * along), share = texel - floor(texel);
    energy *= exp(-leg.froth);
    [ForceUnroll]
    for (uint corner = 0; corner < 4; corner++)
    {
        int2 step = int2(corner % 2, corner / 2), at = int2(floor(texel)) + step;
        float2 weight = select(step == 1, share, 1 - share);
        if (all(at >= 0) && all(at < texels()))
            InterlockedAdd(sunlight[at.y * texels().x + at.x], uint(energy * weight.x * weight.y + 0.5));
    }
}
