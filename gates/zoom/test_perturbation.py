"""The float64 gates, down to a zoom of 1e300."""

import numpy as np
import pytest

from pytest_mangekyo import Gpu, near

from . import kernel, mirror, orbit
from .camera import View
from .checks import BAND, HEADROOM, check_detail, check_frame, grid, show_difference
from .oracles import double_double_counts
from .places import NEEDLE, NUCLEI, SEAHORSE

pytestmark = [pytest.mark.quick, pytest.mark.formal]

PROBE = View(*SEAHORSE, zoom=1e6, width=96, height=96, max_iterations=6000)
#: The needle's centre has no detail at 1e50, so the nuclei take over from there.
DEPTHS = {f"1e{power}": View(*NEEDLE, float(f"1e{power}"), 64, 64, 120_000) for power in (6, 15, 20, 30, 40)} | NUCLEI


def test_vulkanpturbprobe(gpu: Gpu) -> None:
    """The device differs from the mirror no more than rounding makes the mirror differ from double-double."""
    reference = orbit.float64_reference(PROBE)
    device = kernel.job(gpu, PROBE, reference).run()
    everything = grid(PROBE, PROBE.width)
    plain = mirror.render(PROBE, reference, *everything, 0).counts
    precise = double_double_counts(PROBE, reference, *everything)
    show_difference("the mirror and double-double", plain, precise)
    by_rounding = float(np.mean(plain != precise))
    check_detail(check_frame(device, PROBE, reference, band=HEADROOM * by_rounding).counts, PROBE)


@pytest.mark.parametrize("max_iterations", [3000, 6000])
def test_vulkanpturbcalc(gpu: Gpu, max_iterations: int) -> None:
    """At 1e14, where a float64 orbit is no longer good enough. Most pixels escape only after 3000."""
    view = View(*SEAHORSE, zoom=1e14, width=128, height=128, max_iterations=max_iterations)
    reference = orbit.reference(view)
    check_detail(check_frame(kernel.job(gpu, view, reference).run(), view, reference).counts, view)


@pytest.mark.parametrize("zoom", DEPTHS)
def test_vulkanpturbdc(gpu: Gpu, zoom: str) -> None:
    """Float64 differences are enough at every depth."""
    view = DEPTHS[zoom]
    reference = orbit.reference(view)
    device = kernel.job(gpu, view, reference).run()
    check_detail(check_frame(device, view, reference).counts, view)
    rows, columns = grid(view, 24)
    precise = double_double_counts(view, reference, rows, columns)
    show_difference("the device and double-double", device.counts[:: rows.step, :: columns.step], precise, BAND)
    assert device.counts[:: rows.step, :: columns.step] == near(precise, atol=0, outliers=BAND)
