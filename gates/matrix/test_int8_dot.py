"""int8_dot: the peak rate of packed dot products of four signed bytes."""

import functools

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Job, Result, Score, near

from .. import SHADERS
from ..sizing import frame_size
from ..tuning import score_best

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
    def job_of(chains: int, groups: int) -> Job:
        checksum = np.zeros(groups * GROUP, np.uint32)
        return gpu.job(SHADER, threads=checksum.size, starts=STARTS, checksum=checksum, chains=chains, turns=turns)

    @functools.cache
    def groups(chains: int) -> int:
        return frame_size(gpu, functools.partial(job_of, chains), 1, most_groups)

    def check(timed: Result, chains: int) -> None:
        expected = ends(turns * STEPS_A_TURN)[:chains].sum(axis=0, dtype=np.uint32) * np.uint32(timed.frames)
        assert timed.checksum == near(np.tile(expected, groups(chains)), ulp=0)

    def scale(chains: int) -> float:
        return groups(chains) * GROUP * chains * turns * STEPS_A_TURN * OPERATIONS_A_STEP / 1e9

    points = [dict(chains=count) for count in (CHAINS if chains == "best" else [int(chains)])]
    score_best(score, lambda chains: job_of(chains, groups(chains)), points, check, scale, iops=1e9)
