// Shares each particle among the eight nearest voxels, by its place to a sixteenth of a cell.

#include "tank.slangh"
#include "volume.slangh"

StructuredBuffer<float4> places;
StructuredBuffer<float4> motions;
RWStructuredBuffer<uint> splats;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (id.x >= tank.particles)
        return;
    int3 sixteenths = int3(16 * places[id.x].xyz) - int3(16 * tank.low) - 8;
    float3 velocity = motions[id.x].xyz;
    // By the height in cells that its speed could lift it to.
    float froth = saturate((dot(velocity, velocity) / (2 * tank.gravity) - 8) / 24);
    [ForceUnroll]
    for (uint corner = 0; corner < 8; corner++)
    {
        int3 step = placeIn(2, corner), shares = select(step == 1, sixteenths & 15, 16 - (sixteenths & 15));
        uint share = (shares.x * shares.y * shares.z + 2) / (4096 / PARTICLE_UNIT);
        int3 voxel = clamp((sixteenths >> 4) + step, 0, voxels() - 1);
        InterlockedAdd(splats[indexIn(voxels(), voxel)], share | uint(share * froth + 0.5) << 16);
    }
}
