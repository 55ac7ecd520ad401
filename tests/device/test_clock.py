"""Timestamps against the wall clock, in a real child whose driver is made to lie."""

import re

import numpy as np
import pytest

from pytest_mangekyo.measure.schedule import Schedule

from ..support import SAXPY


def timed(gpu, write):
    x = np.ones(1 << 16, np.float32)
    job = gpu.job(write(SAXPY), threads=x.size, x=x, y=x, a=1)
    return job._measure(Schedule(seconds=0.6))._measurement.timing


def test_sound_timestamps_are_used(gpu, write):
    if gpu.info.translated:
        pytest.skip("a translated driver is always timed by the wall clock")
    timing = timed(gpu, write)
    assert timing.wall_clock_reason is None
    assert 0 < timing.seconds <= timing.wall_seconds


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("clock stopped", "do not advance"),
        ("clock slow", "slower than the wall clock"),
        ("clock fast", "more time than has passed"),
        ("clock late", "cover under half|do not advance"),
        ("no timestamps", "has no timestamps"),
    ],
)
def test_unsound_timestamps_give_way_to_the_wall_clock(gpu, variant, write, fault, name, reason):
    if name == "clock late" and gpu.info.software and gpu.info.api != "vulkan":
        pytest.skip("on this API llvmpipe takes no submission until the last has ended, so none is seen waiting")
    fault.write_text(name)
    timing = timed(variant(), write)
    assert re.search(reason, timing.wall_clock_reason)
    assert timing.seconds == pytest.approx(timing.wall_seconds)
