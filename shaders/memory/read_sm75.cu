// read.slang for CUDA, with all of a thread's loads in flight at once. Slang's own output waits for each in turn.

constexpr unsigned GROUP = 256, CHUNK = 32768;

template <unsigned EACH> __device__ void read(const uint4* source, unsigned* counters)
{
    const uint4* first = source + (blockIdx.y * CHUNK + blockIdx.x * EACH * GROUP + threadIdx.x);
    unsigned sum = 0;
#pragma unroll
    for (unsigned turn = 0; turn < EACH; turn++)
    {
        uint4 words = __ldg(first + turn * GROUP);
        sum += words.x + words.y + words.z + words.w;
    }
    for (int apart = 16; apart != 0; apart /= 2)
        sum += __shfl_xor_sync(~0u, sum, apart);
    // As counterOf() in pattern.slangh.
    if (threadIdx.x % 32 == 0)
        atomicAdd(&counters[(blockIdx.x + blockIdx.y * 131 + blockIdx.z * 257) % 1024 * 8], sum);
}

#define KERNEL(EACH)                                                                                             \
    extern "C" __global__ __launch_bounds__(GROUP) void each_##EACH(const uint4* source, unsigned* counters)     \
    {                                                                                                            \
        read<EACH>(source, counters);                                                                            \
    }

KERNEL(1) KERNEL(2) KERNEL(4) KERNEL(8) KERNEL(16) KERNEL(32)
