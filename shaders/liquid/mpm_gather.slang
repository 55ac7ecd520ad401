// Gives each particle the grid's velocity and its gradient, and moves it.

#include "coupling.slangh"
#include "tile.slangh"

StructuredBuffer<Node> nodes;
RWStructuredBuffer<float4> places;
RWStructuredBuffer<float4> motions;

// Bulk viscosity, as a share of the swelling that one substep forgets. It quiets sound and leaves flow alone.
static const float BULK_DAMPING = 0.5;
// Particles crowd together without their volumes showing it, by a third in four seconds. So a volume gives up this
// share, each substep, of what it has beyond the room that the grid's mass leaves it.
static const float CORRECTION = 0.05;

// Each node's velocity and mass.
groupshared float4 tile[TILE_NODES];

float4 nodeAt(int3 place)
{
    Node node = nodes[indexIn(tank.cells, min(place, tank.cells - 1))];
    return float4(node.velocity, node.mass);
}

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID, uint thread: SV_GroupIndex)
{
    float4 place = places[min(id.x, tank.particles - 1)];
    int3 origin = tileOrigin(thread, place.xyz);
    for (uint node = thread; node < TILE_NODES; node += GROUP)
        tile[node] = nodeAt(origin + placeIn(TILE, node));
    GroupMemoryBarrierWithGroupSync();
    if (id.x >= tank.particles)
        return;

    Stencil stencil = Stencil(place.xyz);
    bool isTiled = isInTile(stencil, origin);
    float3 velocity = 0;
    float3 gradient[3] = { float3(0), float3(0), float3(0) };
    float mass = 0;
    [ForceUnroll]
    for (uint number = 0; number < 27; number++)
    {
        int3 step = placeIn(3, number);
        float4 node = isTiled ? tile[indexIn(TILE, stencil.first - origin + step)] : nodeAt(stencil.first + step);
        float3 share = stencil.weightOf(step) * node.xyz, towards = 4 * (float3(step) - stencil.offset);
        velocity += share;
        mass += stencil.weightOf(step) * node.w;
        [ForceUnroll]
        for (uint row = 0; row < 3; row++)
            gradient[row] += share[row] * towards;
    }
    float swelling = gradient[0].x + gradient[1].y + gradient[2].z;
    float volume = place.w * exp(swelling);
    volume -= CORRECTION * max(0, volume - AT_REST_IN_A_CELL * MASS_UNIT / mass);
    float3 moved = clamp(place.xyz + velocity, tank.low, tank.high);
    places[id.x] = float4(moved, volume);
    motions[id.x] = float4(velocity + pushedByBodies(moved, velocity), motions[id.x].w + 1);
    [ForceUnroll]
    for (uint row = 0; row < 3; row++)
    {
        gradient[row][row] -= BULK_DAMPING / 3 * swelling;
        motions[motionAt(id.x, 1 + row)] = float4(gradient[row], 0);
    }
}
