"""shared_memory: the rate at which workgroups read their own shared memory."""

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Job, Score, near

from .. import SHADERS
from ..sizing import frame_size

SHADER = SHADERS / "memory/shared_memory.spv"
GROUP, TILE, LOADS, SPAN, ADVANCE = 256, 1024, 16, 256, 40
VALUES = np.random.default_rng(5).integers(0, 1 << 32, (TILE, 4), np.uint32)


def sums_of_a_group(turns: int) -> np.ndarray:
    """From how often each offset from a thread's own element is read."""
    starts = np.arange(turns) * ADVANCE % SPAN
    reads = np.bincount(np.add.outer(starts, 32 * np.arange(LOADS)).ravel(), minlength=TILE - GROUP + 1)
    windows = np.lib.stride_tricks.sliding_window_view(VALUES.sum(axis=1, dtype=np.uint32), GROUP)
    return reads.astype(np.uint32) @ windows


@pytest.mark.workload(
    "shared_memory_v1",
    quick=dict(turns=33, most_groups=4),
    formal=dict(turns=257, most_groups=32768),
    allowed=dict(turns=range(1, 60_001), most_groups=range(1, 65536)),
)
def test_shared_memory(gpu: Gpu, score: Score, turns: int, most_groups: int) -> None:
    def job_of(groups: int) -> Job:
        sums = gpu.buffer(groups * GROUP, np.uint32)
        return gpu.job(SHADER, threads=groups * GROUP, values=VALUES, sums=sums, turns=turns, advance=ADVANCE)

    groups = frame_size(gpu, job_of, 1, most_groups)
    timed = score(job_of(groups), bytes=1e9, scale=groups * GROUP * turns * LOADS * 16 / 1e9)
    assert timed.sums == near(np.tile(sums_of_a_group(turns) * np.uint32(timed.frames), groups), ulp=0)
