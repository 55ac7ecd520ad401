// The Mandelbrot set by escape time, in float32 and plain HLSL with no Vulkan attributes.
// An includer that defines PALETTE as a file name gets colours from that file's Palette() as well.

cbuffer View : register(b0)
{
    uint width;
    uint height;
    uint max_iterations;
    // Each float64 of the view comes as a float32 and what that left over.
    float2 centre_high;
    float2 centre_low;
    float pixel_high;
    float pixel_low;
    float dither;  // peak to peak, in levels
};

RWStructuredBuffer<uint> counts : register(u0);
RWStructuredBuffer<float> smooth : register(u1);

struct Pixel
{
    float2 across;  // from 0 at the first column and row to 1 at the last
    bool in_set;
    float smooth;
};

#ifdef PALETTE
#include PALETTE

RWStructuredBuffer<uint> colours : register(u3);

// The 8 x 8 Bayer matrix: each bit of the position gives two bits of the rank, the lowest first.
uint BayerRank(uint2 at)
{
    uint rank = 0;
    for (uint bit = 0; bit < 3; bit++)
        rank = rank * 4 + ((at.x ^ at.y) >> bit & 1) * 2 + (at.y >> bit & 1);
    return rank;
}

uint Pack(float3 colour, uint2 at)
{
    float offset = dither * ((BayerRank(at) + 0.5) / 64 - 0.5);
    uint3 bytes = uint3(clamp(saturate(colour) * 255 + 0.5 + offset, 0, 255));
    return 0xFF000000u | bytes.r << 16 | bytes.g << 8 | bytes.b;
}
#endif

bool InCardioidOrDisc(float2 c)
{
    float t = c.x - 0.25;
    float q = t * t + c.y * c.y;
    float u = c.x + 1;
    return q * (q + t) <= 0.25 * c.y * c.y || u * u + c.y * c.y <= 0.0625;
}

[numthreads(8, 8, 1)]
void main(uint3 id : SV_DispatchThreadID)
{
    if (id.x >= width || id.y >= height)
        return;
    float2 size = float2(width, height);
    float2 offset = float2(id.xy) - size / 2;
    float2 c = centre_high + offset * pixel_high + centre_low + offset * pixel_low;

    float2 z = float2(0, 0);
    uint count = InCardioidOrDisc(c) ? max_iterations : 0;
    for (; count < max_iterations && z.x * z.x + z.y * z.y < 4; count++)
        z = float2(z.x * z.x - z.y * z.y, z.x * z.y + z.x * z.y) + c;

    Pixel pixel;
    pixel.across = float2(id.xy) / (size - 1);
    pixel.in_set = count == max_iterations;
    pixel.smooth = pixel.in_set ? 0 : float(count + 1) - log(log(max(length(z), 1.001))) / log(2.0);

    uint index = id.y * width + id.x;
    counts[index] = count;
    smooth[index] = pixel.smooth;
#ifdef PALETTE
    colours[index] = Pack(Palette(pixel), id.xy);
#endif
}
