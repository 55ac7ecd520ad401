"""Puts each kind of step into the stream, whole or a box of its groups."""

import ctypes
import itertools
import math
import operator
from array import array
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from ...errors import GpuError
from ...job.plan import COPY_BLOCK_BYTES, Copy, Dispatch, Triple, addresses, exchanged
from .driver import call, cu
from .memory import CudaMemory
from .modules import CudaModules, LoadedKernel

#: A function of the driver, and its arguments.
Command = tuple[Any, ...]
#: Of a frame: the loaded kernels, by their code and the contents of their constant memory.
Loaded = dict[tuple[bytes, ...], LoadedKernel]
_POINTER_BYTES, _COUNTED_BYTES = 8, 16


class CudaCopy:
    def __init__(self, memory: CudaMemory, copy: Copy) -> None:
        self._source = memory.address(copy.source) + copy.offsets[0]
        self._target = memory.address(copy.target) + copy.offsets[1]
        self._nbytes = copy.nbytes

    def commands(self, stream: Any, first: Triple, extent: Triple) -> Iterator[Command]:
        offset = first[0] * COPY_BLOCK_BYTES
        size = min(extent[0] * COPY_BLOCK_BYTES, self._nbytes - offset)
        yield "cuMemcpyAsync", self._target + offset, self._source + offset, size, stream


class CudaLaunch:
    def __init__(
        self, owner: ExitStack, memory: CudaMemory, modules: CudaModules, loaded: Loaded, step: Dispatch, most: Triple
    ) -> None:
        assert step.program.launch
        self._step, self._launch, self._most = step, step.program.launch, most
        values = self._values(memory)
        constants = [values[offset : offset + size] for _, offset, size in self._launch.variables]
        if (key := (step.program.code, *constants)) not in loaded:
            loaded[key] = modules.lend(owner, step.name, step.program)
            for (symbol, _, size), content in zip(self._launch.variables, constants, strict=True):
                address = call("cuModuleGetGlobal", loaded[key].module, symbol.encode())[0]
                call("cuMemcpyHtoDAsync", address, content, size, memory.stream.handle)
        self.kernel = loaded[key]
        self._storage = ctypes.create_string_buffer(values)
        self._places = [ctypes.addressof(self._storage) + offset for offset in self._launch.parameters]
        #: What the commands point to.
        self._kept: list[object] = []
        self._fit(self.kernel.whole)

    def commands(self, stream: Any, first: Triple, extent: Triple) -> Iterator[Command]:
        kernel, groups = self.kernel, self._step.groups
        if extent == groups and all(map(operator.le, groups, self._most)):
            yield self._command(stream, kernel.whole, groups, self._places)
            return
        starts = [
            range(start, start + count, most) for start, count, most in zip(first, extent, self._most, strict=True)
        ]
        for corner in itertools.product(*starts):
            counts = tuple(min(each.step, each.stop - at) for at, each in zip(corner, starts, strict=True))
            self._kept.append(box := (ctypes.c_uint32 * 6)(*corner, *groups))
            yield self._command(stream, self._fit(kernel.piece), counts, [*self._places, ctypes.addressof(box)])

    def _command(self, stream: Any, function: Any, counts: tuple[int, ...], places: list[int]) -> Command:
        self._kept.append(pointers := array("Q", places))
        arguments = (
            function,
            *counts,
            *self._launch.block,
            self._launch.shared_bytes,
            stream,
            pointers.buffer_info()[0],
        )
        return (
            ("cuLaunchCooperativeKernel", *arguments)
            if self.kernel.is_cooperative
            else ("cuLaunchKernel", *arguments, 0)
        )

    def _values(self, memory: CudaMemory) -> bytes:
        step, counted = self._step, dict(self._launch.counted)
        values = bytearray(exchanged(step.push, addresses(step.links, memory.address)))
        for one in step.bindings:
            place, numbers = one.number + one.element * _COUNTED_BYTES, [memory.address(one.resource) + one.offset]
            numbers += [one.size // counted[place]] if place in counted else []
            packed = b"".join(number.to_bytes(_POINTER_BYTES, "little") for number in numbers)
            values[place : place + len(packed)] = packed
        return bytes(values)

    def _fit(self, function: Any) -> Any:
        launch, about = self._launch, cu.CUfunction_attribute
        room = about.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        # It is never lowered, since another pass may launch the same function with more.
        if launch.shared_bytes and launch.shared_bytes > call("cuFuncGetAttribute", room, function):
            call("cuFuncSetAttribute", function, room, launch.shared_bytes)
        most = call("cuFuncGetAttribute", about.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function)
        if math.prod(launch.block) > most:
            raise GpuError(
                f"{self._step.name} has so many registers that a block may have {most} threads, and not "
                f"{math.prod(launch.block)}: give it a smaller block=, or __launch_bounds__"
            )
        return function
