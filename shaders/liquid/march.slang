// The picture: each ray is followed through up to four surfaces, with refraction, reflection and absorption.

#include "scenery.slangh"

struct Camera
{
    float3 eye;
    float3 forward;
    // To the edge of the picture from its middle, for a picture as wide as it is high.
    float3 right;
    float3 down;
    uint2 extent;
};
ConstantBuffer<Camera> camera;
// RGBA bytes.
RWStructuredBuffer<uint> picture;

static const uint MOST_SURFACES = 4;
// For each cell of the way.
static const float3 ABSORPTION = float3(0.085, 0.021, 0.012);
static const float3 SCATTERED = float3(0.0, 0.07, 0.13), FROTH = float3(2.6, 2.9, 3.1);

float3 trace(float3 place, float3 along)
{
    float3 light = 0, through = 1;
    uint stepsLeft = ray_steps;
    bool isWet = false;
    [loop]
    for (uint surfaces = 0; surfaces <= MOST_SURFACES; surfaces++)
    {
        float4 behind = look(place, along);
        Leg leg = march(place, along, behind.w, isWet, stepsLeft);
        float clear = exp(-leg.froth);
        // A ray that has run out of steps may still be in the liquid.
        float3 kept = exp(-ABSORPTION * (isWet ? min(leg.length, 150) : 0));
        light += through * lerp(FROTH, SCATTERED * (1 - kept), clear);
        through *= clear * kept;
        if (!leg.meetsSurface || surfaces == MOST_SURFACES)
            return light + through * behind.rgb;
        place += leg.length * along;
        float3 normal = normalAt(place) * (isWet ? -1.0 : 1.0), mirrored = reflect(along, normal);
        float3 bent = refract(along, normal, isWet ? REFRACTION : 1 / REFRACTION);
        if (all(bent == 0))
        {
            along = mirrored;
            place += 0.15 * normal;
            continue;
        }
        float reflected = fresnel(along, normal, isWet);
        // What an inner surface reflects is not followed further.
        light += through * reflected * (isWet ? 3 * SCATTERED : look(place, mirrored).rgb);
        through *= 1 - reflected;
        along = bent;
        place -= 0.15 * normal;
        isWet = !isWet;
    }
    return light;
}

[shader("compute")]
[numthreads(8, 8, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (any(id.xy >= camera.extent))
        return;
    float2 across = (2 * float2(id.xy) + 1 - float2(camera.extent)) / camera.extent.y;
    float3 light = trace(camera.eye, normalize(camera.forward + across.x * camera.right + across.y * camera.down));
    uint3 bytes = uint3(255 * sqrt(1 - exp(-light)) + 0.5);
    picture[id.y * camera.extent.x + id.x] = bytes.r | bytes.g << 8 | bytes.b << 16 | 0xFF000000;
}
