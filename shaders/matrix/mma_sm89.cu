#include "mma.cuh"

KERNELS(fp8_fp32, Fp8, Fp32Sums)
