"""Holds a device's deep frame to the mirror, and a sample of it to the truth."""

import numpy as np

from pytest_mangekyo import Result, near

from ..fractal.checks import check_late_escapes, pixels_text
from . import mirror, oracles
from .camera import View
from .orbit import Orbit

#: Float64's own rounding changes up to 0.21% of the gates' pixels. Devices round otherwise, and get four times that.
BAND = 0.0085
HEADROOM = 4
SAMPLE = 12
#: In pixels; about what a few thousand roundings of a difference add up to.
NUDGE = 2.0**-40


def grid(view: View, most_side: int) -> tuple[range, range]:
    """Rows and columns at an odd stride, which meets every place in a workgroup."""
    stride = -(-max(view.width, view.height) // most_side) | 1
    return range(0, view.height, stride), range(0, view.width, stride)


def chaos_band(view: View, orbit: Orbit, most_side: int) -> float:
    """For a view of unknown character: wider than BAND only where rounding alone changes more pixels."""
    plain, nudged = (mirror.render(view, orbit, *grid(view, most_side), nudge).counts for nudge in (0, NUDGE))
    return min(0.5, max(BAND, HEADROOM * float(np.mean(plain != nudged))))


def show_difference(between: str, counts: np.ndarray, others: np.ndarray, band: float | None = None) -> None:
    largest = np.abs(counts.astype(np.int64) - others).max()
    bound = "" if band is None else f"; band {band:.2%}"
    print(f"{between} disagree: {pixels_text(counts != others)}, by at most {largest}{bound}")


def check_frame(device: Result, view: View, orbit: Orbit, band: float = BAND, most_side: int = 128) -> mirror.Frame:
    """Returns the mirror's frame, which has at most `most_side` rows and columns."""
    print(f"orbit: {orbit}")
    rows, columns = grid(view, most_side)
    # Spelled as chaos_band spells it, so that the two share one cached frame.
    expected = mirror.render(view, orbit, rows, columns, 0)
    in_set = pixels_text(device.counts == view.max_iterations)
    print(f"distinct counts: {len(np.unique(device.counts))}, in the set: {in_set}, rebased: {device.rebased.sum()}")
    show_difference("the device and the mirror", device.counts[:: rows.step, :: columns.step], expected.counts, band)
    assert device.counts[:: rows.step, :: columns.step] == near(expected.counts, atol=0, outliers=band)
    assert device.counts.max() <= view.max_iterations, "pixels were left unwritten"
    check_late_escapes(device.counts[:: rows.step, :: columns.step], expected.counts, view.max_iterations)
    # Without the rebasing rule, hardly any count changes, so the kernel reports where it applied the rule.
    # Where the orbit is at zero the two distances tie, so a device may apply it to any other pixel too.
    assert device.rebased[:: rows.step, :: columns.step] == near(1, atol=1 - expected.rebased, outliers=band)

    # The mirror shares the orbit, so only this shows an orbit or a centre that is too coarse.
    truth = oracles.settled_sample(view, SAMPLE)
    assert truth, "no sampled pixel has a count that float64 could be held to"
    assert {place: int(device.counts[place]) for place in truth} == truth, "direct iteration disagrees"
    return expected


def check_detail(counts: np.ndarray, view: View) -> None:
    """Agreement on a flat frame would show nothing."""
    assert len(np.unique(counts)) >= 8
    assert counts.min() < view.max_iterations
