"""The shallow gates. Orbits near the set's edge are chaotic, so a device may differ on a small share of pixels."""

import numpy as np
import pytest
from syrupy.assertion import SnapshotAssertion

from pytest_mangekyo import Gpu, digest, near

from . import kernel, mirror
from .mirror import WHOLE_SET, View, channels

pytestmark = [pytest.mark.quick, pytest.mark.formal]

#: The published bands. Sound devices differ on under 0.3% of the pixels.
COUNT_BAND, COLOUR_BAND = 0.01, 0.02
SMOOTH_TOLERANCE = 0.05


def test_smoke(gpu: Gpu) -> None:
    """A dispatch reaches every pixel, and the colours come back in the right order."""
    view = View(64, 64, 0j, 1.0, max_iterations=0)
    colours = kernel.render(gpu, view, "gradient").colours
    assert colours[::63, ::63].tolist() == [[0xFF000000, 0xFFFF0000], [0xFF00FF00, 0xFFFFFF00]]
    # No level is within 0.02 of a rounding boundary, so even an inexact division gives the same bytes.
    assert colours == near(mirror.gradient(view), ulp=0)


def test_vulkanprobe(gpu: Gpu) -> None:
    """Escape counts and smooth values agree with the mirror."""
    device, expected = kernel.render(gpu, WHOLE_SET), mirror.render(WHOLE_SET)
    assert device.counts.max() <= WHOLE_SET.max_iterations, "pixels were left unwritten"
    assert np.isfinite(device.smooth).all(), "smooth values are NaN or were left unwritten"
    agrees = (device.counts == expected.counts) & (np.abs(device.smooth - expected.smooth) <= SMOOTH_TOLERANCE)
    assert agrees == near(True, atol=0, outliers=COUNT_BAND)
    in_set, expected_in_set = (np.mean(frame.counts == WHOLE_SET.max_iterations) for frame in (device, expected))
    assert 0 < in_set < 1
    assert in_set == near(expected_in_set, atol=COUNT_BAND)


def test_colorprobe(gpu: Gpu, snapshot: SnapshotAssertion) -> None:
    """The mirror still gives the golden image, and the device's colours agree with it."""
    expected = mirror.greyscale(WHOLE_SET)
    assert digest(expected) == snapshot
    colours = kernel.render(gpu, WHOLE_SET, "greyscale").colours
    assert len(np.unique(colours)) >= 3
    assert channels(colours)[..., 3] == near(0xFF, atol=0)
    largest_difference = np.abs(channels(colours) - channels(expected)).max(axis=-1)
    assert largest_difference == near(0, atol=1, outliers=COLOUR_BAND)
