// Advances velocity, then position. It keeps the state that it started from and counts its frames, because an
// orbit is chaotic: the last step of a long run can be checked, but not the whole run.

StructuredBuffer<float4> acceleration;
RWStructuredBuffer<float4> position;
RWStructuredBuffer<float4> velocity;
RWStructuredBuffer<float4> last_position;
RWStructuredBuffer<float4> last_velocity;
RWStructuredBuffer<uint> steps;

struct Step
{
    float dt;
};
[[vk::push_constant]] Step step;

[shader("compute")]
[numthreads(256, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    float4 place = position[id.x];
    float4 speed = velocity[id.x];
    last_position[id.x] = place;
    last_velocity[id.x] = speed;
    speed += acceleration[id.x] * step.dt;
    velocity[id.x] = speed;
    position[id.x] = place + speed * step.dt;
    steps[id.x] += 1;
}
