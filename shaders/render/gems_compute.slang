// The same two layers in a compute pass, for cards with few raster units.

#include "gems.slangh"

// RGBA bytes.
RWStructuredBuffer<uint> picture;

[shader("compute")]
[numthreads(8, 8, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (any(float2(id.xy) >= scene.extent))
        return;
    uint4 sum = 0;
    for (uint layer = 0; layer < LAYERS; layer++)
        sum += uint4(shade(float2(id.xy) + 0.5, layer) * 255 + 0.5);
    sum = min(sum, 255);
    picture[id.y * uint(scene.extent.x) + id.x] = sum.r | sum.g << 8 | sum.b << 16 | sum.a << 24;
}
