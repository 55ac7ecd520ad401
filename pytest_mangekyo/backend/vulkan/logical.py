"""A logical device with its queues."""

from contextlib import ExitStack
from functools import partial
from typing import Any

from ...errors import GpuError
from ..shelf import Shelf
from ..watchdog import Watchdog
from .api import call, create, ffi, lib, query, vk
from .labels import Labels
from .physical import PhysicalDevice

_TRANSFERS = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
ADDRESSED = lib.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
_MAPPABLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_LOCAL = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
#: Memory up to this size is used again, since a driver takes longer to allocate it than a small job takes to run.
_SHELVED_BYTES = 1 << 20
#: The property flags that memory must have and must lack, in order of preference.
PLACES = {
    "device": ((_LOCAL, 0), (0, 0)),
    "host": ((_MAPPABLE, _LOCAL), (_MAPPABLE, 0)),
    "staging": ((_MAPPABLE | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 0), (_MAPPABLE, 0)),
}


class LogicalDevice:
    """Whatever it makes is destroyed by the ExitStack passed in, and only after success.

    After a failure work may still be running, and waiting for it could hang; the process is killed instead.
    """

    def __init__(self, physical: PhysicalDevice, watchdog: Watchdog, debugged: Any = None) -> None:
        """`debugged` is the instance, if a frame debugger is loaded into it."""
        self.physical = physical
        self.watchdog = watchdog
        #: For command buffers and descriptor sets.
        self.shelf = Shelf(32)
        self._memory_shelf = Shelf(16)
        self._families = ffi.new("uint32_t[]", list(physical.queue_families.values()))
        priority = ffi.new("float[]", [1.0])
        families = physical.queue_families
        queues = [
            vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, queueCount=1, pQueuePriorities=priority)
            for family in families.values()
        ]
        info = vk.VkDeviceCreateInfo(
            pNext=physical.features,
            pQueueCreateInfos=queues,
            ppEnabledExtensionNames=physical.extensions,
        )
        self.handle = create("vkCreateDevice", "VkDevice", physical.handle, info, None)
        self.labels = Labels(self.handle, debugged)
        self.queues = {
            name: create("vkGetDeviceQueue", "VkQueue", self.handle, family, 0) for name, family in families.items()
        }

    def make(self, owner: ExitStack, kind: str, info: Any) -> Any:
        handle = create(f"vkCreate{kind}", f"Vk{kind}", self.handle, info, None)
        owner.callback(call, f"vkDestroy{kind}", self.handle, handle, None)
        return handle

    def buffer(self, owner: ExitStack, size: int, usage: int, place: str) -> tuple[Any, Any]:
        """A buffer and its memory, in a place that PLACES names."""
        info = ffi.new("VkBufferCreateInfo*", [vk.VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO])
        info.size, info.usage = size, usage | _TRANSFERS
        if len(self._families) > 1:
            # The host waits between one queue's work and another's, so no ownership needs handing over.
            info.sharingMode = vk.VK_SHARING_MODE_CONCURRENT
            info.queueFamilyIndexCount, info.pQueueFamilyIndices = len(self._families), self._families
        buffer = self.make(owner, "Buffer", info)
        needs = query("vkGetBufferMemoryRequirements", "VkMemoryRequirements", self.handle, buffer)
        memory = self.allocate(owner, needs, place, bool(usage & ADDRESSED))
        call("vkBindBufferMemory", self.handle, buffer, memory, 0)
        return buffer, memory

    def allocate(self, owner: ExitStack, needs: Any, place: str, is_addressed: bool = False) -> Any:
        memory_type = self.memory_type(place, needs.memoryTypeBits)
        # Staging memory stays mapped.
        if needs.size > _SHELVED_BYTES or place == "staging":
            return self._allocate(needs.size, memory_type, is_addressed, owner)
        kind = (max(4096, 1 << (needs.size - 1).bit_length()), memory_type, is_addressed)
        return self._memory_shelf.lend(owner, kind, partial(self._allocate, *kind))

    def _allocate(self, size: int, memory_type: int, is_addressed: bool, owner: ExitStack) -> Any:
        flags = vk.VkMemoryAllocateFlagsInfo(flags=lib.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT) if is_addressed else None
        allocation = vk.VkMemoryAllocateInfo(pNext=flags, allocationSize=size, memoryTypeIndex=memory_type)
        memory = create("vkAllocateMemory", "VkDeviceMemory", self.handle, allocation, None)
        owner.callback(call, "vkFreeMemory", self.handle, memory, None)
        return memory

    def memory_type(self, place: str, allowed: int = -1) -> int:
        offered = self.physical.memory
        # Vulkan lists the plainest, then the fastest, type first. An image need not be allowed a local one.
        fitting = (
            number
            for wanted, unwanted in PLACES[place]
            for number in range(offered.memoryTypeCount)
            if allowed >> number & 1 and offered.memoryTypes[number].propertyFlags & (wanted | unwanted) == wanted
        )
        if (found := next(fitting, None)) is None:
            raise GpuError(f"the driver offers no type of memory that can serve as {place} memory")
        return found

    def address(self, buffer: Any) -> int:
        name = "vkGetBufferDeviceAddress" + "KHR" * ("VK_KHR_buffer_device_address" in self.physical.extensions)
        function = ffi.cast("PFN_vkGetBufferDeviceAddress", lib.vkGetDeviceProcAddr(self.handle, name.encode()))
        info = vk.VkBufferDeviceAddressInfo(buffer=buffer)
        return int(function(self.handle, ffi.addressof(info)))

    def mapped_buffer(self, owner: ExitStack, size: int) -> tuple[Any, Any]:
        """A buffer for transfers, and its address on the host."""
        buffer, memory = self.buffer(owner, size, 0, "staging")
        return buffer, create("vkMapMemory", "void*", self.handle, memory, 0, size, 0)

    def close(self) -> None:
        self.shelf.clear()
        self._memory_shelf.clear()
        call("vkDestroyDevice", self.handle, None)
