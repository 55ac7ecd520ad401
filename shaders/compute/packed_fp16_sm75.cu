#define FORMAT "f16"
constexpr unsigned EIGHTHS = 0x30003000;

__device__ unsigned packed(float low, float high)
{
    unsigned pair;
    asm("{ .reg .f16 low, high; cvt.rn.f16.f32 low, %1; cvt.rn.f16.f32 high, %2; mov.b32 %0, {low, high}; }"
        : "=r"(pair) : "f"(low), "f"(high));
    return pair;
}

__device__ float widened(unsigned short bits)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

#include "synthpeak_packed.cuh"
