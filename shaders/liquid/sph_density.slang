// Finds each particle's neighbours, and sums its density over them.

#include "tank.slangh"
#include "bins.slangh"
#include "sph.slangh"

StructuredBuffer<uint> starts;
StructuredBuffer<float4> sorted_places;
// By row, then particle.
RWStructuredBuffer<Run> runs;
// A place, then its pressure over the square of its density.
RWStructuredBuffer<float4> pressed;
RWStructuredBuffer<float> densities;

// The particles in those bins of a row that the kernel's ball reaches. A row is as high and deep as that reach.
uint2 candidates(float3 place, uint row)
{
    float3 own = inBins(place);
    int2 step = int2(row % 3, row / 3) - 1;
    float2 gap = select(step == 0, float2(0), select(step < 0, frac(own.yz), 1 - frac(own.yz)));
    // A little over, against rounding.
    float left = 1.001 - dot(gap, gap), chord = REACH * bins_x * sqrt(max(left, 0));
    uint line = binAt(int3(0, int2(own.yz) + step));
    return left > 0 ? uint2(starts[line + uint(own.x - chord)], starts[line + uint(own.x + chord) + 1]) : uint2(0);
}

[shader("compute")]
[numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (id.x >= tank.particles)
        return;
    float3 place = sorted_places[id.x].xyz;
    float sum = 0;
    for (uint row = 0; row < 9; row++)
    {
        uint2 range = candidates(place, row);
        uint marks = 0;
        for (uint other = range.x, mark = 1; other < range.y; other++, mark <<= 1)
        {
            float3 apart = place - sorted_places[other].xyz;
            float left = leftAt(apart), square = left * left;
            sum += square * square * (5 - 4 * left);
            marks |= dot(apart, apart) < REACH * REACH ? mark : 0;
        }
        runs[row * tank.particles + id.x] = { range.x | (max(range.y - range.x, 32) - 32) << 20, marks };
    }
    float density = sum / LATTICE_SUM + wallsAt(place).w;
    densities[id.x] = density;
    pressed[id.x] = float4(place, tank.stiffness * max(0, density - 1) / (density * density));
}
