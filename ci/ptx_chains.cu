// The peer of ci/bench_ptx.py: latencies the textbook way, from straight chains of inline PTX between two clock reads.
#include <cstdio>

#define CHAIN(function, type, kind, text)                                                          \
    template <int links> __global__ void function(type *values, long long *cycles) {               \
        volatile type *own = values + 3 * threadIdx.x;                                             \
        type x = own[0], b = own[1], c = own[2];                                                   \
        _Pragma("unroll 1") for (int pass = 0; pass < 3; pass++) {                                 \
            long long begun = clock64();                                                           \
            _Pragma("unroll") for (int link = 0; link < links; link++)                             \
                asm volatile(text : "+" kind(x) : kind(b), kind(c));                               \
            own[0] = x;                                                                            \
            *cycles = clock64() - begun;                                                           \
        }                                                                                          \
    }

CHAIN(add32, float, "f", "add.rn.f32 %0, %0, %1;")
CHAIN(fma32, float, "f", "fma.rn.f32 %0, %0, %1, %2;")
CHAIN(mad32, int, "r", "mad.lo.s32 %0, %0, %1, %2;")
CHAIN(fma64, double, "d", "fma.rn.f64 %0, %0, %1, %2;")
CHAIN(popc32, int, "r", "popc.b32 %0, %0;")
CHAIN(sine, float, "f", "sin.approx.f32 %0, %0;")
CHAIN(quotient, float, "f", "div.approx.f32 %0, %1, %0;")

template <class T> using Kernel = void (*)(T *, long long *);

template <class T> long long cycles_of(Kernel<T> kernel) {
    T given[3] = {T(1.75), T(1.25), T(0.5)}, *values;
    long long found = 0, *cycles;
    cudaMalloc(&values, sizeof given);
    cudaMalloc(&cycles, sizeof found);
    cudaMemcpy(values, given, sizeof given, cudaMemcpyHostToDevice);
    kernel<<<1, 1>>>(values, cycles);
    cudaMemcpy(&found, cycles, sizeof found, cudaMemcpyDeviceToHost);
    return found;
}

#define SHOW(name, function, type) \
    printf("%s %.2f\n", name, (cycles_of<type>(function<128>) - cycles_of<type>(function<32>)) / 96.0)

int main() {
    SHOW("add.rn.f32", add32, float);
    SHOW("fma.rn.f32", fma32, float);
    SHOW("mad.lo.s32", mad32, int);
    SHOW("fma.rn.f64", fma64, double);
    SHOW("popc.b32", popc32, int);
    SHOW("sin.approx.f32", sine, float);
    SHOW("div.approx.f32", quotient, float);
    return cudaDeviceSynchronize() != cudaSuccess;
}
