// Moves every particle one frame on, inside a box that wraps round on all four lanes.
// Positions and velocities are separate arrays, so a frame moves exactly 48 bytes a particle.

RWStructuredBuffer<float4> position;
StructuredBuffer<float4> velocity;

struct Step
{
    float dt;
    float edge;
};
[[vk::push_constant]] Step step;

[shader("compute")]
[numthreads(256, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    float4 moved = position[id.x] + velocity[id.x] * step.dt;
    float width = 2 * step.edge;
    position[id.x] = moved + select(moved >= step.edge, -width, select(moved < -step.edge, width, 0.0));
}
