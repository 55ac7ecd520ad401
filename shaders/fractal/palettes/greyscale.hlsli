// A sawtooth with a ripple on it, and black inside the set.
float3 Palette(Pixel pixel)
{
    float ripple = 0.5 + 0.5 * sin(pixel.smooth * 0.12);
    float grey = pixel.in_set ? 0 : frac(pixel.smooth * 0.02) * 0.75 + ripple * 0.25;
    return float3(grey, grey, grey);
}
