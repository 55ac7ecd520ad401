typedef double Number;
typedef double Factor;

uint bits(Number value)
{
    uint low, high;
    asuint(value, low, high);
    return low ^ high;
}

vector<Number, N> multiplyAdd<let N : int>(vector<Number, N> a, vector<Number, N> b, vector<Number, N> c)
{
    return fma(a, b, c);
}

#include "synthpeak.slangh"
