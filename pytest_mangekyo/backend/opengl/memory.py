"""Buffers and textures. A buffer is filled and read through a staging buffer, so the driver never moves it."""

import ctypes as c
from contextlib import ExitStack
from dataclasses import dataclass

from ...errors import GpuError
from ...info import DeviceInfo
from ...job.plan import TRANSFER_BYTES, BufferSpec, ImageSpec, Resource
from ...process.system import available_system_bytes
from ..protocol import FILL_BYTES
from ..shortage import out_of_memory
from ..watchdog import Watchdog
from .api import OutOfMemory, gl, made, raise_errors
from .description import limit
from .images import OpenGlTexture
from .khronos import GL
from .submission import Fence

_MAPPED = GL.MAP_READ_BIT | GL.MAP_WRITE_BIT | GL.MAP_PERSISTENT_BIT | GL.MAP_COHERENT_BIT


@dataclass(frozen=True)
class _Held:
    resource: Resource
    owner: ExitStack
    buffer: int = 0
    texture: OpenGlTexture | None = None

    @property
    def on_host(self) -> bool:
        return isinstance(self.resource, BufferSpec) and self.resource.on_host


class OpenGlMemory:
    def __init__(self, info: DeviceInfo, watchdog: Watchdog, tells_free_bytes: bool) -> None:
        self._info, self._watchdog, self._tells_free_bytes = info, watchdog, tells_free_bytes
        self._held: dict[int, _Held] = {}
        self._owner = ExitStack()
        self._staging = _buffer(self._owner, TRANSFER_BYTES, on_host=True)
        address = gl.MapNamedBufferRange(self._staging, 0, TRANSFER_BYTES, _MAPPED)
        raise_errors()
        self._mapped = memoryview((c.c_char * TRANSFER_BYTES).from_address(address)).cast("B")
        #: The bytes of the image that is being written or read.
        self._passing = bytearray()

    def __len__(self) -> int:
        return len(self._held)

    def buffer(self, resource: int) -> int:
        return self._held[resource].buffer

    def nbytes(self, resource: int) -> int:
        return self._held[resource].resource.nbytes

    def texture(self, resource: int) -> OpenGlTexture:
        texture = self._held[resource].texture
        assert texture
        return texture

    def address(self, buffer: int) -> int:
        raise GpuError("OpenGL's buffers have no addresses")

    def add(self, resource: Resource) -> None:
        owner, info = ExitStack(), self._info
        largest = min(info.memory_bytes or info.limits.allocation_bytes, info.limits.allocation_bytes)
        held = sum(each.resource.nbytes for each in self._held.values())
        if resource.nbytes > largest:
            raise out_of_memory(info, resource.nbytes, "too large for one allocation", held, largest)
        if isinstance(resource, ImageSpec):
            new = _Held(resource, owner, texture=OpenGlTexture(owner, resource.geometry, resource.format))
        else:
            new = _Held(resource, owner, _buffer(owner, _in_words(resource.nbytes), resource.on_host))
        try:
            raise_errors()
        except OutOfMemory:
            raise out_of_memory(info, resource.nbytes, "refused by the driver", held, largest) from None
        self._held[resource.id] = new

    def clear(self, resource: int) -> None:
        held = self._held[resource]
        gl.MemoryBarrier(GL.ALL_BARRIER_BITS)
        if held.texture:
            held.texture.clear()
            self._finish("clearing an image")
            return
        size = _in_words(held.resource.nbytes)
        for offset in range(0, size, FILL_BYTES):
            part = (offset, min(FILL_BYTES, size - offset))
            gl.ClearNamedBufferSubData(held.buffer, GL.R32UI, *part, GL.RED_INTEGER, GL.UNSIGNED_INT, None)
            self._finish("clearing a buffer")

    def write(self, resource: int, offset: int, data: bytes | memoryview) -> None:
        held = self._held[resource]
        gl.MemoryBarrier(GL.ALL_BARRIER_BITS)
        if held.texture:
            self._passing = self._passing if offset else bytearray()
            self._passing += data
            if len(self._passing) == held.resource.nbytes:
                held.texture.fill(self._passing)
        else:
            self._mapped[: len(data)] = data
            gl.CopyNamedBufferSubData(self._staging, held.buffer, 0, offset, len(data))
        self._finish("an upload")

    def read(self, resource: int, offset: int, nbytes: int) -> memoryview:
        held = self._held[resource]
        gl.MemoryBarrier(GL.ALL_BARRIER_BITS)
        if held.texture:
            self._passing = self._passing if offset else held.texture.contents()
            return memoryview(self._passing)[offset : offset + nbytes]
        gl.CopyNamedBufferSubData(held.buffer, self._staging, offset, 0, nbytes)
        self._finish("a download")
        return self._mapped[:nbytes]

    def free(self, resource: int) -> None:
        self._held.pop(resource).owner.close()

    def free_bytes(self, on_host: bool) -> int:
        held = sum(each.resource.nbytes for each in self._held.values() if not each.on_host)
        free = [] if on_host or not self._info.memory_bytes else [self._info.memory_bytes - held]
        if on_host or self._info.kind != "discrete" or not free:
            # Half is left for other programs, and for the test itself.
            free.append(available_system_bytes() // 2)
        elif self._tells_free_bytes:
            free.append(limit(GL.GPU_MEMORY_INFO_CURRENT_AVAILABLE_VIDMEM_NVX) << 10)
        return max(0, min(free))

    def free_all(self) -> None:
        for resource in list(self._held):
            self.free(resource)
        self._passing = bytearray()

    def close(self) -> None:
        self.free_all()
        self._owner.close()

    def _finish(self, what: str) -> None:
        Fence().wait(self._watchdog, what)


def _in_words(nbytes: int) -> int:
    return nbytes + -nbytes % 4


def _buffer(owner: ExitStack, nbytes: int, on_host: bool) -> int:
    buffer = made(owner, gl.CreateBuffers, gl.DeleteBuffers)
    gl.NamedBufferStorage(buffer, nbytes, None, (_MAPPED | GL.CLIENT_STORAGE_BIT) * on_host)
    return buffer
