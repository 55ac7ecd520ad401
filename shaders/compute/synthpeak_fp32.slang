typedef float Number;
typedef float Factor;

uint bits(Number value)
{
    return asuint(value);
}

vector<Number, N> multiplyAdd<let N : int>(vector<Number, N> a, vector<Number, N> b, vector<Number, N> c)
{
    return fma(a, b, c);
}

#include "synthpeak.slangh"
