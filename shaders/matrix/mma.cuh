// mma.sync on tiles of 16 x 8 that stay in registers. A team is a warp.

#include "units.cuh"

#define WIDE(shape, types)                                                                                       \
    asm volatile("mma.sync.aligned." shape ".row.col." types " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
                 : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])                                        \
                 : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]))
#define MULTIPLY_ADD(Operand, Sums) __device__ void multiplyAdd(Operand, Sums, Word* sum, const Word* left, const Word* right)

#if __CUDA_ARCH__ >= 800
MULTIPLY_ADD(Fp16, Fp32Sums) { WIDE("m16n8k16", "f32.f16.f16.f32"); }
MULTIPLY_ADD(Bf16, Fp32Sums) { WIDE("m16n8k16", "f32.bf16.bf16.f32"); }
MULTIPLY_ADD(Fp8, Fp32Sums) { WIDE("m16n8k32", "f32.e4m3.e4m3.f32"); }
MULTIPLY_ADD(Int8, Int32Sums) { WIDE("m16n8k32", "s32.s8.s8.s32"); }
MULTIPLY_ADD(Fp16, Fp16Sums)
{
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3,%4,%5}, {%6,%7}, {%0,%1};"
                 : "+r"(sum[0]), "+r"(sum[1])
                 : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]));
}
#else
// Turing's tiles are half as deep, and for int8 also half as high.
MULTIPLY_ADD(Fp16, Fp32Sums)
{
    for (int half = 0; half < 2; half++)
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                     : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])
                     : "r"(left[2 * half]), "r"(left[2 * half + 1]), "r"(right[half]));
}
MULTIPLY_ADD(Fp16, Fp16Sums)
{
    for (int half = 0; half < 2; half++)
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3}, {%4}, {%0,%1};"
                     : "+r"(sum[0]), "+r"(sum[1])
                     : "r"(left[2 * half]), "r"(left[2 * half + 1]), "r"(right[half]));
}
MULTIPLY_ADD(Int8, Int32Sums)
{
    for (int quarter = 0; quarter < 4; quarter++)
        asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
                     : "+r"(sum[quarter % 2 * 2]), "+r"(sum[quarter % 2 * 2 + 1])
                     : "r"(left[quarter]), "r"(right[quarter / 2]));
}
#endif

#define EACH(name, count) _Pragma("unroll") for (int name = 0; name < count; name++)

template <class Operand, class Sums, int DOWN, int ACROSS> __device__ void multiply(BUFFERS)
{
    unsigned team = (blockIdx.x * GROUP + threadIdx.x) / 32, lane = threadIdx.x % 32, own = team % sets;
    Word first[DOWN][4], second[DOWN][4], right[ACROSS][2], sum[DOWN][ACROSS][2 * Sums::WORDS_A_PAIR] = {};
    EACH(i, DOWN) loadLeft(first[i], (const Word*)lefts + (own * DOWN + i) * 2 * 16 * DEPTH_WORDS);
    EACH(i, DOWN) loadLeft(second[i], (const Word*)lefts + ((own * DOWN + i) * 2 + 1) * 16 * DEPTH_WORDS);
    EACH(j, ACROSS) EACH(half, 2)
        right[j][half] = rightWord<Operand, 8>(rights, own * ACROSS + j, lane / 4, 4 * half + lane % 4);

    EACH(i, DOWN) EACH(j, ACROSS) multiplyAdd(Operand(), Sums(), sum[i][j], first[i], right[j]);
#pragma unroll 1
    for (unsigned step = 0; step < steps; step++)
    {
        EACH(i, DOWN) EACH(j, ACROSS) multiplyAdd(Operand(), Sums(), sum[i][j], second[i], right[j]);
        EACH(i, DOWN) EACH(j, ACROSS) multiplyAdd(Operand(), Sums(), sum[i][j], first[i], right[j]);
    }

    bool isWrong = false;
    EACH(i, DOWN) EACH(j, ACROSS)
        isWrong |= differs<Sums, 8>(sum[i][j], expected, sums, ((own * DOWN + i) * ACROSS + j) * 16, team < sets);
    if (isWrong)
        wrong[team] = 1;
    if (lane == 0)
        runs[team] += 1;
}

#define KERNEL(name, Operand, Sums, DOWN, ACROSS)                                                                \
    extern "C" __global__ __launch_bounds__(GROUP) void name##_##DOWN##x##ACROSS(BUFFERS)                        \
    {                                                                                                            \
        multiply<Operand, Sums, DOWN, ACROSS>(PASSED);                                                           \
    }
#define KERNELS(name, Operand, Sums)                                                                             \
    KERNEL(name, Operand, Sums, 1, 1) KERNEL(name, Operand, Sums, 2, 2)                                          \
    KERNEL(name, Operand, Sums, 4, 2) KERNEL(name, Operand, Sums, 4, 4)
