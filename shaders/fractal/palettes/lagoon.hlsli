// Three cosines out of phase, from deep blue through turquoise to sand.
float3 Palette(Pixel pixel)
{
    return pixel.in_set ? float3(0, 0, 0) : 0.5 + 0.5 * cos(pixel.smooth * 0.15 + float3(3.0, 3.6, 4.2));
}
