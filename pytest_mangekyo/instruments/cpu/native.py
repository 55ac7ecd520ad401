"""Turns LLVM IR into machine code in this process."""

import ctypes
import hashlib
import sys
from typing import Any

import llvmlite.binding as llvm

from . import source
from .target import Target

_IMPORTS = ("clock_gettime", "pread", "pwrite", "QueryPerformanceCounter", "QueryPerformanceFrequency")
# ctypes lets go of the GIL for the length of such a call.
_DRIVE = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_uint64] * 8, use_errno=True)


def _optimised(text: str, target: Target) -> tuple[Any, Any]:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.initialize_native_asmparser()
    machine = llvm.Target.from_triple(target.triple).create_target_machine(target.cpu, target.feature_text, jit=True)
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    module.verify()
    # The loops keep the shape that they were written in.
    tuning = llvm.create_pipeline_tuning_options(speed_level=1)
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_interleaving = False
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    return module, machine


def assembly(target: Target, *parts: str) -> str:
    """For any target, whether or not this machine could run it."""
    module, machine = _optimised(source.program(target, *parts), target)
    return machine.emit_assembly(module)


class NativeProgram:
    def __init__(self, target: Target, *parts: str) -> None:
        text = source.program(target, *parts)
        self.target = target
        self.digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        system = ctypes.CDLL("kernel32" if sys.platform == "win32" else None)
        for name in _IMPORTS:
            if function := getattr(system, name, None):
                llvm.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)
        self._engine = llvm.create_mcjit_compiler(*_optimised(text, target))
        self._engine.finalize_object()
        self.drive = _DRIVE(self.address("drive"))

    def address(self, kernel: str) -> int:
        if not (address := self._engine.get_function_address(kernel)):
            raise KeyError(kernel)
        return address
