// Turns each node's sums into its velocity, and empties them for the next substep.

#include "tank.slangh"
#include "mpm.slangh"

RWStructuredBuffer<int> sums;
RWStructuredBuffer<Node> nodes;
// Adds up to all the mass that the grid has ever held.
RWStructuredBuffer<int> weighed;
RWStructuredBuffer<uint> overflows;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (id.x >= nodes.getCount())
        return;
    int4 sum = int4(sums[4 * id.x], sums[4 * id.x + 1], sums[4 * id.x + 2], sums[4 * id.x + 3]);
    Node node = { float3(0), sum.w };
    if (any(sum != 0))
    {
        [unroll]
        for (uint channel = 0; channel < 4; channel++)
            sums[4 * id.x + channel] = 0;
        InterlockedAdd(weighed[id.x % weighed.getCount()], sum.w);
        if (nearsOverflow(sum))
            InterlockedAdd(overflows[0], 1);
    }
    if (sum.w > 0)
    {
        float3 velocity = float3(sum.xyz) / sum.w - float3(0, tank.gravity, 0);
        node.velocity = stopped(capped(velocity), float3(placeIn(tank.cells, id.x)));
    }
    nodes[id.x] = node;
}
