// Chains of packed dot products of four signed bytes. Each sum is the next product's operand, so nothing can be
// folded, and a step can be undone, so no two starts ever merge.

[vk::constant_id(0)] const uint chains = 4;
static const uint MOST_CHAINS = 8;
static const uint GROUP = 128;
static const uint UNROLLED = 16;

// For each chain and each thread of a group: two starting values and two sets of weights.
StructuredBuffer<uint4> starts;
RWStructuredBuffer<uint> checksum;

struct Steps
{
    uint turns;
};
[[vk::push_constant]] Steps steps;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID, uint thread: SV_GroupIndex)
{
    uint4 own[MOST_CHAINS];
    [ForceUnroll]
    for (uint chain = 0; chain < MOST_CHAINS; chain++)
        own[chain] = starts[chain * GROUP + thread];

    for (uint turn = 0; turn < steps.turns; turn++)
    {
        [ForceUnroll]
        for (uint step = 0; step < UNROLLED; step++)
        {
            [ForceUnroll]
            for (uint chain = 0; chain < MOST_CHAINS; chain++)
            {
                if (chain < chains)
                {
                    own[chain].x = dot4add_i8packed(own[chain].y, own[chain].z, int(own[chain].x));
                    own[chain].y = dot4add_i8packed(own[chain].x, own[chain].w, int(own[chain].y));
                }
            }
        }
    }

    uint sum = 0;
    [ForceUnroll]
    for (uint chain = 0; chain < MOST_CHAINS; chain++)
        sum += chain < chains ? own[chain].x + own[chain].y : 0;
    checksum[id.x] += sum;
}
