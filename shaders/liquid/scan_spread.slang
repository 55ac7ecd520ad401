// Adds to each block of prefix sums all that came before the block.

StructuredBuffer<uint> block_starts;
RWStructuredBuffer<uint> starts;

[shader("compute")]
[numthreads(256, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (id.x < starts.getCount())
        starts[id.x] += block_starts[id.x / 1024];
}
