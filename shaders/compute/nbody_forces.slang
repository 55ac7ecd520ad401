// Every body's acceleration from all bodies, with unit masses. It only reads positions, so there is no race.
//
// A thread carries several bodies, so that each position fetched serves several pairs. That alone would leave
// a large GPU short of threads, so the teams of a group share its bodies and split the sources among them.

StructuredBuffer<float4> position;
RWStructuredBuffer<float4> acceleration;

struct Field
{
    uint bodies;  // a multiple of TILE
    float softeningSquared;
};
[[vk::push_constant]] Field field;

static const int TEAM = 32;
static const int TEAMS = 8;
// As many as there are teams, so that a group has one body for each of its threads.
static const int CARRIED = TEAMS;
static const int TILE = TEAM * TEAMS;

groupshared float4 sources[TILE];
groupshared float3 sums[TILE];

[shader("compute")]
[numthreads(TILE, 1, 1)]
void main(uint3 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    uint member = thread % TEAM;
    uint team = thread / TEAM;
    uint firstBody = group.x * TILE;

    float3 here[CARRIED];
    float3 pull[CARRIED];
    [ForceUnroll]
    for (int body = 0; body < CARRIED; body++)
    {
        here[body] = position[firstBody + body * TEAM + member].xyz;
        pull[body] = float3(0);
    }

    for (uint tile = 0; tile < field.bodies; tile += TILE)
    {
        sources[thread] = position[tile + thread];
        GroupMemoryBarrierWithGroupSync();
        // Summed a tile at a time: to a far body all terms are alike, and one long sum would round with a bias.
        float3 part[CARRIED] = {};
        [ForceUnroll]
        for (int source = 0; source < TEAM; source++)
        {
            float3 there = sources[team * TEAM + source].xyz;
            [ForceUnroll]
            for (int body = 0; body < CARRIED; body++)
            {
                float3 d = there - here[body];
                float inverse = rsqrt(fma(d.x, d.x, fma(d.y, d.y, fma(d.z, d.z, field.softeningSquared))));
                part[body] = fma(d, float3(inverse * inverse * inverse), part[body]);
            }
        }
        [ForceUnroll]
        for (int body = 0; body < CARRIED; body++)
            pull[body] += part[body];
        GroupMemoryBarrierWithGroupSync();
    }

    // One team at a time, so that the sum has a fixed order and a run repeats bit for bit.
    for (uint turn = 0; turn < TEAMS; turn++)
    {
        if (team == turn)
        {
            [ForceUnroll]
            for (int body = 0; body < CARRIED; body++)
                sums[body * TEAM + member] = turn == 0 ? pull[body] : sums[body * TEAM + member] + pull[body];
        }
        GroupMemoryBarrierWithGroupSync();
    }
    acceleration[firstBody + thread] = float4(sums[thread], 0);
}
