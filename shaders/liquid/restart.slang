// Puts everything back where it began, in the first frame of each period.

#include "body.slangh"

[vk::constant_id(0)] const uint period = 1;

// Those that are finished.
StructuredBuffer<uint> frames;
StructuredBuffer<float4> first_places;
StructuredBuffer<Body> first_bodies;
RWStructuredBuffer<float4> places;
RWStructuredBuffer<float4> motions;
RWStructuredBuffer<Body> bodies;
RWStructuredBuffer<int> impulses;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (frames[0] % period != 0 || id.x >= tank.particles)
        return;
    places[id.x] = first_places[id.x];
    for (uint row = 0; row < tank.rows; row++)
        motions[motionAt(id.x, row)] = 0;
    if (id.x < tank.body_count)
        bodies[id.x] = first_bodies[id.x];
    if (id.x < 6 * tank.body_count)
        impulses[id.x] = 0;
}
