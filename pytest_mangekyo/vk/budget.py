"""How much of a heap may still be taken."""

import contextlib
from pathlib import Path

from .api import call, vk
from .physical import PhysicalDevice

#: A container's limit and its use, under cgroup versions 2 and 1.
_CGROUP_FILES = (("memory.max", "memory.current"), ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes"))
_CGROUP = Path("/sys/fs/cgroup")


def free_bytes(physical: PhysicalDevice, heap: int, held: int) -> int:
    """`held` is what our own buffers take there, for a driver that keeps no account."""
    described = physical.memory.memoryHeaps[heap]
    free = described.size - held
    if "VK_EXT_memory_budget" in physical.extensions:
        account = vk.VkPhysicalDeviceMemoryBudgetPropertiesEXT()
        properties = vk.VkPhysicalDeviceMemoryProperties2(pNext=account)
        call("vkGetPhysicalDeviceMemoryProperties2", physical.handle, properties)
        free = min(free, account.heapBudget[heap] - account.heapUsage[heap])
    if physical.info.kind != "discrete" or not described.flags & vk.VK_MEMORY_HEAP_DEVICE_LOCAL_BIT:
        # Drivers offer system memory that other programs are using. Half is left for those, and for the test itself.
        free = min(free, available_system_bytes() // 2)
    return max(0, free)


def available_system_bytes() -> int:
    import psutil

    available = psutil.virtual_memory().available
    for limit, used in _CGROUP_FILES:
        with contextlib.suppress(OSError, ValueError):
            available = min(available, int((_CGROUP / limit).read_text()) - int((_CGROUP / used).read_text()))
    return max(0, available)
