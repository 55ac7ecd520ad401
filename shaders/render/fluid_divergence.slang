// What flows out of each cell. The last frame's pressure is the first guess of this one's, and is kept for the proof.

#include "fluid.slangh"

StructuredBuffer<float4> moved;
StructuredBuffer<float> pressure;
RWStructuredBuffer<float> divergence;
RWStructuredBuffer<float> guess;

[shader("compute")]
[numthreads(16, 16, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    int2 cell = int2(id.xy);
    float2 own = moved[at(cell)].xy;
    divergence[at(cell)] = moved[at(cell + int2(1, 0))].x - own.x + moved[at(cell + int2(0, 1))].y - own.y;
    guess[at(cell)] = pressure[at(cell)];
}
