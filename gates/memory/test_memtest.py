"""memtest: most of the device's memory, filled with patterns and their inverses and read back, round after round."""

import itertools

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Job, Result, Score, near

from .. import SHADERS
from ..counter import clock
from . import pattern
from .pattern import CHUNK_BYTES, ELEMENT_BYTES, MIB
from .traffic import counters

SHADER = SHADERS / "memory/memtest.spv"
FAULT = np.dtype([(name, np.uint32) for name in ("chunk", "word", "expected", "found")])
PHASES, EACH, MOST_LOGGED, MOST_COUNTED = 3, 16, 16, 1 << 20
#: Each round writes every byte twice and reads it twice.
VISITS = 4
_LARGEST_PART = 1024 * MIB
#: Its memory is the host's, and a round of it all could outlast the timeout.
_MOST_SOFTWARE_MIB = 2048


def parts(gpu: Gpu, mib: int) -> list[int]:
    """Sizes in bytes. The first is small enough for the host to read as well."""
    most = min(_LARGEST_PART, gpu.info.limits.storage_bytes, gpu.info.limits.allocation_bytes) // MIB * MIB
    whole, rest = divmod((mib - 1) * MIB, most)
    return [MIB, *[most] * whole, *[rest] * bool(rest)]


def report(timed: Result, rounds: int) -> str:
    """Addresses count from the start of the tested memory, as Vulkan does not show physical ones."""
    count, bits = map(int, timed.totals)
    lines = [
        f"{'at least ' * (count >= MOST_COUNTED)}{count:,} wrong word{'s' * (count != 1)} "
        f"in {rounds:,} round{'s' * (rounds != 1)}, in bits {_bits(bits)}"
    ]
    for chunk, word, expected, found in timed.faults[:count].tolist():
        address = chunk * CHUNK_BYTES + 4 * word
        lines.append(f"at {address:#012x}: {found:#010x} for {expected:#010x}, bits {_bits(found ^ expected)}")
    return "\n".join(lines)


def _bits(mask: int) -> str:
    return ", ".join(str(bit) for bit in range(32) if mask >> bit & 1)


class Cells:
    """The memory under test. A round has three phases: fill it, check and invert it, and check the inverse."""

    def __init__(self, gpu: Gpu, percent: int, max_mib: int) -> None:
        mib = gpu.free_bytes() * percent // 100 // MIB
        mib = min(mib, max_mib or (_MOST_SOFTWARE_MIB if gpu.info.software else mib))
        if not mib:
            pytest.skip(f"{percent}% of the free memory of {gpu.info.id} is under 1 MiB")
        # An odd count, so that missing elements cannot add up to a multiple of 2**32.
        self.mib = mib - (1 - mib % 2)
        sizes = parts(gpu, self.mib)
        buffers = [gpu.buffer((size // ELEMENT_BYTES, 4), np.uint32, scratch=n > 0) for n, size in enumerate(sizes)]
        (rounds, tick), sound = clock(gpu), counters(gpu)
        totals, faults = gpu.buffer(2, np.uint32), gpu.buffer(MOST_LOGGED, FAULT)
        self._first = buffers[0]
        # Each phase covers all buffers before the next begins, so no cache stands in and two that alias are caught.
        self._phases = [
            [
                gpu.job(
                    SHADER,
                    threads=(CHUNK_BYTES // ELEMENT_BYTES // EACH, cells.nbytes // CHUNK_BYTES),
                    phase=phase,
                    cells=cells,
                    first_chunk=start // CHUNK_BYTES,
                    rounds=rounds,
                    sound=sound,
                    totals=totals,
                    faults=faults,
                )
                for cells, start in zip(buffers, itertools.accumulate(sizes, initial=0), strict=False)
            ]
            for phase in range(PHASES)
        ]
        self._phases[0].insert(0, tick)

    def phase(self, number: int) -> Job:
        first, *others = self._phases[number]
        return first.then(*others)

    @property
    def round(self) -> Job:
        return self.phase(0).then(*map(self.phase, range(1, PHASES)))

    def check(self, result: Result, rounds: int) -> None:
        assert not result.totals.any(), report(result, rounds)
        checked = 2 * self.mib * MIB // ELEMENT_BYTES * rounds
        assert pattern.total(result.sound) == checked % (1 << 32), "not all of the memory was checked"
        seed = int(pattern.mixed(np.array([rounds]))[0])
        assert result[self._first].ravel() == near(~pattern.words(seed, MIB), ulp=0)


@pytest.mark.workload(
    "memtest_v1",
    load="heavy",
    quick=dict(percent=90, max_mib=3),
    formal=dict(percent=90, max_mib=0),
    allowed=dict(percent=range(1, 99), max_mib=range(1 << 24)),
)
def test_memtest(gpu: Gpu, score: Score, percent: int, max_mib: int) -> None:
    cells = Cells(gpu, percent, max_mib)
    moved = VISITS * cells.mib * MIB
    timed = score(cells.round, bytes=1e9, scale=moved / 1e9, info={"tested": f"{cells.mib:,} MiB"})
    cells.check(timed, timed.frames)
