// Applies pressure, viscosity and gravity, and moves each particle. What two neighbours exchange is equal and opposite.

#include "coupling.slangh"
#include "sph.slangh"

StructuredBuffer<Run> runs;
StructuredBuffer<float4> pressed;
StructuredBuffer<float4> sorted_motions;
StructuredBuffer<float> densities;
// A place, then the particle's volume before it moved there.
RWStructuredBuffer<float4> places;
RWStructuredBuffer<float4> motions;

// Monaghan's artificial viscosity, and the square of the distance below which it softens.
static const float VISCOSITY = 0.02, SOFTENING = 0.01;

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (id.x >= tank.particles)
        return;
    float4 own = pressed[id.x], motion = sorted_motions[id.x];
    float3 push = 0;
    for (uint row = 0; row < 9; row++)
    {
        Run run = runs[row * tank.particles + id.x];
        for (uint marks = run.marks, more = run.more; marks != 0 || more != 0; marks &= marks - 1)
        {
            uint number = run.first + (marks != 0 ? firstbitlow(marks) : 32 + --more);
            float4 other = pressed[number];
            float3 apart = own.xyz - other.xyz;
            float left = leftAt(apart), parting = dot(motion.xyz - sorted_motions[number].xyz, apart);
            float strength = own.w + other.w - VISCOSITY * parting / (dot(apart, apart) + SOFTENING);
            push += strength * left * left * left * apart;
        }
    }
    push = 20 / (REACH * REACH * LATTICE_SUM) * push - own.w * wallsAt(own.xyz).xyz;
    float3 velocity = capped(motion.xyz + push - float3(0, tank.gravity, 0));
    float3 moved = clamp(own.xyz + velocity, tank.low, tank.high);
    velocity = stopped(velocity, moved);
    places[id.x] = float4(moved, 1 / densities[id.x]);
    motions[id.x] = float4(velocity + pushedByBodies(moved, velocity), motion.w + 1);
}
