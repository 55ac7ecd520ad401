"""A cycle of pointers through every line of a data set, and the proof that a kernel followed it."""

import numpy as np

from ...units import size_text
from .errors import WrongOutput
from .threads import WORD, ThreadTask

#: A prime, so that no step ends where it began.
LOADS = 4099
_LINE_BYTES = 64
_PIECE_LINES = 1 << 14


def _rule(lines: int) -> tuple[int, int]:
    """Line i points to line (a i + c) mod `lines`. By Hull and Dobell's theorem that is one cycle through all."""
    odd_part = lines // (lines & -lines)
    return (1 + 4 * odd_part * 0x2545F491) % lines, 1


def chain(words: np.ndarray, size: int) -> ThreadTask:
    """Lays the cycle over the first `size` bytes. Its strides are as good as random, and it needs no shuffle."""
    lines, base = size // _LINE_BYTES, words.ctypes.data
    factor, offset = _rule(lines)
    heads = words[: size // 8 : _LINE_BYTES // 8]
    ahead = (np.arange(_PIECE_LINES) * factor % lines).astype(np.uint64)
    for first in range(0, lines, _PIECE_LINES):
        following = ahead[: lines - first] + np.uint64((first * factor + offset) % lines)
        # Where nothing is to be taken off, the difference wraps round and is the larger.
        following = np.minimum(following, following - np.uint64(lines))
        heads[first : first + _PIECE_LINES] = following * np.uint64(_LINE_BYTES) + np.uint64(base)
    return ThreadTask(base, LOADS)


def prove(size: int, task: ThreadTask) -> None:
    """By arithmetic alone, without a look at the pointers."""
    lines = size // _LINE_BYTES
    factor, offset = _rule(lines)
    step_factor, step_offset = pow(factor, LOADS, lines), 0
    for _ in range(LOADS):
        step_offset = (step_offset * factor + offset) % lines
    line = total = 0
    for _ in range(task.steps):
        line = (line * step_factor + step_offset) % lines
        total += line * _LINE_BYTES
    if task.sum != total % WORD:
        raise WrongOutput(f"latency on {size_text(size)}: {task.steps * LOADS:,} loads did not end where they should")
