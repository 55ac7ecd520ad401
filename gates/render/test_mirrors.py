"""The mirrors are what every device is held to, so each is held to a golden of its own. None needs a GPU."""

from collections.abc import Callable

import numpy as np
import pytest
from syrupy.assertion import SnapshotAssertion

from pytest_mangekyo import digest

from ..compute import test_stream as stream
from . import fluid, gems, particles, screens
from .scene import Pixels, layered

PIXELS, FRAME = Pixels(64, 36), 700


def stirred_fluid() -> np.ndarray:
    state, pressure = np.zeros((32, 32, 4)), np.zeros((32, 32))
    for frame in range(20):
        moved = fluid.advected(state, frame)
        pressure = fluid.relaxed(pressure, fluid.divergence(moved), 30)
        state = fluid.projected(moved, pressure)
    return fluid.picture(state, PIXELS)


MIRRORS: dict[str, Callable[[], np.ndarray]] = {
    "gpu_burn": lambda: layered(gems.shade, 2, PIXELS, 16, FRAME),
    "gpu_burn_v1": lambda: layered(screens.bloom, 2, PIXELS, 16, FRAME),
    "gpu_stress": lambda: layered(screens.quasicrystal, 4, PIXELS, 24, FRAME),
    # Few enough steps that chaos cannot bring a last digit up into a byte.
    "stress": lambda: layered(screens.sines, 1, PIXELS, 12, FRAME),
    "volumetric": lambda: layered(screens.nebula, 1, PIXELS, 4, FRAME),
    "render3d": lambda: particles.galaxy(particles.orbits(512), 1.5, FRAME, PIXELS),
    "stream": lambda: particles.knot(stream.after(FRAME, *stream.start(1024)), stream.EDGE, FRAME, PIXELS),
    "fluid": stirred_fluid,
}


@pytest.mark.quick
@pytest.mark.formal
@pytest.mark.parametrize("workload", MIRRORS)
def test_mirror(workload: str, snapshot: SnapshotAssertion) -> None:
    assert digest(MIRRORS[workload]()) == snapshot
