#define FORMAT "bf16"
constexpr unsigned EIGHTHS = 0x3E003E00;

__device__ unsigned packed(float low, float high)
{
    unsigned pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

__device__ float widened(unsigned short bits)
{
    return __uint_as_float((unsigned)bits << 16);
}

#include "synthpeak_packed.cuh"
