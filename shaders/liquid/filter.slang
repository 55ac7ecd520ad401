// One axis of a 5 x 5 x 5 binomial filter. The walls are mirrors, so that the liquid does not thin out toward them.

#include "tank.slangh"
#include "volume.slangh"

[vk::constant_id(0)] const uint axis = 0;

StructuredBuffer<uint> rough;
RWStructuredBuffer<uint> smooth;

static const uint WEIGHTS[5] = { 1, 4, 6, 4, 1 };

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (id.x >= smooth.getCount())
        return;
    int3 sides = voxels(), middle = placeIn(sides, id.x);
    uint2 sum = 8;
    [ForceUnroll]
    for (int tap = 0; tap < 5; tap++)
    {
        int3 voxel = middle + (tap - 2) * int3(uint3(0, 1, 2) == axis);
        voxel = min(max(voxel, -1 - voxel), 2 * sides - 1 - voxel);
        sum += WEIGHTS[tap] * unpacked(rough[indexIn(sides, voxel)]);
    }
    smooth[id.x] = sum.x / 16 | sum.y / 16 << 16;
}
