// Reads a word from every 64 bytes of a large buffer. Reading leaves the caches full of clean lines, so that the
// frame which follows pays for no one's write-backs.

StructuredBuffer<uint> ballast;
RWStructuredBuffer<uint> sink;

static const uint GROUP = 256, EACH = 16, LINE = 16;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    uint found = 0;
    [ForceUnroll]
    for (uint turn = 0; turn < EACH; turn++)
        found |= ballast[((group.x * EACH + turn) * GROUP + thread) * LINE];
    // The ballast is all zeros, which the compiler cannot know.
    if (found != 0)
        sink[0] = found;
}
