// Black through red and yellow to white and back, with a dark blue interior.
float3 Palette(Pixel pixel)
{
    float heat = 1 - abs(2 * frac(pixel.smooth / 64) - 1);
    return pixel.in_set ? float3(0, 0, 0.125) : saturate(heat * 3 - float3(0, 1, 2));
}
