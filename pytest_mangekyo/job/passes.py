"""One shader with its arguments, or one copy, checked and ready for a device."""

import itertools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any

from ..errors import ShaderError, Unsupported, explains_itself
from ..info import QUEUES, DeviceInfo
from ..shader.access import Access
from ..shader.cuda.reflect import Reflected
from ..shader.khronos import Capability
from ..shader.recipe import Compiled
from .arguments import Arguments, bind
from .grids import Groups, group_counts
from .kernels import kernel_dispatch
from .packing import Packing
from .pieces import dispatches
from .plan import Attachment, Copy, Draw, Raster, Step, View
from .resources import Buffer, BufferPart, BufferSlice, DataBuffer, whole
from .stages import explained, loaded
from .support import lacks, program_for, require
from .textures import Texture

__tracebackhide__ = explains_itself

_ids = itertools.count()
_OWN_KEYWORDS = ("threads", "entry", "defines")


@dataclass(frozen=True, eq=False)
class Pass:
    name: str
    shader_hash: str | None
    arguments: Arguments
    steps: tuple[Step, ...]
    #: What it does to each of its buffers and images.
    uses: Mapping[Buffer, Access]
    id: int = field(default_factory=_ids.__next__)
    #: For a draw that clears this image and tests no depth: it clears the depth that other draws into it test.
    clears_depth_of: Texture | None = None
    _with_depth: list["Pass"] = field(default_factory=list, init=False)

    @property
    def current(self) -> "Pass":
        """A draw that tests depth may have been made after it."""
        if not (self.clears_depth_of and self.steps) or not isinstance(draw := self.steps[0], Draw):
            return self
        if not self._with_depth and (depth := self.clears_depth_of._depths.get(draw.size)):
            cleared = replace(draw, depth=Attachment(depth._id, View(depth._settled[1].name), (1.0, 0)))
            uses = {**self.uses, depth: Access.REPLACE}
            self._with_depth.append(replace(self, steps=(cleared,), uses=uses, clears_depth_of=None))
        return self._with_depth[0] if self._with_depth else self

    def with_raster(self, change: Callable[[Raster], Raster]) -> "Pass":
        if not isinstance(draw := self.steps[0], Draw):
            return self
        return replace(self, steps=(replace(draw, raster=change(draw.raster)),), id=next(_ids))

    @cached_property
    def read(self) -> frozenset[Buffer]:
        return frozenset(buffer for buffer, access in self.uses.items() if Access.READ in access)

    @cached_property
    def written(self) -> frozenset[Buffer]:
        return frozenset(buffer for buffer, access in self.uses.items() if Access.WRITE in access)

    def note_run(self) -> None:
        """What it writes now depends on it, and on all that went into what it reads."""
        sources = reduce(operator.or_, (buffer._made_by for buffer in self.read), 1 << self.id)
        for buffer in self.written:
            buffer._made_by = sources if self.uses[buffer] == Access.REPLACE else sources | buffer._made_by


def make_pass(
    name: str,
    code: Compiled | bytes,
    entry: str | None,
    threads: int | Sequence[int] | Groups,
    given: Mapping[str, Any],
    device: DeviceInfo,
) -> Pass:
    with explained(name):
        stage = loaded(code, entry, "compute", given)
    if isinstance(stage.module, Reflected):
        assert isinstance(code, Compiled)
        arguments, dispatch, uses = kernel_dispatch(name, stage, code, threads, given, device)
        return Pass(name, stage.hash, arguments, (dispatch,), uses)
    interface = stage.interface
    groups = group_counts(threads, interface.group_size)
    with explained(name, interface.blocks, stage.constants, _OWN_KEYWORDS):
        arguments = bind(
            interface.blocks,
            stage.constants,
            given,
            spare=stage.spare,
            further_on=interface.access_further_on,
            most_sets=device.limits.descriptor_sets,
        )
        if isinstance(groups, BufferSlice):
            arguments.reached.append((groups, Access.READ))
        stage = stage.fitted_to(arguments)
        assert not isinstance(stage.module, Reflected)
        require(name, lacks(stage, arguments, device), device)
        program = program_for(stage, device)
        if Capability.CooperativeMatrixKHR in interface.capabilities and "computeFullSubgroups" in device.features:
            program = replace(program, full_subgroups=True)
        pieces = tuple(dispatches(name, stage.module, program, interface, arguments, groups, device))
    return Pass(name, stage.hash, arguments, pieces, arguments.uses)


def copy_pass(source: Buffer | BufferPart, target: Buffer | BufferPart, queue: str, device: DeviceInfo) -> Pass:
    if not isinstance(source, Buffer | BufferPart) or not isinstance(target, Buffer | BufferPart) or source is target:
        raise TypeError("copy() takes two different buffers from gpu.buffer()")
    if not (isinstance(source, DataBuffer | BufferSlice) and isinstance(target, DataBuffer | BufferSlice)):
        raise TypeError("copy() takes buffers, not images")
    parts = first, second = whole(source), whole(target)
    if (first.shape, first.dtype) != (second.shape, second.dtype) or first._member or second._member:
        raise ValueError(f"copy() takes buffers of one shape and dtype, not {source} and {target}")
    if not first.nbytes or first.dtype.hasobject:
        raise ValueError(f"copy() takes buffers that hold numbers, not {source}")
    if first._root is second._root and abs(first._start - second._start) < first.nbytes:
        raise ValueError("copy() takes parts of a buffer that do not overlap")
    if queue not in QUEUES:
        raise ValueError(f"queue= is one of {', '.join(QUEUES)}, not {queue!r}")
    if queue not in device.queues:
        raise Unsupported(f"{device.id} has no separate {queue} queue")
    if first._is_plain and second._is_plain:
        packing = first._root._packing or second._root._packing or Packing(first.nbytes)
        for part in parts:
            part._root._keep_to(packing)
    elif any(part._root._packing and not part._root._packing.is_plain for part in parts):
        raise ShaderError("copy() takes parts only of buffers that no shader has padded")
    else:
        for part in parts:
            part._lay_out(None)
    second._root._links |= first._root._links
    offsets = (first._span[0], second._span[0])
    copy = Copy("copy", first._root._id, second._root._id, first._span[1], queue, offsets=offsets)
    arguments = Arguments(reached=[(first, Access.READ), (second, Access.REPLACE if second._is_all else Access.WRITE)])
    arguments.name_output("source", first)
    arguments.name_output("target", second)
    return Pass(copy.name, None, arguments, (copy,), arguments.uses)
