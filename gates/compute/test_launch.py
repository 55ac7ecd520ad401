"""launch: what a dispatch costs that does next to nothing."""

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Score, near

from .. import SHADERS

SHADER = SHADERS / "compute/count.spv"
#: Dispatches in a row with a barrier between each, or one from its submission until the host has seen it end.
KINDS = ("dispatch", "round_trip")


@pytest.mark.workload(
    "launch_v2",
    load="light",
    quick=[dict(launch=kind) for kind in KINDS],
    formal=[dict(launch=kind) for kind in KINDS],
    allowed=dict(launch=KINDS),
)
def test_launch(gpu: Gpu, score: Score, launch: str) -> None:
    job = gpu.job(SHADER, threads=1, count=np.zeros(1, np.uint32))
    timed = score(job, alone=launch == "round_trip", us_per_launch=1)
    assert timed["count"] == near(timed.frames % (1 << 32), ulp=0)
