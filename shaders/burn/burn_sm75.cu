// The burn for CUDA: the matrix kernel, with the memory traffic of churn.glsl beside it.

#include "../matrix/mma.cuh"

// Loads in flight, which hide the memory's latency, and how many times over.
constexpr unsigned BATCH = 8, BATCHES = 4;

// All zeros before the first frame.
__device__ uint4 contents(unsigned index, unsigned frames)
{
    unsigned hash = (index + 1) * 0x9E3779B1u, word = ((hash ^ hash >> 15) | 1) * (frames * 0x85EBCA6Bu);
    return make_uint4(word, word * 0x2545F491u, word * 0x6C8E9CF5u, word * 0xB5297A4Fu);
}

// Checks what the last frame left in each cell, and writes something new.
__device__ void churn(uint4* cells, unsigned now, unsigned* sound, unsigned* seen)
{
    unsigned matches = 0;
#pragma unroll 1
    for (unsigned batch = 0; batch < BATCHES; batch++)
    {
        unsigned start = (blockIdx.x * BATCHES + batch) * BATCH * GROUP + threadIdx.x;
        uint4 found[BATCH];
        EACH(load, BATCH) found[load] = cells[start + load * GROUP];
        EACH(load, BATCH)
        {
            uint4 is = found[load], was = contents(start + load * GROUP, now - 1);
            matches += is.x == was.x && is.y == was.y && is.z == was.z && is.w == was.w;
            cells[start + load * GROUP] = contents(start + load * GROUP, now);
        }
        if (batch == 0 && threadIdx.x == 0)
            seen[blockIdx.x] = found[0].x;
    }
    sound[blockIdx.x * GROUP + threadIdx.x] += matches;
}

extern "C" __global__ __launch_bounds__(GROUP) void fp16_fp32_2x2(
    BUFFERS, uint4* cells, const unsigned* frame, unsigned* sound, unsigned* seen)
{
    // Neighbours take opposite orders, so that a core always has both kinds of work.
    bool isMemoryFirst = __popc(blockIdx.x) % 2 == 0;
    if (isMemoryFirst)
        churn(cells, *frame, sound, seen);
    multiply<Fp16, Fp32Sums, 2, 2>(PASSED);
    if (!isMemoryFirst)
        churn(cells, *frame, sound, seen);
}
