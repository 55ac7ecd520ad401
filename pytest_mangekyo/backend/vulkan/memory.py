"""Buffers, filled and read through a staging buffer."""

from contextlib import ExitStack
from functools import partial
from typing import Any

from ...errors import GpuError
from ...job.plan import TRANSFER_BYTES, BufferSpec, ImageSpec, Resource
from ...units import size_text
from .api import CallFailed, call, ffi, lib, vk
from .budget import free_bytes
from .commands import BEFORE_HOST_READ, execute
from .images import DeviceImage
from .logical import LogicalDevice

_SHADERS = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
_DRAWS = vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | vk.VK_BUFFER_USAGE_INDEX_BUFFER_BIT
_NO_MEMORY = (vk.VK_ERROR_OUT_OF_DEVICE_MEMORY, vk.VK_ERROR_OUT_OF_HOST_MEMORY)
#: Short enough for a display watchdog on the slowest memory.
_FILL_BYTES = 256 << 20


class VulkanMemory:
    def __init__(self, device: LogicalDevice) -> None:
        self._device = device
        self._buffers: dict[int, tuple[Any, int, ExitStack]] = {}
        self._heaps: dict[int, int] = {}
        self._images: dict[int, DeviceImage] = {}
        self._owner = ExitStack()
        self._largest = min(device.physical.info.memory_bytes, device.physical.info.limits.allocation_bytes)
        self._staging, address = device.mapped_buffer(self._owner, TRANSFER_BYTES)
        self._mapped = ffi.buffer(address, TRANSFER_BYTES)

    def __len__(self) -> int:
        return len(self._buffers)

    def handle(self, buffer: int) -> Any:
        return self._buffers[buffer][0]

    def add(self, resource: Resource) -> None:
        match resource:
            case BufferSpec():
                self._allocate(resource.id, resource.nbytes, resource.on_host)
                self._device.labels.name("VkBuffer", self.handle(resource.id), resource.name)
            case ImageSpec():
                # This buffer serves only to read the image out.
                self._allocate(resource.id, resource.nbytes, False)
                image = DeviceImage(self._device, self._buffers[resource.id][2], *resource.size, resource.dtype)
                self._images[resource.id] = image
                self._device.labels.name("VkImage", image.handle, resource.name)

    def _allocate(self, buffer: int, nbytes: int, on_host: bool) -> None:
        owner = ExitStack()
        # vkCmdFillBuffer works in whole words.
        size = nbytes + -nbytes % 4
        # Asking for more is invalid, so a driver need not fail gracefully.
        if size > self._largest:
            raise self._out_of_memory(size, "too large for one allocation")
        try:
            handle, _ = self._device.buffer(owner, size, _SHADERS | _DRAWS, "host" if on_host else "device")
        except CallFailed as error:
            if error.result in _NO_MEMORY:
                raise self._out_of_memory(size, "refused by the driver") from None
            raise
        self._buffers[buffer] = (handle, size, owner)
        self._heaps[buffer] = self._heap(on_host)

    def is_image(self, buffer: int) -> bool:
        return buffer in self._images

    def image(self, buffer: int) -> DeviceImage:
        return self._images[buffer]

    def free_bytes(self, on_host: bool) -> int:
        heap = self._heap(on_host)
        held = sum(size for buffer, (_, size, _) in self._buffers.items() if self._heaps[buffer] == heap)
        return free_bytes(self._device.physical, heap, held)

    def clear(self, buffer: int) -> None:
        if buffer in self._images:
            self._images[buffer].clear()
            return
        handle, size, _ = self._buffers[buffer]

        def fill(offset: int, commands: Any) -> None:
            lib.vkCmdFillBuffer(commands, handle, offset, min(_FILL_BYTES, size - offset), 0)

        for offset in range(0, size, _FILL_BYTES):
            execute(self._device, "clearing a buffer", partial(fill, offset))

    def write(self, buffer: int, offset: int, data: bytes) -> None:
        self._mapped[: len(data)] = data
        region = vk.VkBufferCopy(dstOffset=offset, size=len(data))
        execute(
            self._device,
            "an upload",
            lambda commands: call("vkCmdCopyBuffer", commands, self._staging, self.handle(buffer), 1, region),
        )

    def read(self, buffer: int, offset: int, nbytes: int) -> bytes:
        if buffer in self._images and offset == 0:
            self._images[buffer].copy_to(self.handle(buffer))
        region = vk.VkBufferCopy(srcOffset=offset, size=nbytes)

        def record(commands: Any) -> None:
            call("vkCmdCopyBuffer", commands, self.handle(buffer), self._staging, 1, region)
            BEFORE_HOST_READ.record(commands)

        execute(self._device, "a download", record)
        return bytes(self._mapped[:nbytes])

    def free(self, buffer: int) -> None:
        self._buffers.pop(buffer)[2].close()
        del self._heaps[buffer]
        self._images.pop(buffer, None)

    def free_all(self) -> None:
        for buffer in list(self._buffers):
            self.free(buffer)

    def close(self) -> None:
        self.free_all()
        self._owner.close()

    def _heap(self, on_host: bool) -> int:
        memory_type = self._device.memory_type("host" if on_host else "device")
        return int(self._device.physical.memory.memoryTypes[memory_type].heapIndex)

    def _out_of_memory(self, size: int, why: str) -> GpuError:
        info = self._device.physical.info
        held = sum(size for _, size, _ in self._buffers.values())
        return GpuError(
            f"out of memory: a buffer of {size_text(size)} is {why}. The device has {size_text(info.memory_bytes)}, "
            f"of which this test holds {size_text(held)}, and one allocation may have "
            f"{size_text(self._largest)}."
        )
