// Hopper's wgmma on one tile of 64 x 256. A team is a group of four warps. The left tiles stay in registers, and the
// right one in shared memory, which is the only place that the instruction takes it from.

#include "units.cuh"

constexpr int COLUMNS = 256;

#define FIRST_64 \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, " \
    "%23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, " \
    "%44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define SECOND_64 \
    "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82, %83, %84, " \
    "%85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, %103, %104, " \
    "%105, %106, %107, %108, %109, %110, %111, %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, " \
    "%123, %124, %125, %126, %127"
#define SUMS_4(at) "+r"(sum[at]), "+r"(sum[at + 1]), "+r"(sum[at + 2]), "+r"(sum[at + 3])
#define SUMS_16(at) SUMS_4(at), SUMS_4(at + 4), SUMS_4(at + 8), SUMS_4(at + 12)
#define SUMS_64(at) SUMS_16(at), SUMS_16(at + 16), SUMS_16(at + 32), SUMS_16(at + 48)
#define OPERANDS "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "l"(right)
// `options` say to add to the sums, and neither to negate an operand nor to transpose one.
#define WIDE(form, options)                                                                                      \
    asm volatile("wgmma.mma_async.sync.aligned." form " {" FIRST_64 "," SECOND_64 "}, {%128,%129,%130,%131}, %132, " \
                 options ";" : SUMS_64(0), SUMS_64(64) : OPERANDS)
#define MULTIPLY_ADD(Operand, Sums) \
    __device__ void multiplyAdd(Operand, Sums, Word* sum, const Word* left, unsigned long long right)

MULTIPLY_ADD(Fp16, Fp32Sums) { WIDE("m64n256k16.f32.f16.f16", "1, 1, 1, 0"); }
MULTIPLY_ADD(Bf16, Fp32Sums) { WIDE("m64n256k16.f32.bf16.bf16", "1, 1, 1, 0"); }
MULTIPLY_ADD(Fp8, Fp32Sums) { WIDE("m64n256k32.f32.e4m3.e4m3", "1, 1, 1"); }
MULTIPLY_ADD(Int8, Int32Sums) { WIDE("m64n256k32.s32.s8.s8", "1"); }
MULTIPLY_ADD(Fp16, Fp16Sums)
{
    asm volatile("wgmma.mma_async.sync.aligned.m64n256k16.f16.f16.f16 {" FIRST_64 "}, {%64,%65,%66,%67}, %68, 1, 1, 1, 0;"
                 : SUMS_64(0) : OPERANDS);
}

__device__ void begin() { asm volatile("wgmma.fence.sync.aligned;" : : : "memory"); }
__device__ void commit() { asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory"); }

// The instruction works in the background, so the compiler must not move a use of the sums across this.
template <int WORDS> __device__ void pin(Word (&sum)[WORDS])
{
#pragma unroll
    for (int word = 0; word < WORDS; word++)
        asm volatile("" : "+r"(sum[word]) : : "memory");
}

template <class Operand, class Sums> __device__ void multiply(BUFFERS)
{
    unsigned team = blockIdx.x, own = team % sets, firstRow = threadIdx.x / 32 * 16;

    // In blocks of 8 columns by 16 bytes: the two of one depth are 128 bytes apart, and the next columns' 256.
    __shared__ __align__(128) Word tile[COLUMNS / 8][2][8][4];
#pragma unroll 2
    for (unsigned at = threadIdx.x; at < COLUMNS * DEPTH_WORDS; at += GROUP)
    {
        unsigned column = at % COLUMNS, word = at / COLUMNS;
        tile[column / 8][word / 4][column % 8][word % 4] = rightWord<Operand, COLUMNS>(rights, own, column, word);
    }
    asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
    __syncthreads();
    unsigned long long right = __cvta_generic_to_shared(tile) / 16 | 128ull / 16 << 16 | 256ull / 16 << 32;

    Word first[4], second[4], sum[COLUMNS / 4 * Sums::WORDS_A_PAIR] = {};
    loadLeft(first, (const Word*)lefts + (own * 2 * 64 + firstRow) * DEPTH_WORDS);
    loadLeft(second, (const Word*)lefts + ((own * 2 + 1) * 64 + firstRow) * DEPTH_WORDS);

    pin(sum);
    begin();
    multiplyAdd(Operand(), Sums(), sum, first, right);
    commit();
#pragma unroll 1
    for (unsigned step = 0; step < steps; step++)
    {
        begin();
        multiplyAdd(Operand(), Sums(), sum, second, right);
        multiplyAdd(Operand(), Sums(), sum, first, right);
        commit();
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" : : : "memory");
    pin(sum);

    if (differs<Sums, COLUMNS>(sum, expected, sums, own * 64 + firstRow, team < sets))
        wrong[team] = 1;
    if (threadIdx.x == 0)
        runs[team] += 1;
}

#define KERNEL(name, Operand, Sums)                                                                              \
    extern "C" __global__ __launch_bounds__(GROUP) void name##_1x1(BUFFERS) { multiply<Operand, Sums>(PASSED); }

KERNEL(fp16_fp32, Fp16, Fp32Sums)
KERNEL(fp16_fp16, Fp16, Fp16Sums)
KERNEL(bf16_fp32, Bf16, Fp32Sums)
KERNEL(fp8_fp32, Fp8, Fp32Sums)
KERNEL(int8_int32, Int8, Int32Sums)
