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
        self._staging = int(call("cuMemHostAlloc", TRANSFER_BYTES, 0))
        self._mapped = memoryview((ctypes.c_char * TRANSFER_BYTES).from_address(self._staging)).cast("B")
        #: So much of the staging buffer may still be on its way to the card.
        self._staged = 0
        #: Buffers whose guards are due to be looked at, with the work that could write them.
        self.exposed: dict[int, str] = {}

    def add(self, resource: Resource) -> None:
        if not isinstance(resource, BufferSpec):
            raise Unsupported("CUDA has no images")
        owner, size = ExitStack(), _BEFORE + resource.nbytes + _AFTER
        if size <= _MOST_KEPT_BYTES:
            size = 1 << size.bit_length()
            start = self._shelf.lend(owner, (size, resource.on_host), partial(self._allocate, size, resource))
        else:
            start = self._allocate(size, resource, owner)
        # NaN in any float, so that a stray read shows; and each buffer's own, so that a stray copy does.
        word = 0xFFF8FC01 + resource.id % 0x3FF
        held = self.buffers[resource.id] = _Held(resource.name, start + _BEFORE, resource.nbytes, word, owner)
        call("cuMemsetD32Async", start, word, _BEFORE // 4, self.stream.handle)
        call("cuMemsetD32Async", held.address + held.nbytes // 4 * 4, word, _AFTER // 4, self.stream.handle)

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
            odd = held.nbytes % 4
            found = bytearray(_BEFORE + _AFTER)
            # Not through the staging buffer, whose contents may be on their way to the parent.
            into = ctypes.addressof(ctypes.c_char.from_buffer(found))
            call("cuMemcpyDtoH", into, held.address - _BEFORE, _BEFORE)
            call("cuMemcpyDtoH", into + _BEFORE, held.address + held.nbytes - odd, _AFTER)
            sound = bytearray(held.word.to_bytes(4, "little") * (len(found) // 4))
            sound[_BEFORE : _BEFORE + odd] = found[_BEFORE : _BEFORE + odd]
            if found != sound:
                self.exposed.clear()
                first = next(at for at, (one, other) in enumerate(zip(found, sound, strict=True)) if one != other)
                raise GpuError(
                    f"{work} wrote before the start of {held.name}"
                    if first < _BEFORE
                    else f"{work} wrote past the end of {held.name}, which has {held.nbytes:,} bytes. Threads are "
                    "rounded up to whole blocks, so a kernel must leave out those that are too many"
                )

    def _allocate(self, size: int, resource: BufferSpec, owner: ExitStack) -> int:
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
        return start

    def _copy(self, target: int, source: int, nbytes: int) -> None:
        call("cuMemcpyAsync", target, source, nbytes, self.stream.handle)

    def _finish(self, what: str) -> None:
        self.stream.finish(what)
        self._staged = 0
