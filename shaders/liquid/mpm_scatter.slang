// Adds momentum, stress and mass to the grid, by way of the tile. Whole numbers add up alike either way.
// A particle has a thread for each of a node's four sums, so that their atomics travel as one request.

#include "tank.slangh"
#include "tile.slangh"

StructuredBuffer<float4> places;
StructuredBuffer<float4> motions;
RWStructuredBuffer<int> sums;

static const uint TILE_SUMS = 4 * TILE_NODES;
groupshared int tile[TILE_SUMS];

void scatter(uint particle, uint channel, int3 origin)
{
    float4 place = places[particle];
    float amount = 1;
    float3 slope = 0;
    if (channel < 3)
    {
        amount = motions[particle][channel];
        slope = motions[motionAt(particle, 1 + channel)].xyz;
        slope += 4 * tank.stiffness * max(0, 1 - place.w) * float3(uint3(0, 1, 2) == channel);
    }
    Stencil stencil = Stencil(place.xyz);
    int shares[27];
    // The middle node takes what rounding leaves, so that nothing is lost.
    shares[13] = int(round(MASS_UNIT * amount));
    [ForceUnroll]
    for (uint number = 0; number < 27; number++)
    {
        if (number == 13)
            continue;
        int3 node = placeIn(3, number);
        float exact = stencil.weightOf(node) * (amount + dot(slope, float3(node) - stencil.offset));
        shares[number] = int(round(MASS_UNIT * exact));
        shares[13] -= shares[number];
    }
    if (isInTile(stencil, origin))
    {
        uint first = 4 * indexIn(TILE, stencil.first - origin) + channel;
        [ForceUnroll]
        for (uint number = 0; number < 27; number++)
            InterlockedAdd(tile[first + 4 * indexIn(TILE, placeIn(3, number))], shares[number]);
    }
    else
    {
        uint first = 4 * indexIn(tank.cells, stencil.first) + channel;
        [ForceUnroll]
        for (uint number = 0; number < 27; number++)
            InterlockedAdd(sums[first + 4 * indexIn(tank.cells, placeIn(3, number))], shares[number]);
    }
}

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID, uint thread: SV_GroupIndex)
{
    for (uint sum = thread; sum < TILE_SUMS; sum += GROUP)
        tile[sum] = 0;
    int3 origin = tileOrigin(thread, places[min(id.x, tank.particles - 1)].xyz);
    uint first = id.x - thread, end = min(first + GROUP, tank.particles);
    [loop]
    for (uint particle = first + thread / 4; particle < end; particle += GROUP / 4)
        scatter(particle, thread % 4, origin);
    GroupMemoryBarrierWithGroupSync();
    for (uint sum = thread; sum < TILE_SUMS; sum += GROUP)
        if (tile[sum] != 0)
            InterlockedAdd(sums[4 * indexIn(tank.cells, origin + placeIn(TILE, sum / 4)) + sum % 4], tile[sum]);
}
