"""One thread's block of memory, what the bandwidth kernels do to it, and the proof that they did."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...units import size_text
from . import block
from .errors import WrongOutput
from .threads import WORD, ThreadTask

#: A larger set is gone round in chunks, so that a sample can end on time.
_CHUNK_BYTES = 2 << 20
#: What is done between two looks at the clock: 20 us of it or more.
_STEP_BYTES, _CACHED_STEP_BYTES, _CACHED_BYTES = 2 << 20, 16 << 20, 512 << 10
_TRIPWIRE_STRIDE_WORDS = 67
#: Checked at once, so that numpy's temporaries stay in a cache, and threads seldom meet at the GIL.
_PIECE_WORDS = 1 << 17
_GUARD_WORDS = 512
_ODD = 0x9E3779B97F4A7C15
_NOISE = np.random.default_rng(9).integers(0, WORD, _PIECE_WORDS, np.uint64)


@dataclass(frozen=True)
class Walk:
    """How a kernel goes round a data set."""

    kernel: str
    size: int

    @property
    def entry(self) -> str:
        """The function that does it. The far ones prefetch."""
        return f"{self.kernel}_far" if self.kernel in ("read", "write") and self.size > _CHUNK_BYTES else self.kernel

    @property
    def copies(self) -> bool:
        return self.kernel.startswith("copy")

    @property
    def span(self) -> int:
        """A copy goes from the set's first half to its second."""
        return self.size // 2 if self.copies else self.size

    @property
    def chunk(self) -> int:
        return self.span if self.span <= _CHUNK_BYTES else math.gcd(self.span, _CHUNK_BYTES)

    @property
    def passes(self) -> int:
        """Chunks in a step."""
        return (_CACHED_STEP_BYTES if self.size <= _CACHED_BYTES else _STEP_BYTES) // self.chunk

    @property
    def step_bytes(self) -> int:
        return self.passes * self.chunk * (2 if self.copies else 1)

    @property
    def value(self) -> int:
        """What a write stores. Never zero by choice: some cores skip such stores."""
        return 0 if self.kernel == "zero" else _ODD


def _pieces(first: int, end: int) -> Iterator[slice]:
    edges = [first, *range(first - first % _PIECE_WORDS + _PIECE_WORDS, end, _PIECE_WORDS), end]
    return map(slice, edges, edges[1:])


def _pattern(piece: slice, out: np.ndarray | None = None) -> np.ndarray:
    number, within = divmod(piece.start, _PIECE_WORDS)
    return np.add(_NOISE[within : within + piece.stop - piece.start], np.uint64(number * _ODD % WORD), out=out)


class DataBlock:
    """Between runs it holds a pattern in which no two words are alike. Make it on the thread that will use it."""

    def __init__(self, nbytes: int) -> None:
        self.words = block.words(nbytes + 8 * _GUARD_WORDS)
        for piece in _pieces(0, len(self.words)):
            _pattern(piece, self.words[piece])

    def task(self, walk: Walk) -> ThreadTask:
        base = self.words.ctypes.data
        return ThreadTask(base, base + walk.size - walk.span, walk.chunk, walk.span, walk.passes, walk.value)

    def prove(self, walk: Walk, task: ThreadTask) -> None:
        """Holds every step of the task against numpy, and puts the pattern back."""
        passes = task.steps * walk.passes
        reached = min(walk.span, passes * walk.chunk) // 8
        if walk.kernel == "read":
            fault, expected = None, self._sum_read(walk, passes, reached)
        else:
            fault, expected = self._undo_stores(walk, reached), self._sum_of_tripwires(walk, passes)
        if task.sum != expected % WORD:
            fault = fault or f"the sum over {passes:,} passes is {task.sum:#x}, not {expected % WORD:#x}"
        if fault:
            raise WrongOutput(f"{walk.kernel} on {size_text(walk.size)}: {fault}")

    def _sum_read(self, walk: Walk, passes: int, reached: int) -> int:
        sums = self.words[:reached].reshape(-1, walk.chunk // 8).sum(axis=1)
        laps, rest = divmod(passes, walk.span // walk.chunk)
        return laps * int(sums.sum()) + int(sums[:rest].sum())

    def _sum_of_tripwires(self, walk: Walk, passes: int) -> int:
        if not walk.copies:
            return passes * ~walk.value
        chunks, chunk_words = walk.span // walk.chunk, walk.chunk // 8
        period = math.lcm(chunks, chunk_words)
        numbers = np.arange(min(passes, period))
        seen = ~self.words[numbers % chunks * chunk_words + numbers * _TRIPWIRE_STRIDE_WORDS % chunk_words]
        return passes // period * int(seen.sum()) + int(seen[: passes % period].sum())

    def _undo_stores(self, walk: Walk, reached: int) -> str | None:
        first = (walk.size - walk.span) // 8
        for piece in _pieces(first, first + reached):
            expected = self.words[piece.start - first : piece.stop - first] if walk.copies else np.uint64(walk.value)
            if (wrong := self.words[piece] != expected).any():
                return f"word {piece.start + int(wrong.argmax()):,} was not stored"
            _pattern(piece, self.words[piece])
        for piece in _pieces(first + reached, first + reached + _GUARD_WORDS):
            if (self.words[piece] != _pattern(piece)).any():
                return "it stored beyond the end"
        return None
