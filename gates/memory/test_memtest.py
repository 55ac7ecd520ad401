"""memtest: most of the device's memory, filled with patterns and their inverses and read back, round after round."""

import itertools

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Result, Score, near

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


def report(timed: Result) -> str:
    """Addresses count from the start of the tested memory, as Vulkan does not show physical ones."""
    count, bits = map(int, timed.totals)
    lines = [
        f"{'at least ' * (count >= MOST_COUNTED)}{count:,} wrong word{'s' * (count != 1)} "
        f"in {timed.frames:,} rounds, in bits {_bits(bits)}"
    ]
    for chunk, word, expected, found in timed.faults[:count].tolist():
        address = chunk * CHUNK_BYTES + 4 * word
        lines.append(f"at {address:#012x}: {found:#010x} for {expected:#010x}, bits {_bits(found ^ expected)}")
    return "\n".join(lines)


def _bits(mask: int) -> str:
    return ", ".join(str(bit) for bit in range(32) if mask >> bit & 1)


@pytest.mark.workload(
    "memtest_v1",
    load="heavy",
    quick=dict(percent=90, max_mib=3),
    formal=dict(percent=90, max_mib=0),
    allowed=dict(percent=range(1, 99), max_mib=range(1 << 24)),
)
def test_memtest(gpu: Gpu, score: Score, percent: int, max_mib: int) -> None:
    mib = gpu.free_bytes() * percent // 100 // MIB
    mib = min(mib, max_mib or (_MOST_SOFTWARE_MIB if gpu.info.software else mib))
    if not mib:
        pytest.skip(f"{percent}% of the free memory of {gpu.info.id} is under 1 MiB")
    # An odd count, so that missing elements cannot add up to a multiple of 2**32.
    mib -= 1 - mib % 2
    sizes = parts(gpu, mib)
    buffers = [gpu.buffer((size // ELEMENT_BYTES, 4), np.uint32, scratch=n > 0) for n, size in enumerate(sizes)]
    (rounds, tick), sound = clock(gpu), counters(gpu)
    totals, faults = gpu.buffer(2, np.uint32), gpu.buffer(MOST_LOGGED, FAULT)
    # Each phase covers all buffers before the next begins, so no cache stands in and two that alias are caught.
    passes = [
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
        for phase in range(PHASES)
        for cells, start in zip(buffers, itertools.accumulate(sizes, initial=0), strict=False)
    ]
    timed = score(tick.then(*passes), bytes=1e9, scale=VISITS * mib * MIB / 1e9, info={"tested": f"{mib:,} MiB"})

    assert not timed.totals.any(), report(timed)
    checked = 2 * mib * MIB // ELEMENT_BYTES * timed.frames
    assert pattern.total(timed.sound) == checked % (1 << 32), "not all of the memory was checked"
    seed = int(pattern.mixed(np.array([timed.frames]))[0])
    assert timed[buffers[0]].ravel() == near(~pattern.words(seed, MIB), ulp=0)
