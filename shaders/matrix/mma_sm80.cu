#include "mma_sm75.cu"

KERNELS(bf16_fp32, Bf16, Fp32Sums)
