"""One shader with its arguments, or one copy, checked and ready for a device."""

import hashlib
import itertools
import operator
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from ..errors import ShaderError, Unsupported, explains_itself
from ..info import QUEUES, DeviceInfo
from ..shader.access import Access
from ..shader.khronos import Capability
from ..shader.reflect import Block, Constant, Interface, reflect, specialization_constants
from ..shader.spirv import Module
from .arguments import Arguments, bind, describe, specialize
from .packing import Packing
from .pieces import dispatches
from .plan import Copy, Program, Step
from .resources import Buffer, DataBuffer
from .support import check_support

__tracebackhide__ = explains_itself

_MOST_THREADS = (1 << 32) - 1024


@dataclass(frozen=True, eq=False)
class Pass:
    name: str
    shader_hash: str | None
    arguments: Arguments
    steps: tuple[Step, ...]
    #: What it does to each of its buffers and images.
    uses: Mapping[Buffer, Access]
    id: int = field(default_factory=itertools.count().__next__)

    @property
    def read(self) -> set[Buffer]:
        return {buffer for buffer, access in self.uses.items() if Access.READ in access}

    @property
    def written(self) -> set[Buffer]:
        return {buffer for buffer, access in self.uses.items() if Access.WRITE in access}

    def note_run(self) -> None:
        """What it writes now depends on it, and on all that went into what it reads."""
        sources = reduce(operator.or_, (buffer._made_by for buffer in self.read), 1 << self.id)
        for buffer in self.written:
            buffer._made_by = sources if self.uses[buffer] == Access.REPLACE else sources | buffer._made_by


@dataclass(frozen=True)
class ShaderStage:
    """One entry point of a module, with its constants set."""

    module: Module
    constants: tuple[Constant, ...]
    interface: Interface
    program: Program
    hash: str


def loaded(code: bytes, entry: str | None, kind: str, given: Mapping[str, Any]) -> ShaderStage:
    try:
        module = Module(code)
        constants = specialization_constants(module)
        values = specialize(constants, given)
        sizes = {number: int(value) for number, value in values.items() if value.dtype.kind != "f"}
        interface = reflect(module, entry, sizes, kind)
    except (LookupError, ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise ShaderError(f"the SPIR-V is damaged ({error!r}); spirv-val can say where") from None
    if min(interface.group_size) < 1:
        raise ShaderError(f"the workgroup size {interface.group_size} has no threads")
    program = Program(
        module.encode(module.instructions, module.bound),
        interface.entry,
        tuple((number, value.tobytes()) for number, value in values.items()),
    )
    return ShaderStage(module, constants, interface, program, hashlib.sha256(code).hexdigest()[:16])


@contextmanager
def explained(name: str, blocks: Sequence[Block] | None = None, constants: Sequence[Constant] = ()) -> Iterator[None]:
    """Adds the shader's name to an error, and what it declares."""
    try:
        yield
    except ShaderError as error:
        declarations = "" if blocks is None else f"\n{name} declares:\n{describe(blocks, constants)}"
        raise ShaderError(f"{name}: {error}{declarations}") from None


def make_pass(
    name: str,
    code: bytes,
    entry: str | None,
    threads: int | Sequence[int],
    given: Mapping[str, Any],
    device: DeviceInfo,
) -> Pass:
    grid = _grid(threads)
    with explained(name):
        stage = loaded(code, entry, "compute", given)
    interface = stage.interface
    with explained(name, interface.blocks, stage.constants):
        arguments = bind(interface.blocks, stage.constants, given)
        check_support(name, stage.module.version, interface, arguments, device)
        is_cooperative = (
            Capability.CooperativeMatrixKHR in interface.capabilities and "computeFullSubgroups" in device.features
        )
        program = replace(stage.program, full_subgroups=is_cooperative)
        pieces = tuple(dispatches(name, stage.module, program, interface, arguments, grid, device))
    return Pass(name, stage.hash, arguments, pieces, arguments.uses)


def copy_pass(source: Buffer, target: Buffer, queue: str, device: DeviceInfo) -> Pass:
    if not isinstance(source, Buffer) or not isinstance(target, Buffer) or source is target:
        raise TypeError("copy() takes two different buffers from gpu.buffer()")
    if not (isinstance(source, DataBuffer) and isinstance(target, DataBuffer)):
        raise TypeError("copy() takes buffers, not images")
    if (source.shape, source.dtype) != (target.shape, target.dtype):
        raise ValueError(f"copy() takes buffers of one shape and dtype, not {source} and {target}")
    if not source.nbytes or source.dtype.hasobject:
        raise ValueError(f"copy() takes buffers that hold numbers, not {source}")
    if queue not in QUEUES:
        raise ValueError(f"queue= is one of {', '.join(QUEUES)}, not {queue!r}")
    if queue not in device.queues:
        raise Unsupported(f"{device.id} has no separate {queue} queue")
    packing = source._packing or target._packing or Packing(source.nbytes)
    for buffer in (source, target):
        buffer._keep_to(packing)
    copy = Copy("copy", source._id, target._id, packing.nbytes, queue)
    arguments = Arguments(outputs={"source": (source, None), "target": (target, None)})
    return Pass(copy.name, None, arguments, (copy,), {source: Access.READ, target: Access.REPLACE})


def _grid(threads: int | Sequence[int]) -> tuple[int, int, int]:
    try:
        counts = [operator.index(count) for count in np.atleast_1d(threads).tolist()]
    except (TypeError, ValueError):
        counts = []
    if not 1 <= len(counts) <= 3 or not all(1 <= count <= _MOST_THREADS for count in counts):
        raise ShaderError(f"threads= takes one to three whole numbers from 1 to {_MOST_THREADS}, not {threads!r}")
    x, y, z = (*counts, 1, 1)[:3]
    return x, y, z
