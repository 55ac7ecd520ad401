"""Cuts a pass into as many dispatches as the device's grid and binding limits call for."""

import functools
import itertools
import math
import operator
from collections.abc import Iterator
from dataclasses import replace

from ..errors import ShaderError, Unsupported
from ..info import DeviceInfo
from ..shader.blocks import Block
from ..shader.indexing import Indexing
from ..shader.rebase import Triple, rebased
from ..shader.reflect import Interface
from ..shader.spirv import Module
from ..shader.wgsl import rewriting as wgsl
from ..shader.wgsl.syntax import WgslModule, parsed
from ..units import size_text
from .arguments import Arguments
from .grids import command_place
from .packing import open_array
from .plan import Dispatch, Program
from .resources import BufferSlice

#: Each piece is a pipeline of its own.
MOST_PIECES = 256


def dispatches(
    name: str,
    module: Module | WgslModule,
    program: Program,
    interface: Interface,
    arguments: Arguments,
    all_groups: Triple | BufferSlice,
    device: DeviceInfo,
) -> Iterator[Dispatch]:
    group_size = interface.group_size
    sizes = {
        block: max(item.size for item in arguments.bound[block])
        for block in arguments.slots
        if block.kind in ("storage", "uniform")
    }
    oversized = [block for block, size in sizes.items() if size > device.limits.storage_bytes]
    whole = functools.partial(
        Dispatch, name, program=program, bindings=arguments.bindings, push=arguments.push, links=arguments.links
    )
    # WGSL checks its own bounds, and has no way to bind a buffer a window at a time.
    indexing = _indexing(module) if isinstance(module, Module) else None
    per_thread = {block: stride for block in sizes if indexing and (stride := _per_thread_stride(block, indexing))}
    if isinstance(all_groups, BufferSlice):
        per_thread = {}
    elif indexing and not indexing.has_branches:
        lengths = {block: sizes[block] // stride for block, stride in per_thread.items()}
        _check_lengths(lengths, all_groups[0] * group_size[0])

    for block in oversized:
        # Views of one buffer share a window.
        views = [other for other in oversized if arguments.slots[other] == arguments.slots[block]]
        if block not in per_thread or len({per_thread.get(view) for view in views}) > 1:
            cure = "; a larger buffer must be indexed by the x of the global thread id alone" * bool(indexing)
            cure += ", in elements of one size" * (len(views) > 1)
            raise Unsupported(
                f"{block.names[0]} has {size_text(sizes[block])}, beyond the maxStorageBufferRange of {device.id} "
                f"({size_text(device.limits.storage_bytes)}){cure}"
            )
    if isinstance(all_groups, BufferSlice):
        yield whole(groups=(1, 1, 1), divisible=False, indirect=command_place(all_groups, 3, "gpu.groups()")[0])
        return
    x, y, z = all_groups
    divisible = not interface.reads_group_count
    if not oversized and all(map(operator.le, all_groups, device.limits.groups)):
        yield whole(groups=all_groups, divisible=divisible)
        return
    windowed = {block: per_thread[block] for block in oversized}
    widest = _widest_piece(x, [stride * group_size[0] for stride in windowed.values()], device)
    steps = (widest, *device.limits.groups[1:])
    starts = [range(0, count, step) for count, step in zip(all_groups, steps, strict=True)]
    if math.prod(map(len, starts)) > MOST_PIECES:
        raise ShaderError(
            f"{all_groups} groups would take more than {MOST_PIECES} dispatches, which is pytest-mangekyo's limit, "
            f"within the maxComputeWorkGroupCount {device.limits.groups} and maxStorageBufferRange of {device.id}"
        )

    for i, j, k in itertools.product(*starts):
        groups = (min(steps[0], x - i), min(steps[1], y - j), min(steps[2], z - k))
        bindings = {(one.set, one.number, one.element): one for one in arguments.bindings}
        for block, stride in windowed.items():
            key, group_bytes = (*arguments.slots[block], 0), stride * group_size[0]
            # Threads past the buffer's end must skip it, so any window serves them.
            offset = i * group_bytes if i * group_bytes < sizes[block] else 0
            size = min(groups[0] * group_bytes, sizes[block] - offset)
            bindings[key] = replace(bindings[key], offset=arguments.bound[block][0].offset + offset, size=size)
        if isinstance(module, WgslModule):
            piece = wgsl_piece(program, (i, j, k), all_groups)
        else:
            code = rebased(
                module,
                first_group=(i, j, k),
                groups=groups,
                all_groups=all_groups,
                group_size=group_size,
                windowed={block.variable: sizes[block] // stride for block, stride in windowed.items()},
            )
            piece = replace(program, code=code, unsplit=program.code)
        yield whole(program=piece, bindings=tuple(bindings.values()), groups=groups, divisible=divisible)


def wgsl_piece(program: Program, first_group: Triple, all_groups: Triple) -> Program:
    module = wgsl.rebased(parsed(program.code.decode()), program.entry, wgsl.vector(first_group), all_groups)
    return replace(program, code=module.source.encode(), unsplit=program.unsplit or program.code)


_indexing = functools.lru_cache(64)(Indexing)


@functools.lru_cache(256)
def _per_thread_stride(block: Block, indexing: Indexing) -> int | None:
    is_one_array = block.count is None and len(block.members) == 1 and all(field.is_open for field in block.fields)
    if not is_one_array or not indexing.is_per_thread(block.variable):
        return None
    start, stride = open_array(block.fields)
    return stride if start == 0 else None


def _check_lengths(lengths: dict[Block, int], threads: int) -> None:
    for block, length in lengths.items():
        if length < threads:
            raise ShaderError(
                f"{block.names[0]}: it has {length} elements, but {threads} threads (whole workgroups) index it "
                "with no bounds check"
            )


def _widest_piece(groups: int, bytes_per_group: list[int], device: DeviceInfo) -> int:
    limits = device.limits
    most = min([limits.groups[0], *(limits.storage_bytes // size for size in bytes_per_group)])
    # Every window must start on the device's offset alignment.
    multiple = (
        limits.storage_alignment // math.gcd(limits.storage_alignment, *bytes_per_group) if bytes_per_group else 1
    )
    most -= most % multiple
    if most == 0:
        raise Unsupported(f"one workgroup's elements exceed the maxStorageBufferRange of {device.id}")
    even_share = math.ceil(groups / math.ceil(groups / most))
    return even_share + -even_share % multiple
