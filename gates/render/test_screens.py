"""gpu_stress, stress and volumetric: full-screen draws with a fixed number of steps for every pixel."""

import math
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Score, near

from ..counter import clock
from . import screens
from .checks import FORMAL, MOST_CHECKED, QUICK, SIDES, check_picture, keep, layers
from .scene import Pixels, layered

STRESS_DRAWS = 4
TUNED_SECONDS, FIRST_ITERATIONS, MOST_ITERATIONS = 0.008, 32, 2048
#: A device that rounds toward zero takes up to a last place off a turn's products, and another off their sum.
TURN_LOSS = 2 * 2.0**-23
#: Debian's lavapipe silently ends a loop after 65,535 turns.
MOST_STEPS = 60_000


def tuned(gpu: Gpu, size: tuple[int, int]) -> int:
    seconds = layers(gpu, "quasicrystal", STRESS_DRAWS, size, FIRST_ITERATIONS).time(0.2).seconds
    return min(8 * math.ceil(FIRST_ITERATIONS * TUNED_SECONDS / seconds / 8), MOST_ITERATIONS)


@pytest.mark.workload(
    "gpu_stress_v1_py1",
    load="heavy",
    quick=dict(iterations=24, **QUICK),
    formal=dict(iterations=0, **FORMAL),
    allowed=dict(iterations=range(MOST_ITERATIONS + 1), **SIDES),
)
def test_gpu_stress(gpu: Gpu, score: Score, gpu_artifacts: Path, iterations: int, width: int, height: int) -> None:
    rounds = iterations or tuned(gpu, (width, height))
    job = layers(gpu, "quasicrystal", STRESS_DRAWS, (width, height), rounds)
    timed = score(
        job, scale=rounds, unit="Gpix-iter/s", info={"rounds": rounds}, pixel_iterations=STRESS_DRAWS * width * height
    )
    pixels = Pixels.spread(width, height, MOST_CHECKED)
    expected, shrunk = (
        layered(partial(screens.quasicrystal, loss=loss), STRESS_DRAWS, pixels, rounds, 0) for loss in (0, TURN_LOSS)
    )
    # Vulkan lets each draw go to either of the two nearest bytes.
    check_picture(pixels.of(timed.image), expected, STRESS_DRAWS + abs(shrunk.astype(int) - expected)[..., :3])
    keep(gpu_artifacts, "gpu_stress", gpu, timed.image)


@pytest.mark.workload(
    "stress_legacy_v1_py1",
    load="heavy",
    quick=dict(iterations=100, **QUICK),
    formal=dict(iterations=2000, **FORMAL),
    allowed=dict(iterations=range(1, MOST_STEPS + 1), **SIDES),
)
def test_stress(gpu: Gpu, score: Score, gpu_artifacts: Path, iterations: int, width: int, height: int) -> None:
    frames, tick = clock(gpu)
    job = tick.then(layers(gpu, "sines", 1, (width, height), iterations, frames=frames))
    timed = score(job, by="render", unit="G-iter/s", pixel_iterations=width * height * iterations)
    pixels = Pixels.spread(width, height, MOST_CHECKED)
    # The picture of one frame is much like that of the next.
    assert timed.count == near(timed.frames, ulp=0)
    expected, *nudged = (
        layered(partial(screens.sines, error=error), 1, pixels, iterations, timed.frames)
        for error in (None, *screens.SINE_ERRORS)
    )
    # An orbit that ignores the errors which Vulkan allows a sine also ignores the device's.
    is_settled = (abs(np.array(nudged, int) - expected) <= 1).all(axis=(0, 3))
    # This share is the mirror's alone: from about 60% of a wide picture, and from 53% of a square one.
    assert is_settled.mean() > 0.5
    # A chaotic orbit is held only to its step count. A few are chaotic though the nudges happened to agree.
    check_picture(pixels.of(timed.image), expected, np.where(is_settled, 2, 255)[..., None], outliers=0.01)
    keep(gpu_artifacts, "stress", gpu, timed.image)


@pytest.mark.workload(
    "volumetric_experimental_v1_py1",
    quick=dict(steps=8, **QUICK),
    formal=dict(steps=96, **FORMAL),
    allowed=dict(steps=range(1, 4097), **SIDES),
)
def test_volumetric(gpu: Gpu, score: Score, gpu_artifacts: Path, steps: int, width: int, height: int) -> None:
    frames, tick = clock(gpu)
    job = tick.then(layers(gpu, "nebula", 1, (width, height), steps, frames=frames))
    timed = score(job, by="render", unit="GSample/s", samples=width * height * steps)
    pixels = Pixels.spread(width, height, MOST_CHECKED)
    check_picture(pixels.of(timed.image), layered(screens.nebula, 1, pixels, steps, timed.frames), levels=2)
    keep(gpu_artifacts, "volumetric", gpu, timed.image)
