"""How much of a heap may still be taken."""

from ...process.system import available_system_bytes
from .api import call, vk
from .physical import PhysicalDevice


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
