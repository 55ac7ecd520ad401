// The exclusive prefix sum within each block of 1,024 counts, and each block's total.

static const uint GROUP = 256, EACH = 4;

StructuredBuffer<uint> counts;
RWStructuredBuffer<uint> starts;
RWStructuredBuffer<uint> totals;

groupshared uint running[2][GROUP];

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID, uint3 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    uint length = counts.getCount(), own[EACH], total = 0;
    [ForceUnroll]
    for (uint turn = 0; turn < EACH; turn++)
    {
        own[turn] = total;
        if (EACH * id.x + turn < length)
            total += counts[EACH * id.x + turn];
    }
    uint through = total;
    [ForceUnroll]
    for (uint level = 0; level < 8; level++)
    {
        running[level % 2][thread] = through;
        GroupMemoryBarrierWithGroupSync();
        if (thread >= 1 << level)
            through += running[level % 2][thread - (1 << level)];
    }
    [ForceUnroll]
    for (uint turn = 0; turn < EACH; turn++)
        if (EACH * id.x + turn < length)
            starts[EACH * id.x + turn] = through - total + own[turn];
    if (thread == GROUP - 1)
        totals[group.x] = through;
}
