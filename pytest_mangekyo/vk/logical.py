"""A logical device with its queue."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from ..errors import GpuError
from .api import call, create, ffi, query, vk
from .physical import PhysicalDevice

_TRANSFERS = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
_MAPPABLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT


class Device:
    """Whatever it makes is destroyed by the ExitStack passed in, and only after success.

    After a failure work may still be running, and waiting for it could hang; the process is killed instead.
    """

    def __init__(self, physical: PhysicalDevice, timeout: float, heartbeat: Callable[[], None]) -> None:
        self.physical = physical
        self.timeout = timeout
        self.heartbeat = heartbeat
        priority = ffi.new("float[]", [1.0])
        queue = vk.VkDeviceQueueCreateInfo(
            queueFamilyIndex=physical.queue_family, queueCount=1, pQueuePriorities=priority
        )
        info = vk.VkDeviceCreateInfo(
            pNext=physical.features,
            queueCreateInfoCount=1,
            pQueueCreateInfos=queue,
            ppEnabledExtensionNames=physical.extensions,
        )
        self.handle = create("vkCreateDevice", "VkDevice", physical.handle, info, None)
        self.queue = create("vkGetDeviceQueue", "VkQueue", self.handle, physical.queue_family, 0)

    def make(self, owner: ExitStack, kind: str, info: Any) -> Any:
        handle = create(f"vkCreate{kind}", f"Vk{kind}", self.handle, info, None)
        owner.callback(call, f"vkDestroy{kind}", self.handle, handle, None)
        return handle

    def buffer(self, owner: ExitStack, size: int, usage: int, choices: tuple[int, ...]) -> tuple[Any, Any]:
        """A buffer and its memory, of the first of `choices` of property flags that is on offer."""
        buffer = self.make(owner, "Buffer", vk.VkBufferCreateInfo(size=size, usage=usage | _TRANSFERS))
        needs = query("vkGetBufferMemoryRequirements", "VkMemoryRequirements", self.handle, buffer)
        offered = self.physical.memory
        # Vulkan lists the plainest, then the fastest, type first, and guarantees local and mappable ones.
        memory_type = next(
            number
            for flags in choices
            for number in range(offered.memoryTypeCount)
            if needs.memoryTypeBits >> number & 1 and offered.memoryTypes[number].propertyFlags & flags == flags
        )
        allocation = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=memory_type)
        memory = create("vkAllocateMemory", "VkDeviceMemory", self.handle, allocation, None)
        owner.callback(call, "vkFreeMemory", self.handle, memory, None)
        call("vkBindBufferMemory", self.handle, buffer, memory, 0)
        return buffer, memory

    def mapped_buffer(self, owner: ExitStack, size: int) -> tuple[Any, Any]:
        """A buffer for transfers, and its address on the host."""
        buffer, memory = self.buffer(owner, size, 0, (_MAPPABLE | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT, _MAPPABLE))
        return buffer, create("vkMapMemory", "void*", self.handle, memory, 0, size, 0)

    def overdue(self, what: str) -> GpuError:
        return GpuError(f"{what} did not finish within {self.timeout:g} s (--gpu-timeout)")

    def close(self) -> None:
        call("vkDestroyDevice", self.handle, None)
