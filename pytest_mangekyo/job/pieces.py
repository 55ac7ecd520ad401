"""Cuts a pass into as many dispatches as the device's grid and binding limits call for."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from ..errors import ShaderError, Unsupported
from ..info import DeviceInfo
from ..shader.indexing import Indexing
from ..shader.rebase import Triple, rebased
from ..shader.reflect import Block, Interface
from ..shader.spirv import Module
from ..units import size_text
from .arguments import Arguments, binding_of
from .packing import open_array
from .plan import Dispatch, Program

#: Each piece is a pipeline of its own.
MOST_PIECES = 256


def dispatches(
    name: str,
    module: Module,
    program: Program,
    interface: Interface,
    arguments: Arguments,
    threads: Triple,
    device: DeviceInfo,
) -> Iterator[Dispatch]:
    group_size = interface.group_size
    x, y, z = (-(-count // size) for count, size in zip(threads, group_size, strict=True))
    all_groups = (x, y, z)
    sizes = {block: buffer._layout.nbytes for block, buffer in arguments.buffers.items()}
    indexing = Indexing(module)
    per_thread = {block: stride for block in sizes if (stride := _per_thread_stride(block, indexing))}
    if not indexing.has_branches:
        _check_lengths({block: sizes[block] // stride for block, stride in per_thread.items()}, x * group_size[0])

    oversized = [block for block, size in sizes.items() if size > device.limits.storage_bytes]
    for block in oversized:
        if block not in per_thread:
            raise Unsupported(
                f"{block.names[0]} has {size_text(sizes[block])}, beyond the maxStorageBufferRange of {device.id} "
                f"({size_text(device.limits.storage_bytes)}); a larger buffer must be indexed by the x of the "
                "global thread id alone"
            )
    windowed = {block: per_thread[block] for block in oversized}
    widest = _widest_piece(x, [stride * group_size[0] for stride in windowed.values()], device)
    steps = (widest, *device.limits.groups[1:])
    starts = [range(0, count, step) for count, step in zip(all_groups, steps, strict=True)]
    if math.prod(map(len, starts)) > MOST_PIECES:
        raise Unsupported(
            f"{all_groups} groups would take more than {MOST_PIECES} dispatches within the "
            f"maxComputeWorkGroupCount {device.limits.groups} and maxStorageBufferRange of {device.id}"
        )

    for i, j, k in itertools.product(*starts):
        groups = (min(steps[0], x - i), min(steps[1], y - j), min(steps[2], z - k))
        bindings = {}
        for block, buffer in arguments.buffers.items():
            offset, size = 0, sizes[block]
            if block in windowed:
                group_bytes = windowed[block] * group_size[0]
                # Threads past the buffer's end must skip it, so any window serves them.
                offset = i * group_bytes if i * group_bytes < size else 0
                size = min(groups[0] * group_bytes, size - offset)
            bindings[block.set, block.binding] = binding_of(block, buffer, offset, size)
        piece = program
        if windowed or groups != all_groups:
            code = rebased(
                module,
                first_group=(i, j, k),
                groups=groups,
                all_groups=all_groups,
                group_size=group_size,
                windowed={block.variable: sizes[block] // stride for block, stride in windowed.items()},
            )
            piece = replace(program, code=code, unsplit=program.code)
        yield Dispatch(name, piece, tuple(bindings.values()), arguments.push, groups, not interface.reads_group_count)


def _per_thread_stride(block: Block, indexing: Indexing) -> int | None:
    is_one_array = len(block.members) == 1 and all(field.is_open for field in block.fields)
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
