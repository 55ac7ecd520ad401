// One of a round's three passes over one buffer: fill it; check and invert it; check the inverse.

#include "pattern.slangh"

[vk::constant_id(0)] const uint phase = 0;
static const uint FILL = 0, INVERT = 1, CHECK = 2;
static const uint EACH = 16;
// Memory that is wholly broken would otherwise queue billions of atomics on one address.
static const uint MOST_COUNTED = 1 << 20;
static const uint MOST_LOGGED = 16;

struct Fault
{
    uint chunk;
    uint word;
    uint expected;
    uint found;
};

RWStructuredBuffer<uint4> cells;
StructuredBuffer<uint> rounds;
RWStructuredBuffer<uint> sound;
// How many words were wrong, and every bit that was wrong in any.
RWStructuredBuffer<uint> totals;
RWStructuredBuffer<Fault> faults;

struct Part
{
    uint first_chunk;
};
[[vk::push_constant]] Part part;

void report(uint chunk, uint place, uint4 expected, uint4 found)
{
    for (uint lane = 0; lane < 4; lane++)
    {
        if (found[lane] == expected[lane] || totals[0] >= MOST_COUNTED)
            continue;
        uint number;
        InterlockedAdd(totals[0], 1, number);
        InterlockedOr(totals[1], found[lane] ^ expected[lane]);
        if (number < MOST_LOGGED)
            faults[number] = Fault(chunk, 4 * place + lane, expected[lane], found[lane]);
    }
}

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    uint chunk = part.first_chunk + group.y;
    uint seed = mixed(rounds[0]);
    uint matches = 0;
    for (uint turn = 0; turn < EACH; turn++)
    {
        uint place = (group.x * EACH + turn) * GROUP + thread;
        uint index = group.y * CHUNK + place;
        uint4 plain = pattern(seed, chunk, place);
        if (phase != FILL)
        {
            uint4 expected = phase == INVERT ? plain : ~plain;
            uint4 found = cells[index];
            if (all(found == expected))
                matches++;
            else
                report(chunk, place, expected, found);
        }
        if (phase != CHECK)
            cells[index] = phase == FILL ? plain : ~plain;
    }
    addUp(sound, counterOf(group), matches);
}
