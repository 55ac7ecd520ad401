"""gpu_burn: a fixed, heavy load for as long as you like, with a known frame drawn again every few seconds."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from pytest_mangekyo import Gpu, GpuPair, Job, Result, Score

from ..counter import clock
from . import gems, screens
from .checks import FORMAL, MOST_CHECKED, QUICK, SIDES, check_picture, keep, layers, shader, unpacked
from .scene import Pixels, Shade, layered

DRAWS = 2
KNOWN_FRAME = 700
MOST_SOFTWARE_STEPS = 64
ALLOWED = dict(steps=range(16, 2049), **SIDES)
RULES = ("timestamps", "throttle", "stable")
#: Each draw rounds to a byte, and so does the mirror.
LEVELS = 2
#: A ray on the edge of a facet may take the other one, five times over; sound devices differ on under 0.3%.
GEM_OUTLIERS = 0.01
#: From the frame before the first, and whether that one is to be drawn every time.
Scene = Callable[[int, bool], Job]


def kaleidoscope(gpu: Gpu, size: tuple[int, int], steps: int, is_drawn: bool, first: int, is_still: bool) -> Job:
    poses = gpu.buffer((33, 4), np.float32)
    pose = gpu.job(shader("gems_pose"), threads=1, frames=gpu.buffer([first], np.uint32), poses=poses)
    if is_drawn:
        picture = layers(gpu, "gems", DRAWS, size, steps, stage=poses)
    else:
        words = gpu.buffer(size[::-1], np.uint32)
        picture = gpu.job(
            shader("gems_compute"), threads=size, stage=poses, picture=words, extent=size, steps=steps, layer=0
        )
    if is_still:
        pose.run()
    return picture if is_still else pose.then(picture)


def bloom(gpu: Gpu, size: tuple[int, int], steps: int, first: int, is_still: bool) -> Job:
    frames, tick = clock(gpu, first + is_still)
    picture = layers(gpu, "bloom", DRAWS, size, steps, frames=frames)
    return picture if is_still else tick.then(picture)


def image_of(result: Result, is_drawn: bool) -> np.ndarray:
    return result.image if is_drawn else unpacked(result.picture)


def skip_if_too_slow(gpu: Gpu | GpuPair, steps: int) -> None:
    if gpu.info.software and steps > MOST_SOFTWARE_STEPS:
        pytest.skip(f"{gpu.info.id} is a software device, which runs at most {MOST_SOFTWARE_STEPS} steps")


def check_frame(image: np.ndarray, shade: Shade, steps: int, frame: int) -> None:
    pixels = Pixels.spread(image.shape[1], image.shape[0], MOST_CHECKED)
    expected = layered(shade, DRAWS, pixels, steps, frame)
    if shade is gems.shade:
        check_picture(pixels.of(image), expected, LEVELS, GEM_OUTLIERS)
        return
    # The flower's thin ridges magnify the errors that Vulkan allows an arctangent and a sine.
    extremes = [layered(partial(screens.bloom, slack=slack), DRAWS, pixels, steps, frame) for slack in (-1, 1)]
    check_picture(pixels.of(image), expected, LEVELS + abs(np.array(extremes, int) - expected).max(axis=0)[..., :3])


def burn(
    gpu: Gpu, score: Score, scene: Scene, shade: Shade, size: tuple[int, int], steps: int, is_drawn: bool = True
) -> np.ndarray:
    skip_if_too_slow(gpu, steps)
    timed = score(
        scene(0, False),
        canary=scene(KNOWN_FRAME - 1, True),
        by="render" if is_drawn else None,
        unit="Gpix-step/s",
        pixel_steps=DRAWS * size[0] * size[1] * steps,
    )
    image = image_of(timed, is_drawn)
    check_frame(image, shade, steps, timed.frames)
    return image


@pytest.mark.workload(
    "gpu_burn_v3_kaleidoscope_py1",
    load="heavy",
    quick=dict(steps=16, **QUICK),
    formal=[dict(steps=steps, **FORMAL) for steps in (16, 64, 256)],
    allowed=ALLOWED,
    rules=RULES,
)
def test_gpu_burn(gpu: Gpu, score: Score, gpu_artifacts: Path, steps: int, width: int, height: int) -> None:
    scene = partial(kaleidoscope, gpu, (width, height), steps, True)
    keep(gpu_artifacts, "gpu_burn", gpu, burn(gpu, score, scene, gems.shade, (width, height), steps))


@pytest.mark.workload(
    "gpu_burn_v3_compute_py1",
    load="heavy",
    quick=dict(steps=16, **QUICK),
    formal=[dict(steps=steps, **FORMAL) for steps in (64, 256)],
    allowed=ALLOWED,
    rules=RULES,
)
def test_gpu_burn_compute(gpu: Gpu, score: Score, gpu_artifacts: Path, steps: int, width: int, height: int) -> None:
    scene = partial(kaleidoscope, gpu, (width, height), steps, False)
    image = burn(gpu, score, scene, gems.shade, (width, height), steps, is_drawn=False)
    keep(gpu_artifacts, "gpu_burn_compute", gpu, image)


@pytest.mark.workload(
    "gpu_burn_v1_bloom_py1",
    quick=dict(steps=16, **QUICK),
    formal=dict(steps=64, **FORMAL),
    allowed=ALLOWED,
    rules=RULES,
)
def test_gpu_burn_v1(gpu: Gpu, score: Score, gpu_artifacts: Path, steps: int, width: int, height: int) -> None:
    scene = partial(bloom, gpu, (width, height), steps)
    keep(gpu_artifacts, "gpu_burn_v1", gpu, burn(gpu, score, scene, screens.bloom, (width, height), steps))
