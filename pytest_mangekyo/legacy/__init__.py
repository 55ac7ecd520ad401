"""All that exists for the sake of gpu_benchmark, the original. Only the entry points name it."""
