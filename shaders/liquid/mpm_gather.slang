// Gives each particle the grid's velocity and its gradient, and moves it.

#include "coupling.slangh"
#include "mpm.slangh"

StructuredBuffer<Node> nodes;
RWStructuredBuffer<float4> places;
RWStructuredBuffer<float4> motions;

// Bulk viscosity, as a share of the swelling that one substep forgets. It quiets sound and leaves flow alone.
static const float BULK_DAMPING = 0.5;
// Particles crowd together without their volumes showing it, by a third in four seconds. So a volume gives up this
// share, each substep, of what it has beyond the room that the grid's mass leaves it.
static const float CORRECTION = 0.05;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (id.x >= tank.particles)
        return;
    float4 place = places[id.x];
    Stencil stencil = Stencil(place.xyz);
    float3 velocity = 0;
    float3 gradient[3] = { float3(0), float3(0), float3(0) };
    float mass = 0;
    [ForceUnroll]
    for (uint number = 0; number < 27; number++)
    {
        int3 step = placeIn(3, number);
        Node node = nodes[indexIn(tank.cells, stencil.first + step)];
        float3 share = stencil.weightOf(step) * node.velocity, towards = 4 * (float3(step) - stencil.offset);
        velocity += share;
        mass += stencil.weightOf(step) * node.mass;
        [ForceUnroll]
        for (uint row = 0; row < 3; row++)
            gradient[row] += share[row] * towards;
    }
    float swelling = gradient[0].x + gradient[1].y + gradient[2].z;
    float volume = place.w * exp(swelling);
    volume -= CORRECTION * max(0, volume - AT_REST_IN_A_CELL * MASS_UNIT / mass);
    float3 moved = clamp(place.xyz + velocity, tank.low, tank.high);
    places[id.x] = float4(moved, volume);
    motions[4 * id.x] = float4(velocity + pushedByBodies(moved, velocity), motions[4 * id.x].w + 1);
    [ForceUnroll]
    for (uint row = 0; row < 3; row++)
    {
        gradient[row][row] -= BULK_DAMPING / 3 * swelling;
        motions[4 * id.x + 1 + row] = float4(gradient[row], 0);
    }
}
