"""Buffers and images by their ids. WebGPU moves whole words, so the ends of other ranges are made up here."""

from typing import Any

from wgpu import BufferUsage

from ...errors import GpuError, Unsupported
from ...job.plan import TRANSFER_BYTES, BufferSpec, ImageSpec, Resource
from ...process.system import available_system_bytes
from ..protocol import FILL_BYTES
from ..shortage import out_of_memory
from .adapters import PADDING
from .device import Device
from .encoding import call
from .images import WebGpuImage
from .native import reporting

_USAGE = BufferUsage.STORAGE | BufferUsage.UNIFORM | BufferUsage.VERTEX | BufferUsage.INDEX | BufferUsage.INDIRECT
#: WebGPU cannot see what other programs hold, so this much of a card is left for them.
_SPARED_SHARE = 0.25


class WebGpuMemory:
    def __init__(self, device: Device) -> None:
        self._device = device
        self.resources: dict[int, Resource] = {}
        self.buffers: dict[int, Any] = {}
        self.images: dict[int, WebGpuImage] = {}
        self._staging = device.buffer(TRANSFER_BYTES + 8, BufferUsage.MAP_READ)
        #: The bytes of the image that is on its way in or out.
        self._passing = bytearray()

    def add(self, resource: Resource) -> None:
        info = self._device.info
        if resource.nbytes > min(info.memory_bytes, info.limits.allocation_bytes):
            raise self._out_of_memory(resource.nbytes, "too large for one allocation")
        try:
            with reporting(f"wgpu cannot make {resource.name}"):
                if isinstance(resource, ImageSpec):
                    self.images[resource.id] = WebGpuImage(self._device, resource)
                else:
                    self.buffers[resource.id] = self._buffer(resource)
        except GpuError as error:
            if "enough memory" in str(error) or "out of memory" in str(error).lower():
                raise self._out_of_memory(resource.nbytes, "refused by the driver") from None
            raise
        self.resources[resource.id] = resource

    def _buffer(self, wanted: BufferSpec) -> Any:
        if wanted.on_host and "mappable-primary-buffers" not in self._device.info.features:
            raise Unsupported("WebGPU lacks buffers in the host's memory that a shader can use")
        usage = _USAGE | BufferUsage.COPY_SRC | BufferUsage.MAP_READ * wanted.on_host
        return self._device.buffer(wanted.nbytes + -wanted.nbytes % 16 + PADDING, usage)

    def clear(self, resource: int) -> None:
        if resource in self.images:
            with reporting("wgpu cannot clear an image"):
                self.images[resource].clear()
            return
        buffer = self.buffers[resource]
        for offset in range(0, buffer.size, FILL_BYTES):
            fill = call("CommandEncoderClearBuffer", buffer, offset, min(FILL_BYTES, buffer.size - offset))
            self._device.execute("clearing a buffer", [fill])

    def write(self, resource: int, offset: int, data: bytes | memoryview) -> None:
        end = offset + len(data)
        with reporting("wgpu refuses an upload"):
            if resource in self.images:
                self._passing[offset:] = data
                if end == self.resources[resource].nbytes:
                    self.images[resource].write(memoryview(bytes(self._passing)))
                    self._passing = bytearray()
            elif data:
                if offset % 4 or end % 4:
                    before, after = self.read(resource, offset & ~3, offset % 4), self.read(resource, end, -end % 4)
                    data = b"".join((before, data, after))
                self._device.handle.queue.write_buffer(self.buffers[resource], offset & ~3, data)
                self._device.execute("an upload", [])

    def read(self, resource: int, offset: int, nbytes: int) -> memoryview:
        if resource in self.images:
            if offset == 0:
                with reporting("wgpu refuses a download"):
                    self._passing = self.images[resource].read()
            return memoryview(self._passing[offset : offset + nbytes])
        if not nbytes:
            return memoryview(b"")
        lead = offset % 4
        size = lead + nbytes + -(lead + nbytes) % 4
        copy = call("CommandEncoderCopyBufferToBuffer", self.buffers[resource], offset - lead, self._staging, 0, size)
        return memoryview(self._device.execute("a download", [copy], (self._staging, size)))[lead : lead + nbytes]

    def address(self, buffer: int) -> int:
        raise Unsupported("WebGPU lacks buffer addresses")

    def free(self, resource: int) -> None:
        del self.resources[resource]
        (self.images.pop(resource).texture if resource in self.images else self.buffers.pop(resource)).destroy()

    def free_all(self) -> None:
        for resource in list(self.resources):
            self.free(resource)
        self._passing = bytearray()

    def free_bytes(self, on_host: bool) -> int:
        info = self._device.info
        # Half of the system's is left for other programs, and for the test itself.
        system = available_system_bytes() // 2
        held = sum(one.nbytes for one in self.resources.values() if not getattr(one, "on_host", False))
        own = max(0, int(info.memory_bytes * (1 - _SPARED_SHARE)) - held)
        return system if on_host else own if info.kind == "discrete" else min(own, system)

    def _out_of_memory(self, size: int, why: str) -> GpuError:
        info, held = self._device.info, sum(one.nbytes for one in self.resources.values())
        return out_of_memory(info, size, why, held, min(info.memory_bytes, info.limits.allocation_bytes))
