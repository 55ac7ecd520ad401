"""The kaleidoscope on two devices: as alternate frames (afr), and as half a frame each (sfr)."""

from pathlib import Path

import numpy as np
import pytest

from pytest_mangekyo import GpuPair, Score

from . import gems
from .checks import FORMAL, QUICK, keep
from .test_gpu_burn import ALLOWED, DRAWS, RULES, check_frame, kaleidoscope, skip_if_too_slow

CASES = dict(load="heavy", quick=dict(steps=16, **QUICK), formal=dict(steps=64, **FORMAL), allowed=ALLOWED, rules=RULES)


def burn_together(pair: GpuPair, score: Score, mode: str, size: tuple[int, int], steps: int) -> np.ndarray:
    skip_if_too_slow(pair, steps)
    job = pair.share(mode, lambda gpu: kaleidoscope(gpu, size, steps, is_drawn=True, first=0, is_still=False))
    timed = score(job, unit="Gpix-step/s", pixel_steps=DRAWS * size[0] * size[1] * steps)
    check_frame(timed.image, gems.shade, steps, timed.frames)
    if mode == "afr":
        check_frame(timed.previous, gems.shade, steps, timed.frames - 1)
    return timed.image


@pytest.mark.workload("gpu_burn_v3_kaleidoscope_afr2_py1", **CASES)
def test_gpu_burn_afr(
    gpu_pair: GpuPair, score: Score, gpu_artifacts: Path, steps: int, width: int, height: int
) -> None:
    keep(gpu_artifacts, "gpu_burn_afr", gpu_pair, burn_together(gpu_pair, score, "afr", (width, height), steps))


@pytest.mark.workload("gpu_burn_v3_kaleidoscope_sfr2_py1", **CASES)
def test_gpu_burn_sfr(
    gpu_pair: GpuPair, score: Score, gpu_artifacts: Path, steps: int, width: int, height: int
) -> None:
    keep(gpu_artifacts, "gpu_burn_sfr", gpu_pair, burn_together(gpu_pair, score, "sfr", (width, height), steps))
