"""mandelbrot: float32 escape-time iterations a second, with the branching of a real picture."""

from dataclasses import replace

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Score, near

from . import mirror
from .checks import COUNT_BAND, check_late_escapes
from .kernel import Renderer
from .mirror import View

#: The largest copy of the set on the needle. No short cut applies there, so every count is work done.
CENTRE, SPAN = -1.7625 + 0j, 0.05
MOST_CHECKED_SIDE = 192
#: One step of a float32 near the centre.
NUDGE = (1 + 1j) * 2.0**-23


def check(counts: np.ndarray, view: View) -> None:
    # Odd, so that the sample meets every place in a workgroup.
    stride = -(-view.width // MOST_CHECKED_SIDE) | 1
    expected = mirror.render(view, stride)
    assert not expected.interior.any()
    assert counts.max() <= view.max_iterations, "pixels were left unwritten"
    sample = counts[::stride, ::stride]
    # In float32 about 1.4% of this view's pixels go another way with every change in rounding.
    nudged = (mirror.render(replace(view, centre=view.centre + step), stride) for step in (NUDGE, -NUDGE))
    settled = np.logical_and.reduce([frame.counts == expected.counts for frame in nudged])
    assert settled.mean() > 0.9
    assert np.where(settled, sample, expected.counts) == near(expected.counts, atol=0, outliers=COUNT_BAND)
    check_late_escapes(sample, expected.counts, view.max_iterations)


@pytest.mark.workload(
    "mandelbrot_v1",
    quick=dict(side=128, iterations=512),
    formal=dict(side=2048, iterations=2048),
    # Debian's lavapipe cuts a loop off at 65,535 turns.
    allowed=dict(side=range(64, 8193), iterations=range(64, 60001)),
)
def test_mandelbrot(gpu: Gpu, score: Score, side: int, iterations: int) -> None:
    view = View(side, side, CENTRE, SPAN / side, iterations)
    counts = Renderer(gpu).render(view).counts
    check(counts, view)
    # A new renderer's buffers are blank, so its output is the timed frames' own.
    timed = score(Renderer(gpu).job(view), iterations=int(counts.sum(dtype=np.int64)))
    assert timed.counts == near(counts, atol=0)
