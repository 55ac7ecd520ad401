"""Kernels, assembled by the driver and loaded with their constant memory."""

import functools
from contextlib import ExitStack
from typing import Any, NamedTuple

from ...errors import GpuError
from ...job.plan import Program
from ...shader.cuda.ptx import PIECE, PtxKernel, module_of, with_version
from ..shelf import Shelf
from .driver import DriverRefusal, assemble, call

_MOST_KEPT = 64


class LoadedKernel(NamedTuple):
    module: Any
    whole: Any
    #: None if its grid cannot be split.
    piece: Any
    #: Whether its blocks wait for each other.
    is_cooperative: bool
    ptx: PtxKernel


class CudaModules:
    def __init__(self, cuda: tuple[int, int]) -> None:
        self._shelf = Shelf(_MOST_KEPT)
        #: A PTX that this CUDA surely knows: 13.0 brought 9.0, but not every CUDA brought one.
        self._version = cuda[0] - 4, max(0, cuda[1] - 1)
        self._assembled = functools.lru_cache(_MOST_KEPT)(self._assemble)
        #: Since the last release, for the census.
        self.used: set[bytes] = set()

    def lend(self, owner: ExitStack, name: str, program: Program) -> LoadedKernel:
        """No one else has it until `owner` closes, so that its constant memory stays as it is set."""
        kernel = module_of(program.code).kernel(program.entry)
        self.used.add(program.code)

        def load(holder: ExitStack) -> LoadedKernel:
            module = call("cuModuleLoadData", self._assembled(name, kernel.code + kernel.is_divisible * kernel.piece))
            holder.callback(call, "cuModuleUnload", module)
            whole = call("cuModuleGetFunction", module, kernel.name.encode())
            piece = (
                call("cuModuleGetFunction", module, f"{kernel.name}{PIECE}".encode()) if kernel.is_divisible else None
            )
            return LoadedKernel(module, whole, piece, "%envreg" in kernel.code, kernel)

        # Its variables start every run afresh, as arrays do.
        return load(owner) if kernel.state else self._shelf.lend(owner, program.code, load)

    def _assemble(self, name: str, ptx: str) -> bytes:
        try:
            return assemble(ptx)
        except DriverRefusal as refusal:
            older = with_version(ptx, *self._version)
            if refusal.status == "CUDA_ERROR_UNSUPPORTED_PTX_VERSION" and older != ptx:
                return self._assemble(name, older)
            raise GpuError(f"the driver refuses the PTX of {name}:\n{refusal.log or refusal}") from None
