#include "mma.cuh"

KERNELS(fp16_fp32, Fp16, Fp32Sums)
KERNELS(fp16_fp16, Fp16, Fp16Sums)
KERNELS(int8_int32, Int8, Int32Sums)
