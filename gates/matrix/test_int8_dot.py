"""int8_dot: the peak rate of packed dot products of four signed bytes."""

import functools

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Job, Score, near

from .. import SHADERS
from ..sizing import frame_size

SHADER = SHADERS / "matrix/int8_dot.spv"
GROUP, STEPS_A_TURN = 128, 16
CHAINS = (1, 2, 4, 8)
#: Two dot products, each of four multiplications and four additions.
OPERATIONS_A_STEP = 16
STARTS = np.random.default_rng(8).integers(0, 1 << 32, (max(CHAINS) * GROUP, 4), np.uint32)


def signed_bytes(words: np.ndarray) -> np.ndarray:
    return words.astype("<u4").view(np.int8).reshape(-1, 4).astype(np.int32)


@functools.cache
def ends(steps: int) -> np.ndarray:
    """The sum of each chain's two values, by chain and thread."""
    x, y = STARTS[:, 0].copy(), STARTS[:, 1].copy()
    into_x, into_y = signed_bytes(STARTS[:, 2]), signed_bytes(STARTS[:, 3])
    for _ in range(steps):
        x += np.einsum("ij,ij->i", signed_bytes(y), into_x).view(np.uint32)
        y += np.einsum("ij,ij->i", signed_bytes(x), into_y).view(np.uint32)
    return (x + y).reshape(-1, GROUP)


@pytest.mark.workload(
    "int8_dot_v1",
    load="heavy",
    quick=dict(turns=5, chains="2", most_groups=4),
    formal=dict(turns=256, chains="best", most_groups=32768),
    allowed=dict(turns=range(1, 4097), chains=("best", *map(str, CHAINS)), most_groups=range(1, 65536)),
)
def test_int8_dot(gpu: Gpu, score: Score, turns: int, chains: str, most_groups: int) -> None:
    def job_of(count: int, groups: int) -> Job:
        checksum = gpu.buffer(groups * GROUP, np.uint32)
        return gpu.job(SHADER, threads=groups * GROUP, starts=STARTS, checksum=checksum, chains=count, turns=turns)

    def sized(count: int) -> tuple[float, int, int]:
        groups = frame_size(gpu, functools.partial(job_of, count), 1, most_groups)
        return count * groups / job_of(count, groups).time(0).seconds, count, groups

    _, count, groups = max(map(sized, CHAINS if chains == "best" else [int(chains)]))
    operations = groups * GROUP * count * turns * STEPS_A_TURN * OPERATIONS_A_STEP
    timed = score(job_of(count, groups), iops=1e9, scale=operations / 1e9, info={"chains": count})
    expected = ends(turns * STEPS_A_TURN)[:count].sum(axis=0, dtype=np.uint32) * np.uint32(timed.frames)
    assert timed.checksum == near(np.tile(expected, groups), ulp=0)
