"""The ways in which work is damaged, to see whether a test notices."""

import math
from dataclasses import replace

import numpy as np

from ..errors import MangekyoError
from ..job.pieces import wgsl_piece
from ..job.plan import Copy, Dispatch, Step
from ..shader.cuda.ptx import with_grid
from ..shader.rebase import rebased
from ..shader.spirv import Module
from .values import leaves

#: Of a triangle and of a line.
_WHOLE_PRIMITIVES = 6
#: A comparison may be of a sample, so it takes more wrong values than its share of outliers to be sure.
_OVER_OUTLIERS = 4


def shortened(step: Step, share: float) -> Step:
    """Without about this share of its groups, vertices or bytes, at their end. A step that has but one stays whole."""

    def kept(count: int, unit: int = 1) -> int:
        return min(count, max(unit, math.floor(count * (1 - share)) // unit * unit))

    if isinstance(step, Copy):
        return replace(step, nbytes=kept(step.nbytes, 4))
    if step.indirect:
        return step
    if isinstance(step, Dispatch):
        longest = int(np.argmax(step.groups))
        x, y, z = (kept(count) if axis == longest else count for axis, count in enumerate(step.groups))
        return _with_groups(step, (x, y, z))
    if step.instances > 1:
        return replace(step, instances=kept(step.instances))
    return replace(step, vertices=kept(step.vertices, _WHOLE_PRIMITIVES))


def _with_groups(step: Dispatch, groups: tuple[int, int, int]) -> Dispatch:
    if step.program.language == "PTX":
        return replace(
            step, groups=groups, program=replace(step.program, code=with_grid(step.program.code, step.groups))
        )
    if step.divisible:
        return replace(step, groups=groups)
    # A shader that saw fewer groups would share all of the work out among them.
    if step.program.language == "WGSL":
        return replace(step, groups=groups, program=wgsl_piece(step.program, (0, 0, 0), step.groups))
    sizes = dict(first_group=(0, 0, 0), groups=groups, all_groups=step.groups, group_size=(1, 1, 1))
    try:
        code = rebased(Module(step.program.code), windowed={}, **sizes)
    except MangekyoError:
        return step
    return replace(step, groups=groups, program=replace(step.program, code=code))


def places_to_change(array: np.ndarray, start: np.ndarray | None, outliers: float) -> np.ndarray:
    """Flat indices: one, or more than `outliers` allows. Values that differ from `start` come first."""
    was_written = (array != (np.zeros((), array.dtype) if start is None else start)).ravel()
    count = min(array.size, math.floor(_OVER_OUTLIERS * outliers * array.size) + 1)
    among = np.flatnonzero(was_written) if was_written.sum() >= count else array.size
    return np.sort(np.random.default_rng(0).choice(among, count, replace=False))


def change(array: np.ndarray, places: np.ndarray) -> None:
    """Puts those values off by about as much as the largest is large, and leaves them finite."""
    array = np.atleast_1d(array)
    at = np.unravel_index(places, array.shape)
    for leaf in leaves(array):
        if leaf.dtype.kind == "f":
            values = np.nan_to_num(leaf[at], posinf=0, neginf=0)
            largest = np.abs(leaf[np.isfinite(leaf)]).max(initial=0) or 1
            leaf[at] = values - np.copysign(largest, values)
        elif leaf.dtype.kind == "b":
            leaf[at] = ~leaf[at]
        else:
            # Far from the value, whether it is taken for one number or for packed bytes.
            leaf[at] ^= np.frombuffer(b"\x55" * leaf.itemsize, leaf.dtype)[0]
