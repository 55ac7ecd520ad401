"""The Vulkan runtime. It runs only in a child process, and is the only importer of `vulkan`."""
