// Moves the bodies, in one group. Each feels for walls and other bodies at 27 points of its core, a thread a point.

#include "contact.slangh"

RWStructuredBuffer<Body> bodies;
RWStructuredBuffer<int> impulses;
RWStructuredBuffer<uint> overflows;

static const uint FEELERS = 27, MOST_BODIES = 8;
groupshared int sums[6 * MOST_BODIES];

void give(uint number, int3 impulse, float3 place)
{
    if (all(impulse == 0))
        return;
    int3 moment = momentOf(impulse, place - bodies[number].centre);
    [unroll]
    for (uint axis = 0; axis < 3; axis++)
    {
        InterlockedAdd(sums[6 * number + axis], impulse[axis]);
        InterlockedAdd(sums[6 * number + 3 + axis], moment[axis]);
    }
}

void feel(uint number, uint feeler)
{
    Body body = bodies[number];
    float3 place = body.centre + toWorld(body.turn, body.core * float3(placeIn(3, feeler) - 1));
    float3 velocity = velocityAt(body, place), push = 0;
    [unroll]
    for (uint axis = 0; axis < 3; axis++)
    {
        float3 normal = float3(uint3(0, 1, 2) == axis);
        push += rebound(normal, max(0, tank.low[axis] + body.rounding - place[axis]), velocity);
        push += rebound(-normal, max(0, place[axis] + body.rounding - tank.high[axis]), velocity);
    }
    give(number, int3(round(IMPULSE_UNIT * body.mass / FEELERS * push)), place);
    for (uint other = 0; other < tank.body_count; other++)
    {
        if (other == number || !isWithin(place - bodies[other].centre, bodies[other].reach + body.rounding))
            continue;
        float mass = min(body.mass, bodies[other].mass) / FEELERS;
        int3 impulse = impulseFrom(bodies[other], place, velocity, body.rounding, mass);
        give(number, impulse, place);
        give(other, -impulse, place);
    }
}

void move(uint number)
{
    Body body = bodies[number];
    int3 impulse = int3(sums[6 * number], sums[6 * number + 1], sums[6 * number + 2]);
    int3 moment = int3(sums[6 * number + 3], sums[6 * number + 4], sums[6 * number + 5]);
    if (nearsOverflow(impulse.xyzz) || nearsOverflow(moment.xyzz))
        InterlockedAdd(overflows[0], 1);
    body.velocity += float3(impulse) / (IMPULSE_UNIT * body.mass) - float3(0, tank.gravity, 0);
    body.angular_momentum += float3(moment) / IMPULSE_UNIT;
    body.spin = toWorld(body.turn, toOwn(body.turn, body.angular_momentum) / body.inertia);
    body.centre += body.velocity;
    float4 turning = float4(body.turn.w * body.spin + cross(body.spin, body.turn.xyz), -dot(body.spin, body.turn.xyz));
    body.turn = normalize(body.turn + turning / 2);
    bodies[number] = body;
}

[shader("compute")]
[numthreads(FEELERS * MOST_BODIES, 1, 1)]
void main(uint thread: SV_GroupIndex)
{
    if (thread < 6 * tank.body_count)
    {
        sums[thread] = impulses[thread];
        impulses[thread] = 0;
    }
    GroupMemoryBarrierWithGroupSync();
    if (thread < FEELERS * tank.body_count)
        feel(thread / FEELERS, thread % FEELERS);
    AllMemoryBarrierWithGroupSync();
    if (thread < tank.body_count)
        move(thread);
}
