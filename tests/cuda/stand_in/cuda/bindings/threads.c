// What a translated kernel runs on. Threads that work together are fibers, which take turns between their waits.

#include <math.h>
#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

#define TYPE(name, real) typedef real __attribute__((may_alias)) name;
TYPE(u8, unsigned char) TYPE(u16, unsigned short) TYPE(u32, unsigned) TYPE(u64, unsigned long)
TYPE(s8, signed char) TYPE(s16, short) TYPE(s32, int) TYPE(s64, long) TYPE(f32, float) TYPE(f64, double)
#define BITS(to, from, value) ((union { from a; to b; }){value}.b)
#define APART static __attribute__((noinline, unused))

// Stacks a power of two apart would crowd each other out of the cache.
enum { READY, AT_WARP, AT_BLOCK, DONE, MOST = 1024, STACK = 65536 - 192, SHARED = 1 << 17, ILLEGAL = 700, MISALIGNED = 716 };
typedef struct { void* place[5]; u32 state, tid[3], ctaid[3], lane, mask, votes, given[6], seen[6]; u64 shared; } Thread;
static Thread threads[MOST], *self, *last;
static void* scheduler[5];
static jmp_buf fault;
static u32 nctaid[3], ntid[3], started;
static u64 arena, arena_bytes, workspace, *parameters, *variables;
static void kernel(void);

APART void stop(int status) { _longjmp(fault, status); }
static inline u64 checked(u64 address, u64 start, u64 room, u64 bytes)
{
    if (address - start >= room || address % bytes) stop(address - start >= room ? ILLEGAL : MISALIGNED);
    return address;
}
APART void jump(void** place) { __builtin_longjmp(place, 1); }
APART void wait_at(u32 state)
{
    // The turn goes to the next thread that is ready, and after the last one back to the scheduler.
    Thread* own = self;
    own->state = state;
    while (++self < last && self->state != READY) {}
    if (!__builtin_setjmp(own->place)) jump(self < last ? self->place : scheduler);
}

#define SEEN(other, word) (self - self->lane)[other].seen[word]
APART void share(u32 word, u32 mask) { self->given[0] = word; self->mask = mask; wait_at(AT_WARP); }
APART u32 ballot(u32 vote, u32 mask)
{
    share(vote, mask);
    return self->votes & mask;
}
// Its upper half says whether there was such a lane.
APART u64 shuffle(char mode, u32 value, int by, int bounds, u32 mask)
{
    int lane = self->lane, segment = bounds >> 8 & 31, first = lane & segment, end = first | (bounds & 31 & ~segment);
    by &= 31;
    int from = mode == 'u' ? lane - by : mode == 'd' ? lane + by : mode == 'b' ? lane ^ by : first | (by & ~segment);
    share(value, mask);
    return (mode == 'u' ? from >= end : from <= end) ? SEEN(from, 0) | 1ul << 32 : value;
}

static inline f64 from_f16(u16 bits) { return (f32)BITS(_Float16, u16, bits); }
static inline f64 from_bf16(u16 bits) { return BITS(f32, u32, (u32)bits << 16); }
static inline f64 from_s8(s8 bits) { return bits; }
static inline f32 rounded(f64 value, int dropped)
{
    u64 bits = BITS(u64, f64, value);
    return BITS(f64, u64, (bits + (1ul << dropped - 1) - 1 + (bits >> dropped & 1)) >> dropped << dropped);
}
static inline u32 to_f16(f64 x) { return BITS(u16, _Float16, fabs(x) >= 0x1p-14 ? (_Float16)rounded(x, 42) : (_Float16)x); }
static inline u32 to_bf16(f64 x) { return x == x ? BITS(u32, f32, rounded(x, 45)) >> 16 : 0x7fff; }
#define FMA(T, shift) to_##T(fma(from_##T(a >> shift), from_##T(b >> shift), from_##T(c >> shift))) << shift
APART u32 fma_f16x2(u32 a, u32 b, u32 c) { return FMA(f16, 0) | FMA(f16, 16); }
APART u32 fma_bf16x2(u32 a, u32 b, u32 c) { return FMA(bf16, 0) | FMA(bf16, 16); }
APART u32 permute(u64 a, u64 b, u32 picks)
{
    u32 made = 0;
    for (int at = 0; at < 4; at++, picks >>= 4)
    {
        s8 byte = (b << 32 | a) >> 8 * (picks & 7);
        made |= (u32)(u8)(picks & 8 ? byte >> 7 : byte) << 8 * at;
    }
    return made;
}
// One sum of mma.sync. Each lane has shared the words of its left tile, and from word 4 on those of its right.
#define DOT(T, bits)                                                                                   \
    APART f64 dot_##T(int cell, int lefts, int rights)                                                 \
    {                                                                                                  \
        f64 sum = 0;                                                                                   \
        for (int word = 0; word < rights; word++) for (int quad = 0; quad < 4; quad++)                 \
        {                                                                                              \
            u32 left = SEEN(self->lane / 4 * 4 + quad, word * lefts / rights + cell / 2);              \
            u32 right = SEEN((self->lane % 4 * 2 + cell % 2) * 4 + quad, 4 + word);                    \
            for (int at = 0; at < 32; at += bits) sum += from_##T(left >> at) * from_##T(right >> at); \
        }                                                                                              \
        return sum;                                                                                    \
    }
