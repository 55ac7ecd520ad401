// Lists the particles bin by bin, and empties the counts for the next sort.

#include "tank.slangh"
#include "bins.slangh"

StructuredBuffer<float4> places;
StructuredBuffer<uint> tickets;
StructuredBuffer<uint> starts;
RWStructuredBuffer<uint> listed;
RWStructuredBuffer<uint> counts;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (id.x >= tank.particles)
        return;
    uint bin = binOf(places[id.x].xyz), ticket = tickets[id.x];
    listed[starts[bin] + ticket] = id.x;
    if (ticket == 0)
        counts[bin] = 0;
}
