"""A CUDA kernel with its arguments, checked and ready for a card."""

import math
import operator
import string
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import ShaderError
from ..info import DeviceInfo
from ..shader.access import Access
from ..shader.cuda.ptx import PtxKernel
from ..shader.cuda.reflect import Reflected
from ..shader.recipe import Compiled
from .arguments import Arguments, bind
from .grids import Groups, group_counts, triple
from .plan import Dispatch, Launch, Program, Triple
from .resources import Buffer, BufferPart
from .stages import ShaderStage, explained
from .support import require

#: By the number of a grid's axes.
_USUAL_BLOCKS = {1: (256, 1, 1), 2: (16, 16, 1), 3: (8, 8, 4)}
NO_IMAGES = "textures, which pytest-mangekyo does not bind on CUDA"


def kernel_dispatch(
    name: str,
    stage: ShaderStage,
    made: Compiled,
    threads: int | Sequence[int] | Groups,
    given: Mapping[str, Any],
    device: DeviceInfo,
) -> tuple[Arguments, Dispatch, dict[Buffer, Access]]:
    found = stage.module
    assert isinstance(found, Reflected)
    with explained(name):
        block = _block(found, made, threads)
    groups, blocks = group_counts(threads, block), found.interface.blocks
    require(name, _lacks(found, made, block, groups, device), device)
    assert isinstance(groups, tuple)
    if nulls := {one.names[0] for one in blocks if one.kind == "storage" and given.get(one.names[0], 0) is None}:
        given = {keyword: value for keyword, value in given.items() if keyword not in nulls}
    with explained(name, blocks, stage.constants):
        for one in blocks:
            if one.is_untyped and not isinstance(given.get(one.names[0]), np.ndarray | Buffer | BufferPart | None):
                raise ShaderError(f"{one.names[0]}: it has no type, so it takes an array or a gpu.buffer")
        arguments = bind(
            [one for one in blocks if one.names[0] not in nulls],
            stage.constants,
            given,
            spare=stage.spare,
        )
    push, values = bytearray(arguments.push.ljust(found.nbytes, b"\0")), dict(stage.program.constants)
    for constant in stage.constants:
        if place := found.constant_places.get(constant.id):
            value = np.frombuffer(values[constant.id], constant.dtype)[0] if constant.id in values else place[1]
            place[0].view(push)[...] = value
    uses = arguments.uses
    written = tuple(buffer._id for buffer, access in uses.items() if Access.WRITE in access)
    launch = Launch(block, made.shared_bytes, found.parameters, found.variables, found.counted, written)
    program = Program(found.code, found.kernel.name, (), language="PTX", launch=launch)
    divisible = found.kernel.is_divisible
    dispatch = Dispatch(name, program, arguments.bindings, bytes(push), groups, divisible, links=arguments.links)
    return arguments, dispatch, uses


def _block(found: Reflected, made: Compiled, threads: int | Sequence[int] | Groups) -> Triple:
    kernel, own = found.kernel, found.interface.group_size
    if not made.shared_bytes and kernel.has_dynamic_shared:
        raise ShaderError("it has extern __shared__ memory: give its size with gpu.shader(..., shared_bytes=)")
    if any(own):
        if made.block not in (None, own):
            raise ShaderError(f"its source fixes its block at {own}, so block= cannot be {made.block}")
        return own
    most = kernel.bound("maxntid")
    if made.block:
        if most and math.prod(made.block) > math.prod(most):
            raise ShaderError(f"its __launch_bounds__ allow {math.prod(most)} threads, and not a block of {made.block}")
        return made.block
    if most and (isinstance(threads, Groups) or np.size(threads) == 1):
        return most
    return _usual_block(kernel, threads)


def _usual_block(kernel: PtxKernel, threads: int | Sequence[int] | Groups) -> Triple:
    """Only for threads that are independent of each other, to which any block is alike."""
    if isinstance(threads, Groups) or kernel.bound("maxntid") or kernel.cooperates:
        why = "gpu.groups() counts blocks" if isinstance(threads, Groups) else "the size of its block matters to it"
        raise ShaderError(f"{why}, so give that with gpu.shader(..., block=)")
    counts = triple("threads=", threads)
    x, y, z = map(min, counts, _USUAL_BLOCKS[3 if counts[2] > 1 else 2 if counts[1] > 1 else 1])
    return x, y, z


def _lacks(found: Reflected, made: Compiled, block: Triple, groups: object, device: DeviceInfo) -> Iterator[str]:
    limits, target = device.limits, found.kernel.target
    number, own = int(target.strip(string.ascii_letters + "_")), int(device._offers.limits["computeCapability"])
    # A target with a letter has instructions that other chips, or other families, lack.
    if number > own or (target.endswith("a") and number != own) or (target.endswith("f") and number // 10 != own // 10):
        yield f"{target} (it is sm_{own})"
    if made.wave_size(found.interface.entry) not in (None, device.subgroup_size):
        yield f"subgroups of {made.wave_size(found.interface.entry)} (it has {device.subgroup_size})"
    if found.uses_images:
        yield NO_IMAGES
    if not isinstance(groups, tuple):
        yield "a grid that is read from a buffer"
    elif not found.kernel.is_divisible and not all(map(operator.le, groups, limits.groups)):
        yield f"a grid of {groups} blocks (it has {limits.groups})"
    if math.prod(block) > limits.group_threads or not all(map(operator.le, block, limits.group_size)):
        yield f"a block of {block} (it has {limits.group_threads} threads, within {limits.group_size})"
    if (shared := found.interface.shared_bytes + made.shared_bytes) > limits.shared_bytes:
        yield f"{shared} bytes of shared memory (it has {limits.shared_bytes})"
