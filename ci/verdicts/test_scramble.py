"""The job that bench_verdicts.py scores. Its time is in proportion to WORK, which it does not declare."""

import functools
import os

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Score, near

TURNS = 4000
WORK = [float(share) for share in os.environ.get("WORK", "1").split()]


@functools.cache
def scrambled(turns: int) -> np.ndarray:
    x = np.arange(251, dtype=np.uint32)
    for _ in range(turns):
        x = x * np.uint32(1664525) + np.uint32(1013904223)
        x ^= x >> 15
    return x


@pytest.mark.parametrize("slot", range(len(WORK)))
def test_scramble(gpu: Gpu, score: Score, slot: int) -> None:
    threads, turns = 1 << (10 if gpu.info.software else 20), round(TURNS * WORK[slot])
    timed = score(gpu.job("scramble.comp", threads=threads, hashes=gpu.buffer(threads, "u4"), turns=turns))
    assert timed.hashes == near(np.resize(scrambled(turns), threads), ulp=0)
