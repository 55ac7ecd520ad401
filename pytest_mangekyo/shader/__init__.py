"""Source to cached SPIR-V to a reflected interface. Knows no Vulkan calls."""
