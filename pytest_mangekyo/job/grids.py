"""How many threads a job has: given as threads, as groups, or by a buffer on the device."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import ShaderError
from .plan import Place, Triple
from .resources import Buffer, BufferPart, BufferSlice, whole

_MOST_THREADS = (1 << 32) - 1024


@dataclass(frozen=True)
class Groups:
    """Made by `gpu.groups`."""

    _counts: Triple | BufferSlice


def groups_of(x: Any, y: int, z: int) -> Groups:
    if not isinstance(x, Buffer | BufferPart):
        return Groups(triple("gpu.groups()", (x, y, z)))
    if (y, z) != (1, 1):
        raise TypeError("gpu.groups() takes up to three numbers, or one buffer that holds three")
    return Groups(whole(x))


def group_counts(threads: int | Sequence[int] | Groups, group_size: Triple) -> Triple | BufferSlice:
    if isinstance(threads, Groups):
        counts = threads._counts
        if isinstance(counts, tuple) and max(map(operator.mul, counts, group_size)) > 1 << 32:
            raise ShaderError(f"{counts} groups of {group_size} have more threads than 32 bits can number")
        return counts
    x, y, z = (-(-count // size) for count, size in zip(triple("threads=", threads), group_size, strict=True))
    return x, y, z


def command_place(part: BufferSlice, words: int, what: str) -> tuple[Place, int]:
    """Of the counts that a device reads from a buffer, with the number of whole commands there."""
    members = [part.dtype[name].base for name in part.dtype.names] if part.dtype.names else [part.dtype]
    if any(dtype not in (np.uint32, np.int32) for dtype in members) or part.nbytes < 4 * words or part._start % 4:
        raise ShaderError(f"{what} takes a buffer of {words} uint32, not {part}")
    offset, size = part._lay_out(None)
    return Place(part._root._id, offset), size // (4 * words)


def triple(what: str, given: Any) -> Triple:
    if type(given) is int and 1 <= given <= _MOST_THREADS:
        return given, 1, 1
    try:
        counts = [operator.index(count) for count in np.atleast_1d(given).tolist()]
    except (TypeError, ValueError):
        counts = []
    if not 1 <= len(counts) <= 3 or not all(1 <= count <= _MOST_THREADS for count in counts):
        raise ShaderError(f"{what} takes one to three whole numbers from 1 to {_MOST_THREADS}, not {given!r}")
    x, y, z = (*counts, 1, 1)[:3]
    return x, y, z
