// Puts the sorted particles back, where MPM's passes then meet them in order.

#include "tank.slangh"

StructuredBuffer<float4> sorted_places;
StructuredBuffer<float4> sorted_motions;
RWStructuredBuffer<float4> places;
RWStructuredBuffer<float4> motions;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (id.x < tank.particles)
        places[id.x] = sorted_places[id.x];
    if (id.x < tank.particles * tank.rows)
        motions[id.x] = sorted_motions[id.x];
}
