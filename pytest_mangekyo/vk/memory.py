"""Device-local buffers, filled and read through a staging buffer."""

from contextlib import ExitStack
from functools import partial
from typing import Any

from ..errors import GpuError
from ..job.plan import TRANSFER_BYTES
from ..units import size_text
from .api import CallFailed, call, create, ffi, lib, query, vk
from .logical import BEFORE_HOST_READ, Device

_TRANSFERS = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
_SHADERS = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
_LOCAL = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
_MAPPABLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_NO_MEMORY = (vk.VK_ERROR_OUT_OF_DEVICE_MEMORY, vk.VK_ERROR_OUT_OF_HOST_MEMORY)
#: Short enough for a display watchdog on the slowest memory.
_FILL_BYTES = 256 << 20


class Memory:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._buffers: dict[int, tuple[Any, int, ExitStack]] = {}
        self._owner = ExitStack()
        choices = (_MAPPABLE | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT, _MAPPABLE)
        self._staging, memory = self._allocate(self._owner, TRANSFER_BYTES, _TRANSFERS, choices)
        address = create("vkMapMemory", "void*", device.handle, memory, 0, TRANSFER_BYTES, 0)
        self._mapped = ffi.buffer(address, TRANSFER_BYTES)

    def __len__(self) -> int:
        return len(self._buffers)

    def handle(self, buffer: int) -> Any:
        return self._buffers[buffer][0]

    def allocate(self, buffer: int, nbytes: int) -> None:
        owner = ExitStack()
        # vkCmdFillBuffer works in whole words.
        size = nbytes + -nbytes % 4
        handle, _ = self._allocate(owner, size, _TRANSFERS | _SHADERS, (_LOCAL,))
        self._buffers[buffer] = (handle, size, owner)

    def clear(self, buffer: int) -> None:
        handle, size, _ = self._buffers[buffer]

        def fill(offset: int, commands: Any) -> None:
            lib.vkCmdFillBuffer(commands, handle, offset, min(_FILL_BYTES, size - offset), 0)

        for offset in range(0, size, _FILL_BYTES):
            self._device.do("clearing a buffer", partial(fill, offset))

    def write(self, buffer: int, offset: int, data: bytes) -> None:
        self._mapped[: len(data)] = data
        region = vk.VkBufferCopy(dstOffset=offset, size=len(data))
        self._device.do(
            "an upload",
            lambda commands: call("vkCmdCopyBuffer", commands, self._staging, self.handle(buffer), 1, region),
        )

    def read(self, buffer: int, offset: int, nbytes: int) -> bytes:
        region = vk.VkBufferCopy(srcOffset=offset, size=nbytes)

        def record(commands: Any) -> None:
            call("vkCmdCopyBuffer", commands, self.handle(buffer), self._staging, 1, region)
            BEFORE_HOST_READ.record(commands)

        self._device.do("a download", record)
        return bytes(self._mapped[:nbytes])

    def free(self, buffer: int) -> None:
        self._buffers.pop(buffer)[2].close()

    def free_all(self) -> None:
        for buffer in list(self._buffers):
            self.free(buffer)

    def close(self) -> None:
        self.free_all()
        self._owner.close()

    def _allocate(self, owner: ExitStack, size: int, usage: int, choices: tuple[int, ...]) -> tuple[Any, Any]:
        device, info = self._device, self._device.physical.info
        # Asking for more than these is invalid, so a driver need not fail gracefully.
        if size > min(info.memory_bytes, info.limits.allocation_bytes):
            raise self._out_of_memory(size, "too large for one allocation")
        try:
            buffer = device.make(owner, "Buffer", vk.VkBufferCreateInfo(size=size, usage=usage))
            needs = query("vkGetBufferMemoryRequirements", "VkMemoryRequirements", device.handle, buffer)
            types = device.physical.memory.memoryTypes
            # Vulkan lists the plainest, then the fastest, type first, and guarantees the last of the choices.
            memory_type = next(
                number
                for flags in choices
                for number in range(device.physical.memory.memoryTypeCount)
                if needs.memoryTypeBits >> number & 1 and types[number].propertyFlags & flags == flags
            )
            allocation = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=memory_type)
            memory = create("vkAllocateMemory", "VkDeviceMemory", device.handle, allocation, None)
        except CallFailed as error:
            if error.result in _NO_MEMORY:
                raise self._out_of_memory(size, "refused by the driver") from None
            raise
        owner.callback(call, "vkFreeMemory", device.handle, memory, None)
        call("vkBindBufferMemory", device.handle, buffer, memory, 0)
        return buffer, memory

    def _out_of_memory(self, size: int, why: str) -> GpuError:
        info = self._device.physical.info
        held = sum(size for _, size, _ in self._buffers.values())
        return GpuError(
            f"out of memory: a buffer of {size_text(size)} is {why}. The device has {size_text(info.memory_bytes)}, "
            f"of which this test holds {size_text(held)}, and one allocation may have "
            f"{size_text(min(info.memory_bytes, info.limits.allocation_bytes))}."
        )
