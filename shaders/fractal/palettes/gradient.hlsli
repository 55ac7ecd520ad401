// Red grows to the right and green downward, whatever the fractal does.
float3 Palette(Pixel pixel)
{
    return float3(pixel.across, 0);
}
