"""Buffers and images, filled and read through a staging buffer."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from ...errors import GpuError
from ...job.plan import TRANSFER_BYTES, BufferSpec, ImageSpec, Resource
from ...process.copying import copy_bytes
from ..protocol import FILL_BYTES
from ..shortage import out_of_memory
from .api import CallFailed, call, ffi, lib, vk
from .budget import free_bytes
from .commands import BEFORE_HOST_READ, FULL_BARRIER, execute
from .images import DeviceImage
from .logical import ADDRESSED, LogicalDevice

_SHADERS = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
_DRAWS = vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | vk.VK_BUFFER_USAGE_INDEX_BUFFER_BIT
_TEXELS = vk.VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | vk.VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT
_USAGE = _SHADERS | _DRAWS | _TEXELS | vk.VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT
_NO_MEMORY = (vk.VK_ERROR_OUT_OF_DEVICE_MEMORY, vk.VK_ERROR_OUT_OF_HOST_MEMORY)


class VulkanMemory:
    def __init__(self, device: LogicalDevice) -> None:
        self._device = device
        #: The handle is None for an image, until it needs a buffer to pass through.
        self._buffers: dict[int, tuple[Any, int, ExitStack]] = {}
        self._heaps: dict[int, int] = {}
        self._images: dict[int, DeviceImage] = {}
        self._image_bytes: dict[int, int] = {}
        self._owner = ExitStack()
        self._largest = min(device.physical.info.memory_bytes, device.physical.info.limits.allocation_bytes)
        self._staging, address = device.mapped_buffer(self._owner, TRANSFER_BYTES)
        self._mapped = memoryview(ffi.buffer(address, TRANSFER_BYTES))

    def __len__(self) -> int:
        return len(self._buffers)

    def handle(self, buffer: int) -> Any:
        handle, size, owner = self._buffers[buffer]
        if handle is None:
            with self._allocating(size):
                handle, _ = self._device.buffer(owner, size, 0, "device")
            self._buffers[buffer] = (handle, size, owner)
        return handle

    def address(self, buffer: int) -> int:
        return self._device.address(self.handle(buffer))

    def add(self, resource: Resource) -> None:
        device, owner, handle = self._device, ExitStack(), None
        # vkCmdFillBuffer works in whole words.
        size = resource.nbytes + -resource.nbytes % 4
        on_host = isinstance(resource, BufferSpec) and resource.on_host
        with self._allocating(size):
            if isinstance(resource, ImageSpec):
                image = DeviceImage(device, owner, resource.geometry, resource.format, resource.is_storage)
                self._images[resource.id] = image
                self._image_bytes[resource.id] = resource.nbytes
                device.labels.name("VkImage", image.handle, resource.name)
            else:
                usage = _USAGE | ADDRESSED * resource.is_addressed
                handle, _ = device.buffer(owner, size, usage, "host" if on_host else "device")
                device.labels.name("VkBuffer", handle, resource.name)
        self._buffers[resource.id] = (handle, size, owner)
        self._heaps[resource.id] = self._heap(on_host)

    @contextmanager
    def _allocating(self, size: int) -> Iterator[None]:
        # Asking for more is invalid, so a driver need not fail gracefully.
        if size > self._largest:
            raise self._out_of_memory(size, "too large for one allocation")
        try:
            yield
        except CallFailed as error:
            if error.result in _NO_MEMORY:
                raise self._out_of_memory(size, "refused by the driver") from None
            raise

    def is_image(self, buffer: int) -> bool:
        return buffer in self._images

    def image(self, buffer: int) -> DeviceImage:
        return self._images[buffer]

    def free_bytes(self, on_host: bool) -> int:
        heap = self._heap(on_host)
        held = sum(size for buffer, (_, size, _) in self._buffers.items() if self._heaps[buffer] == heap)
        return free_bytes(self._device.physical, heap, held)

    def clear(self, buffer: int) -> None:
        image = self._images.get(buffer)
        if image and not image.format.is_compressed:
            image.clear()
            return
        handle, size = self.handle(buffer), self._buffers[buffer][1]

        def fill(offset: int, commands: Any) -> None:
            lib.vkCmdFillBuffer(commands, handle, offset, min(FILL_BYTES, size - offset), 0)

        for offset in range(0, size, FILL_BYTES):
            execute(self._device, "clearing a buffer", partial(fill, offset))
        if image:
            execute(self._device, "clearing an image", lambda commands: image.record_fill(commands, handle))

    def write(self, resource: int, offset: int, data: bytes | memoryview) -> None:
        copy_bytes(self._mapped, data)
        image, handle = self._images.get(resource), self._way_through(resource)
        region = ffi.new("VkBufferCopy*", (0, offset, len(data)))

        def record(commands: Any) -> None:
            if handle != self._staging:
                call("vkCmdCopyBuffer", commands, self._staging, handle, 1, region)
            if image and offset + len(data) == self._image_bytes[resource]:
                FULL_BARRIER.record(commands)
                image.record_fill(commands, handle)

        execute(self._device, "an upload", record)

    def read(self, resource: int, offset: int, nbytes: int) -> memoryview:
        image, handle = self._images.get(resource), self._way_through(resource)
        region = ffi.new("VkBufferCopy*", (offset, 0, nbytes))

        def record(commands: Any) -> None:
            if image and offset == 0:
                image.record_copy_out(commands, handle)
                FULL_BARRIER.record(commands)
            if handle != self._staging:
                call("vkCmdCopyBuffer", commands, handle, self._staging, 1, region)
            BEFORE_HOST_READ.record(commands)

        execute(self._device, "a download", record)
        return self._mapped[:nbytes]

    def _way_through(self, resource: int) -> Any:
        """An image that fits the staging buffer needs no other."""
        return self._staging if self._image_bytes.get(resource, math.inf) <= TRANSFER_BYTES else self.handle(resource)

    def free(self, buffer: int) -> None:
        self._buffers.pop(buffer)[2].close()
        del self._heaps[buffer]
        self._images.pop(buffer, None)
        self._image_bytes.pop(buffer, None)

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
        held = sum(size for _, size, _ in self._buffers.values())
        return out_of_memory(self._device.physical.info, size, why, held, self._largest)
