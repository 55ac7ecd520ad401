// Copies the particles into their bins, in the order that they had. Tickets come in any order, and a run repeats bit
// for bit only in a fixed one.

#include "tank.slangh"
#include "bins.slangh"

StructuredBuffer<float4> places;
StructuredBuffer<float4> motions;
StructuredBuffer<uint> starts;
StructuredBuffer<uint> listed;
RWStructuredBuffer<float4> sorted_places;
RWStructuredBuffer<float4> sorted_motions;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (id.x >= tank.particles)
        return;
    float4 place = places[id.x];
    uint bin = binOf(place.xyz), slot = starts[bin];
    for (uint entry = slot, end = starts[bin + 1]; entry < end; entry++)
        slot += uint(listed[entry] < id.x);
    sorted_places[slot] = place;
    for (uint row = 0; row < tank.rows; row++)
        sorted_motions[motionAt(slot, row)] = motions[motionAt(id.x, row)];
}
