"""Buffers, each between two guards, since CUDA notices a stray write only when it lands far away."""

import ctypes
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from ...errors import GpuError, Unsupported
from ...info import DeviceInfo
from ...job.plan import TRANSFER_BYTES, BufferSpec, Resource
from ...process.copying import copy_bytes
from ...process.system import available_system_bytes
from ..shelf import Shelf
from ..shortage import out_of_memory
from .driver import DriverRefusal, call, cu
from .stream import Stream

#: The first keeps a buffer as aligned as CUDA's own. The second holds a block's worth of vectors.
_BEFORE, _AFTER = 512, 4096
#: So much between two guards costs less to copy along than a second copy would.
_MOST_BETWEEN = 32 << 10
#: Allocations up to this size are kept, since making and freeing one takes longer than a small job.
_MOST_KEPT_BYTES, _MOST_KEPT = 1 << 20, 16


class _Held(NamedTuple):
    name: str
    address: int
    nbytes: int
    #: What its guards are filled with.
    word: int
    owner: ExitStack


class CudaMemory:
    def __init__(self, info: DeviceInfo, stream: Stream) -> None:
        self._info, self.stream = info, stream
        self.buffers: dict[int, _Held] = {}
        self._shelf = Shelf(_MOST_KEPT)
        self._staging = int(call("cuMemHostAlloc", TRANSFER_BYTES + _BEFORE + _MOST_BETWEEN + _AFTER, 0))
        self._mapped = memoryview((ctypes.c_char * TRANSFER_BYTES).from_address(self._staging)).cast("B")
        #: So much of the staging buffer may still be on its way to the card.
        self._staged = 0
        #: Buffers whose guards are due to be looked at, with the work that could write them.
        self.exposed: dict[int, str] = {}

    def add(self, resource: Resource) -> None:
        if not isinstance(resource, BufferSpec):
            raise Unsupported("CUDA has no images")
        owner, make = ExitStack(), partial(self._allocate, resource)
        is_small = resource.nbytes <= _MOST_KEPT_BYTES
        address, word = self._shelf.lend(owner, (resource.nbytes, resource.on_host), make) if is_small else make(owner)
        self.buffers[resource.id] = _Held(resource.name, address, resource.nbytes, word, owner)

    def clear(self, resource: int) -> None:
        held = self.buffers[resource]
        call("cuMemsetD8Async", held.address, 0, held.nbytes, self.stream.handle)

    def write(self, resource: int, offset: int, data: bytes | memoryview) -> None:
        if self._staged + len(data) > TRANSFER_BYTES:
            self._finish("writing a buffer")
        copy_bytes(self._mapped[self._staged :], data)
        self._copy(self.address(resource) + offset, self._staging + self._staged, len(data))
        self._staged += len(data)

    def read(self, resource: int, offset: int, nbytes: int) -> memoryview:
        self._copy(self._staging, self.address(resource) + offset, nbytes)
        self._finish("reading a buffer")
        return self._mapped[:nbytes]

    def address(self, buffer: int) -> int:
        return self.buffers[buffer].address

    def free(self, resource: int) -> None:
        self.exposed.pop(resource, None)
        self.buffers.pop(resource).owner.close()

    def free_bytes(self, on_host: bool) -> int:
        # Half of the system's memory is left for other programs, and for the test itself.
        of_system = available_system_bytes() // 2
        own: int = call("cuMemGetInfo")[0]
        return of_system if on_host else own if self._info.kind == "discrete" else min(own, of_system)

    def release(self) -> None:
        self._finish("freeing the buffers")
        for resource in list(self.buffers):
            self.free(resource)

    def check_guards(self) -> None:
        while self.exposed and not self.stream.has_failed:
            resource, work = self.exposed.popitem()
            held = self.buffers[resource]
            before, after = self._guards(held)
            sound = held.word.to_bytes(4, "little") * (_AFTER // 4)
            if before != sound[:_BEFORE]:
                raise GpuError(f"{work} wrote before the start of {held.name}")
            if after != sound[held.nbytes % 4 :]:
                raise GpuError(
                    f"{work} wrote past the end of {held.name}, which has {held.nbytes:,} bytes. Threads are rounded "
                    "up to whole blocks, so a kernel must leave out those that are too many"
                )

    def _guards(self, held: _Held) -> tuple[bytes, bytes]:
        """They come through the end of the staging buffer, whose start may be on its way to the parent."""
        room, start, after = self._staging + TRANSFER_BYTES, held.address - _BEFORE, _AFTER - held.nbytes % 4
        if (between := held.nbytes) <= _MOST_BETWEEN:
            self._copy(room, start, _BEFORE + between + after)
        else:
            between = 0
            self._copy(room, start, _BEFORE)
            self._copy(room + _BEFORE, held.address + held.nbytes, after)
        self._finish("reading a buffer's guards")
        return ctypes.string_at(room, _BEFORE), ctypes.string_at(room + _BEFORE + between, after)

    def _allocate(self, resource: BufferSpec, owner: ExitStack) -> tuple[int, int]:
        """Its address, and the word that fills its guards."""
        size = _BEFORE + resource.nbytes + _AFTER
        try:
            if resource.on_host:
                start = int(call("cuMemHostAlloc", size, cu.CU_MEMHOSTALLOC_DEVICEMAP))
            else:
                start = int(call("cuMemAlloc", size))
        except DriverRefusal as refusal:
            if refusal.status != "CUDA_ERROR_OUT_OF_MEMORY":
                raise
            held, largest = sum(one.nbytes for one in self.buffers.values()), self._info.limits.allocation_bytes
            raise out_of_memory(self._info, resource.nbytes, "refused by the driver", held, largest) from None
        owner.callback(call, "cuMemFreeHost" if resource.on_host else "cuMemFree", start)
        owner.callback(self._finish, "freeing a buffer")
        # NaN in any float, so that a stray read shows; and each buffer's own, so that a stray copy does.
        # As a double it is a signalling NaN, since arithmetic would give a quiet one back unchanged.
        word, address = 0xFFF0FC01 + resource.id % 0x3FF, start + _BEFORE
        call("cuMemsetD32Async", start, word, _BEFORE // 4, self.stream.handle)
        call("cuMemsetD32Async", address + resource.nbytes // 4 * 4, word, _AFTER // 4, self.stream.handle)
        return address, word

    def _copy(self, target: int, source: int, nbytes: int) -> None:
        call("cuMemcpyAsync", target, source, nbytes, self.stream.handle)

    def _finish(self, what: str) -> None:
        self.stream.finish(what)
        self._staged = 0
