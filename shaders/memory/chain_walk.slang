// One thread follows the ring from where the last frame stopped. Each load needs the one before it.

StructuredBuffer<uint> nodes;
// The node that it stands on, and the sum of all that it has reached.
RWStructuredBuffer<uint> walker;

struct Walk
{
    uint turns;
};
[[vk::push_constant]] Walk walk;

[shader("compute")]
[numthreads(1, 1, 1)]
void main()
{
    uint node = walker[0];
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
    walker[0] = node;
    walker[1] = sum;
}
