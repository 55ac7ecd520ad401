// Memory traffic beside the includer's arithmetic(), since neither alone draws a large card's full power.
// Each frame checks what the last one left in every cell, and writes something new.

layout(binding = 6) buffer Cells { uvec4 cells[]; };
layout(binding = 7) readonly buffer Frame { uint frame; };
// For each thread, how many of its cells were right, over all frames.
layout(binding = 8) buffer Sound { uint sound[]; };
// For each group, the first word that it read.
layout(binding = 9) writeonly buffer Seen { uint seen[]; };

const uint BATCHES = 4;
// Loads in flight, which hide the memory's latency.
const uint BATCH = 8;

// All zeros before the first frame.
uvec4 contents(uint index, uint frames)
{
    uint hash = (index + 1) * 0x9E3779B1u;
    return ((hash ^ hash >> 15) | 1u) * (frames * 0x85EBCA6Bu) * uvec4(1, 0x2545F491u, 0x6C8E9CF5u, 0xB5297A4Fu);
}

void churn()
{
    uint now = frame, matches = 0;
    for (uint batch = 0; batch < BATCHES; batch++)
    {
        uint start = (gl_WorkGroupID.x * BATCHES + batch) * BATCH * gl_WorkGroupSize.x + gl_LocalInvocationIndex;
        uvec4 found[BATCH];
        [[unroll]] for (uint load = 0; load < BATCH; load++)
            found[load] = cells[start + load * gl_WorkGroupSize.x];
        [[unroll]] for (uint load = 0; load < BATCH; load++)
        {
            uint index = start + load * gl_WorkGroupSize.x;
            matches += uint(found[load] == contents(index, now - 1));
            cells[index] = contents(index, now);
        }
        if (batch == 0 && gl_LocalInvocationIndex == 0)
            seen[gl_WorkGroupID.x] = found[0].x;
    }
    sound[gl_GlobalInvocationID.x] += matches;
}

void main()
{
    // Neighbours take opposite orders, so that a core always has both kinds of work.
    bool isMemoryFirst = bitCount(gl_WorkGroupID.x) % 2 == 0;
    if (isMemoryFirst)
        churn();
    arithmetic();
    if (!isMemoryFirst)
        churn();
}
