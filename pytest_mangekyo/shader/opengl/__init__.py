"""GLSL that was written for OpenGL. It becomes Vulkan's SPIR-V like any other source, so it runs on every API."""
