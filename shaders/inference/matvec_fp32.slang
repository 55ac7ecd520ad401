StructuredBuffer<float4> x;

typedef float4 Inputs;

Inputs inputsAt(uint column)
{
    return x[column];
}

float product(uint4 bits, Inputs inputs)
{
    return dot(asfloat(bits), inputs);
}

#include "matvec.slangh"
