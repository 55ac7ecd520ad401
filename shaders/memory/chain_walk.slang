// Follows the ring from where the last frame stopped. Each load needs the one before it.
// Two threads go together, and could differ for all the compiler knows: AMD's would otherwise use its scalar cache.

StructuredBuffer<uint> nodes;
// The node that it stands on, and the sum of all that it has reached.
RWStructuredBuffer<uint> walker;

struct Walk
{
    uint turns;
    uint zero;
};
[[vk::push_constant]] Walk walk;

[shader("compute")]
[numthreads(2, 1, 1)]
void main(uint thread: SV_GroupIndex)
{
    uint node = walker[0] + thread * walk.zero;
    uint sum = walker[1];
    for (uint turn = 0; turn < walk.turns; turn++)
    {
        [ForceUnroll]
        for (uint hop = 0; hop < 16; hop++)
        {
            node = nodes[node];
            sum += node;
        }
    }
    AllMemoryBarrierWithGroupSync();
    if (thread == 0)
    {
        walker[0] = node;
        walker[1] = sum;
    }
}
