"""The machine itself: its processors, caches, memory and drive. These cases need no Vulkan."""
