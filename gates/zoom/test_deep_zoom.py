"""deep_zoom: float64 perturbation steps a second, round a small copy of the set at a zoom of 1e50."""

from dataclasses import replace

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Score, near

from . import kernel, orbit
from .camera import LONGEST_SIDE, View
from .checks import chaos_band, check_detail, check_frame
from .places import NUCLEI


def view_of(side: int, iterations: int) -> View:
    return replace(NUCLEI["1e50"], width=side, height=side, max_iterations=iterations)


@pytest.mark.workload(
    "deep_zoom_v1",
    quick=dict(side=96, iterations=4000),
    formal=dict(side=1024, iterations=4000),
    allowed=dict(side=range(64, LONGEST_SIDE + 1), iterations=range(1000, 100_001)),
)
def test_deep_zoom(gpu: Gpu, score: Score, side: int, iterations: int) -> None:
    view = view_of(side, iterations)
    reference = orbit.reference(view)
    # As few dispatches as may be: each ends with the device waiting for its slowest pixels.
    first = kernel.job(gpu, view, reference, kernel.MOST_STEPS).run()
    check_detail(check_frame(first, view, reference, chaos_band(view, reference, 128)).counts, view)
    # A new job's buffers are blank, so its output is the timed frames' own.
    timed = score(kernel.job(gpu, view, reference, kernel.MOST_STEPS), iterations=int(first.counts.sum(dtype=np.int64)))
    assert timed.counts == near(first.counts, atol=0)
