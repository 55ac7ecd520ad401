// synthpeak's points, two to a register, for the includer's FORMAT. Slang's CUDA would turn them one at a time.
//
// The factors are part of each instruction. A third register would take a second cycle to fetch, and cost a fifth.

constexpr unsigned SEEDS = 251, UNROLLED = 512;

template <bool BACK> __device__ unsigned turned(unsigned by, unsigned pair)
{
    asm("fma.rn." FORMAT "x2 %0, %1, %2, %0;" : "+r"(pair) : "r"(by), "r"(EIGHTHS | (BACK ? 0x80008000u : 0)));
    return pair;
}

__device__ unsigned mix(unsigned hash, float value)
{
    hash = (hash ^ __float_as_uint(value)) * 0x9E3779B1u;
    return hash ^ (hash >> 15);
}

template <int PAIRS> __device__ void advance(unsigned (&x)[PAIRS], unsigned (&y)[PAIRS])
{
#pragma unroll
    for (int pair = 0; pair < PAIRS; pair++)
        x[pair] = turned<false>(y[pair], x[pair]);
#pragma unroll
    for (int pair = 0; pair < PAIRS; pair++)
        y[pair] = turned<true>(x[pair], y[pair]);
}

template <int PAIRS> __device__ void run(unsigned* checksum, unsigned iterations)
{
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, x[PAIRS], y[PAIRS];
    int seed = thread % SEEDS;
#pragma unroll
    for (int pair = 0; pair < PAIRS; pair++)
    {
        x[pair] = packed(500 + seed + 34 * pair, 517 + seed + 34 * pair);
        y[pair] = packed(900 - seed - 26 * pair, 887 - seed - 26 * pair);
    }

    constexpr unsigned STEPS = UNROLLED / PAIRS;
#pragma unroll 1
    for (unsigned left = iterations / STEPS; left != 0; left--)
    {
#pragma unroll
        for (unsigned step = 0; step < STEPS; step++)
            advance(x, y);
    }
#pragma unroll 1
    for (unsigned left = iterations % STEPS; left != 0; left--)
        advance(x, y);

    unsigned hash = 0;
#pragma unroll
    for (int point = 0; point < 2 * PAIRS; point++)
        hash = mix(mix(hash, widened(x[point / 2] >> point % 2 * 16)), widened(y[point / 2] >> point % 2 * 16));
    // Added up, so that one wrong bit in any frame is still there after the last.
    checksum[thread] += hash;
}

#define KERNEL(POINTS)                                                                                           \
    extern "C" __global__ __launch_bounds__(128) void points_##POINTS(unsigned* checksum, unsigned iterations)   \
    {                                                                                                            \
        run<POINTS / 2>(checksum, iterations);                                                                   \
    }

KERNEL(8)
KERNEL(16)
