// Joins nodes into one ring, in the order given. A node is a word that holds the index of the next one.

StructuredBuffer<uint> order;
RWStructuredBuffer<uint> nodes;

struct Ring
{
    uint length;
};
[[vk::push_constant]] Ring ring;

[shader("compute")]
[numthreads(256, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (id.x < ring.length)
        nodes[order[id.x]] = order[(id.x + 1) % ring.length];
}
