// Bilinear samples along a line through a small texture that repeats. Each sample is rounded to a whole number of
// levels before it is added, so that the sums are exact however a device rounds within its filter.

[vk::constant_id(0)] const uint tapsATurn = 16;
// The threads of a group go this far across before they go down, which decides the texels that a quad shares.
[vk::constant_id(1)] const uint across = 2;
static const uint MOST_TAPS = 16;
static const uint SIDE = 64;
// A sum with this has no bits left for a fraction.
static const float WHOLE = 8388608.0;

Sampler2D<float4> texels;
RWStructuredBuffer<uint4> sums;

struct Path
{
    // In texels.
    float2 start;
    float2 step;
    float levels;
    uint turns;
};
[[vk::push_constant]] Path path;

[shader("compute")]
[numthreads(64, 1, 1)]
void main(uint3 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    uint3 id = group * uint3(8, 8, 1) + uint3(thread / (8 * across) * across + thread % across, thread / across % 8, 0);
    float2 place = (float2(id.xy) + path.start) / SIDE, step = path.step / SIDE;
    uint4 sum = 0;
    for (uint turn = 0; turn < path.turns; turn++)
    {
        // A sampler need not be precise far from the origin.
        place = frac(place);
        [ForceUnroll]
        for (uint tap = 0; tap < MOST_TAPS; tap++)
        {
            if (tap < tapsATurn)
            {
                sum += asuint(texels.SampleLevel(place, 0) * path.levels + WHOLE);
                place += step;
            }
        }
    }
    sums[(id.z * SIDE + id.y) * SIDE + id.x] += sum - asuint(WHOLE) * tapsATurn * path.turns;
}
