"""CUDA, through the driver API of cuda-bindings. It runs kernels and copies, and draws nothing."""
