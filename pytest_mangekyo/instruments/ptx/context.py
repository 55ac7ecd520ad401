"""Runs the timer's kernels on a card. It runs only in the child."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...backend.cuda.driver import DriverRefusal, assemble, call, cu, enter
from .assembly import Rejected

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class ChainLaunch:
    kernel: str
    threads: int
    passes: int
    trips: int


class CudaContext:
    """Everything on it ends with the process."""

    def __init__(self, ordinal: int, slot_bytes: int, clock_bytes: int) -> None:
        self._ordinal = ordinal
        enter(ordinal)
        self._memory = [call("cuMemAlloc", size) for size in (slot_bytes, clock_bytes)]

    def assemble(self, ptx: str) -> bytes:
        """Any thread may call it."""
        enter(self._ordinal)
        try:
            return assemble(ptx)
        except DriverRefusal as refusal:
            raise Rejected.of(refusal.log) if refusal.log else refusal from None

    @contextmanager
    def loaded(self, cubin: bytes) -> Iterator[Any]:
        module = call("cuModuleLoadData", cubin)
        try:
            yield module
        finally:
            cu.cuModuleUnload(module)

    def run(self, module: Any, launch: ChainLaunch, slots: "NDArray[Any]", clocks: "NDArray[Any]") -> None:
        """As one block. Both arrays are sent, and then overwritten with what the kernel left."""
        pairs = list(zip(self._memory, (slots, clocks), strict=True))
        for memory, array in pairs:
            call("cuMemcpyHtoD", memory, array.ctypes.data, array.nbytes)
        function = call("cuModuleGetFunction", module, launch.kernel.encode())
        values = (*map(int, self._memory), launch.passes, launch.trips)
        types = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint32, ctypes.c_uint32)
        call("cuLaunchKernel", function, 1, 1, 1, launch.threads, 1, 1, 0, 0, (values, types), 0)
        call("cuCtxSynchronize")
        for memory, array in pairs:
            call("cuMemcpyDtoH", array.ctypes.data, memory, array.nbytes)
