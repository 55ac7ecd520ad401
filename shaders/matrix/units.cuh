// What the matrix kernels for CUDA share. They do what matrix.glsl does, with the same buffers.
//
// A row of a left tile, and a column of a right one, is always 32 bytes deep. In a warp, four neighbouring lanes
// share a row.

typedef unsigned Word;
constexpr int DEPTH_WORDS = 8, GROUP = 128;

struct Fp16 { static constexpr int BYTES = 2; };
struct Bf16 { static constexpr int BYTES = 2; };
struct Fp8 { static constexpr int BYTES = 1; };
struct Int8 { static constexpr int BYTES = 1; };

// A register holds two sums of fp16, or one of another type. Zero may come with either sign.
struct Fp32Sums
{
    static constexpr int WORDS_A_PAIR = 2;
    static __device__ bool same(Word a, Word b) { return __uint_as_float(a) == __uint_as_float(b); }
};
struct Int32Sums
{
    static constexpr int WORDS_A_PAIR = 2;
    static __device__ bool same(Word a, Word b) { return a == b; }
};
struct Fp16Sums
{
    static constexpr int WORDS_A_PAIR = 1;
    static __device__ bool same(Word a, Word b)
    {
        Word equal;
        asm("set.eq.u32.f16x2 %0, %1, %2;" : "=r"(equal) : "r"(a), "r"(b));
        return equal == ~0u;
    }
};

#define BUFFERS                                                                                                  \
    const void* lefts, const void* rights, const void* expected, void* sums, unsigned* runs, unsigned* wrong,    \
    unsigned steps, unsigned sets
#define PASSED lefts, rights, expected, sums, runs, wrong, steps, sets

// This lane's part of the 16 rows that start at `rows`.
__device__ void loadLeft(Word (&part)[4], const Word* rows)
{
    unsigned lane = threadIdx.x % 32;
#pragma unroll
    for (int word = 0; word < 4; word++)
        part[word] = rows[(lane / 4 + word % 2 * 8) * DEPTH_WORDS + word / 2 * 4 + lane % 4];
}

// One word of a column of a right tile, which lies row by row.
template <class Operand, int COLUMNS> __device__ Word rightWord(const void* rights, unsigned tile, int column, int word)
{
    constexpr int EACH = 4 / Operand::BYTES;
    Word packed = 0;
#pragma unroll
    for (int at = 0; at < EACH; at++)
    {
        unsigned index = ((tile * DEPTH_WORDS + word) * EACH + at) * COLUMNS + column;
        Word bits = Operand::BYTES == 2 ? ((const unsigned short*)rights)[index] : ((const unsigned char*)rights)[index];
        packed |= bits << at * 8 * Operand::BYTES;
    }
    return packed;
}

// Holds this lane's part of 16 rows of sums against `expected`, and with `keeps` stores it too.
template <class Sums, int COLUMNS>
__device__ bool differs(const Word* part, const void* expected, void* sums, unsigned firstRow, bool keeps)
{
    constexpr int WORDS = Sums::WORDS_A_PAIR;
    unsigned lane = threadIdx.x % 32;
    bool found = false;
#pragma unroll
    for (int word = 0; word < COLUMNS / 4 * WORDS; word++)
    {
        int pair = word / WORDS;
        unsigned row = firstRow + lane / 4 + pair % 2 * 8;
        unsigned place = (row * COLUMNS / 2 + pair / 2 * 4 + lane % 4) * WORDS + word % WORDS;
        found |= !Sums::same(part[word], __ldg((const Word*)expected + place));
        if (keeps)
            ((Word*)sums)[place] = part[word];
    }
    return found;
}
