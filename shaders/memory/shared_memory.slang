// Every group reads one tile of shared memory over and over, from a start that moves, so that no load can be hoisted.

static const uint GROUP = 256;
static const uint TILE = 1024;
static const uint LOADS = 16;
static const uint SPAN = 256;

StructuredBuffer<uint4> values;
RWStructuredBuffer<uint> sums;

struct Reads
{
    uint turns;
    uint advance;
};
[[vk::push_constant]] Reads reads;

groupshared uint4 tile[TILE];

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID, uint thread: SV_GroupIndex)
{
    [ForceUnroll]
    for (uint row = 0; row < TILE; row += GROUP)
        tile[row + thread] = values[row + thread];
    GroupMemoryBarrierWithGroupSync();

    uint4 sum = 0;
    uint start = 0;
    for (uint turn = 0; turn < reads.turns; turn++)
    {
        // Neighbouring threads read neighbouring elements, so no two meet in a bank.
        [ForceUnroll]
        for (uint load = 0; load < LOADS; load++)
            sum += tile[start + thread + 32 * load];
        start = (start + reads.advance) % SPAN;
    }
    sums[id.x] += sum.x + sum.y + sum.z + sum.w;
}
