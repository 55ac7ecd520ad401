"""The perturbation kernel on a device."""

import math

import numpy as np

from pytest_mangekyo import Gpu, Job

from .. import SHADERS
from .camera import View
from .orbit import Orbit

SHADER = SHADERS / "zoom/perturbation.spv"
#: Steps a dispatch: few enough that most gates' frames carry their state over.
GATE_STEPS = 2048
#: Well under the 65,535 turns after which Debian's lavapipe ends a loop.
MOST_STEPS = 32768
#: A large frame takes fewer steps a dispatch, so that a slow device stays within its timeout.
MOST_STEPS_OF_ALL_PIXELS = 1 << 32
UNWRITTEN = 0xFFFFFFFF


def job(gpu: Gpu, view: View, orbit: Orbit, steps: int = GATE_STEPS) -> Job:
    """One whole frame, which gives `counts` and `rebased`."""
    shape = (view.height, view.width)
    steps = min(steps, MOST_STEPS_OF_ALL_PIXELS // math.prod(shape))
    counts, rebased = (gpu.buffer(np.full(shape, UNWRITTEN, np.uint32)) for _ in range(2))
    points, deltas, cursors = (
        gpu.buffer(orbit.points),
        gpu.buffer((*shape, 2), np.float64),
        gpu.buffer(shape, np.uint32),
    )
    first, later = (
        gpu.job(
            SHADER,
            threads=(view.width, view.height),
            orbit=points,
            counts=counts,
            rebased=rebased,
            deltas=deltas,
            cursors=cursors,
            pixel=view.pixel,
            width=view.width,
            height=view.height,
            orbit_length=orbit.length,
            max_iterations=view.max_iterations,
            steps=steps,
            is_first=is_first,
        )
        for is_first in (True, False)
    )
    return first.then(*[later] * ((view.max_iterations - 1) // steps))
