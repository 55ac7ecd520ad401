// One Jacobi pass towards the pressure whose Laplacian is the divergence, with Chebyshev's acceleration: it carries on
// from the pressure of two passes ago. Plain passes barely touch long waves.

#include "fluid.slangh"

StructuredBuffer<float> divergence;
StructuredBuffer<float> rough;
StructuredBuffer<float> older;
RWStructuredBuffer<float> better;

struct Weights
{
    float damping;
    float momentum;  // 1 in the first pass, which ignores `older`
};
[[vk::push_constant]] Weights weights;

[shader("compute")]
[numthreads(16, 16, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    int2 cell = int2(id.xy);
    uint own = at(cell);
    float around = rough[at(cell - int2(1, 0))] + rough[at(cell + int2(1, 0))];
    around += rough[at(cell - int2(0, 1))] + rough[at(cell + int2(0, 1))];
    float relaxed = lerp(rough[own], (around - divergence[own]) / 4, weights.damping);
    better[own] = weights.momentum * relaxed + (1 - weights.momentum) * older[own];
}
