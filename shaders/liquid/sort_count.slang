// Counts the particles in each bin, and gives each a ticket within its bin.

#include "tank.slangh"
#include "bins.slangh"

StructuredBuffer<float4> places;
RWStructuredBuffer<uint> counts;
RWStructuredBuffer<uint> tickets;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (id.x >= tank.particles)
        return;
    uint ticket;
    InterlockedAdd(counts[binOf(places[id.x].xyz)], 1, ticket);
    tickets[id.x] = ticket;
}
