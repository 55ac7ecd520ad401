"""NVIDIA's instructions, one at a time. These cases need CUDA, and no Vulkan."""
