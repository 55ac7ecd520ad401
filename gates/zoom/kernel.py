"""The perturbation kernel on a device."""

import math

import numpy as np

from pytest_mangekyo import Gpu, Job

from .. import SHADERS
from .camera import View
from .orbit import Orbit

SHADER = SHADERS / "zoom/perturbation.spv"
#: Steps a dispatch: few enough that most frames carry their state over, and fewer for a large frame.
MOST_STEPS, MOST_STEPS_OF_ALL_PIXELS = 2048, 1 << 31
UNWRITTEN = 0xFFFFFFFF


def job(gpu: Gpu, view: View, orbit: Orbit) -> Job:
    """One whole frame, which gives `counts` and `rebased`."""
    shape = (view.height, view.width)
    steps = min(MOST_STEPS, MOST_STEPS_OF_ALL_PIXELS // math.prod(shape))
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