DOT(f16, 16) DOT(bf16, 16) DOT(s8, 8)

static void unfold(u32* place, u32 number, u32* sizes)
{
    for (int axis = 0; axis < 3; number /= sizes[axis++]) place[axis] = number % sizes[axis];
}
static void fiber(void) { for (;;) { wait_at(DONE); kernel(); } }
static void whole_grid(void)
{
    for (u32 *block = self->ctaid, *tid = self->tid;;)
    {
        wait_at(DONE);
#define EACH(place, sizes) for (place[2] = 0; place[2] < sizes[2]; place[2]++) \
    for (place[1] = 0; place[1] < sizes[1]; place[1]++) for (place[0] = 0; place[0] < sizes[0]; place[0]++)
        EACH(block, nctaid) EACH(tid, ntid) kernel();
    }
}
APART void take_turns(u32 count)
{
    for (self = threads, last = threads + count; self < last && self->state != READY; self++) {}
    if (self < last && !__builtin_setjmp(scheduler)) jump(self->place);
}
// Fibers last from launch to launch, since starting one is a call of the system.
APART void start(Thread* thread, u64 stack)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = (void*)stack, .ss_size = STACK};
    makecontext(&context, COOPERATES ? fiber : whole_grid, 0);
    self = last = thread;
    if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

// Lets those go on whose partners have all come. Returns whether the block still runs.
static int release(Thread* block, u32 size)
{
    u32 count[4] = {0};
    for (u32 at = 0; at < size; at++) count[block[at].state]++;
    for (u32 first = 0; count[AT_WARP] && first < size; first += 32)
    {
        Thread *warp = block + first, *end = block + (size - first < 32 ? size : first + 32);
        u32 absent = 0, votes = 0;
        for (Thread* one = warp; one < end; one++)
        {
            absent |= (u32)(one->state == READY || one->state == AT_BLOCK) << one->lane;
            votes |= (u32)(one->state == AT_WARP && one->given[0]) << one->lane;
        }
        for (Thread* one = warp; one < end; one++)
            if (one->state == AT_WARP && !(one->mask & absent))
                memcpy(one->seen, one->given, sizeof one->seen), one->state = READY, one->votes = votes;
    }
    for (u32 at = 0; count[AT_BLOCK] + count[DONE] == size && at < size; at++)
        if (block[at].state == AT_BLOCK) block[at].state = READY;
    return count[DONE] < size;
}

// `room` holds the stacks, then the shared memory of `together` blocks, then the word at which they meet.
int launch(u32* sizes, u64* given, u64* symbols, u64 memory, u64 memory_bytes, u64 room, u32 together)
{
    memcpy(nctaid, sizes, sizeof nctaid), memcpy(ntid, sizes + 3, sizeof ntid);
    parameters = given, variables = symbols, arena = memory, arena_bytes = memory_bytes;
    u32 size = COOPERATES ? ntid[0] * ntid[1] * ntid[2] : 1, status;
    u64 blocks = COOPERATES ? (u64)nctaid[0] * nctaid[1] * nctaid[2] : 1, shared = room + MOST * STACK;
    memset((void*)(workspace = shared + together * SHARED), 0, 64);
    // Another kernel's fibers may have used the stacks since.
    if (*(u64*)room != (u64)threads) *(u64*)room = (u64)threads, started = 0;
    for (; started < size * together; started++) start(threads + started, room + started * STACK);
    for (u32 at = 0; at < size * together; at++) unfold(threads[at].tid, at % size, ntid), threads[at].lane = at % size % 32;
    if ((status = _setjmp(fault))) return status;
    for (u64 first = 0; first < blocks; first += together)
    {
        for (u32 block = 0, place[3]; block < together; block++)
        {
            unfold(place, first + block, nctaid);
            for (Thread* one = threads + block * size; one < threads + (block + 1) * size; one++)
                memcpy(one->ctaid, place, sizeof place), one->state = READY, one->shared = shared + block * SHARED;
        }
        for (int runs = 1; runs;)
        {
            take_turns(size * together);
            for (u32 block = runs = 0; block < together; block++) runs |= release(threads + block * size, size);
        }
    }
    return 0;
}
