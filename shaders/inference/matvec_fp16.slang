// The weights are unpacked from 32-bit words, which every device can do.

StructuredBuffer<float4> x;

struct Inputs
{
    float4 low;
    float4 high;
};

Inputs inputsAt(uint column)
{
    return { x[2 * column], x[2 * column + 1] };
}

float4 unpacked(uint2 bits)
{
    return float4(unpackHalf2x16ToFloat(bits.x), unpackHalf2x16ToFloat(bits.y));
}

float product(uint4 bits, Inputs inputs)
{
    return dot(unpacked(bits.xy), inputs.low) + dot(unpacked(bits.zw), inputs.high);
}

#include "matvec.slangh"
