typedef uint Number;
typedef uint Factor;

uint bits(Number value)
{
    return value;
}

vector<Number, N> multiplyAdd<let N : int>(vector<Number, N> a, vector<Number, N> b, vector<Number, N> c)
{
    return a * b + c;
}

#include "synthpeak.slangh"
