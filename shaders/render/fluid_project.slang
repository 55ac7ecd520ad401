// Takes the pressure's gradient off the velocity. The state that this frame began with is kept, for the proof.

#include "fluid.slangh"

StructuredBuffer<float4> moved;
StructuredBuffer<float> pressure;
RWStructuredBuffer<float4> state;
RWStructuredBuffer<float4> before;
RWStructuredBuffer<uint> frames;

[shader("compute")]
[numthreads(16, 16, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    int2 cell = int2(id.xy);
    uint own = at(cell);
    float2 gradient = pressure[own] - float2(pressure[at(cell - int2(1, 0))], pressure[at(cell - int2(0, 1))]);
    before[own] = state[own];
    state[own] = moved[own] - float4(gradient, 0, 0);
    if (own == 0)
        frames[0]++;
}
