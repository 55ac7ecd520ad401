"""stream: memory bandwidth, by moving particles through a box that wraps round.

Positions lie on a lattice on which every float32 operation is exact, so after any number of frames the
right answer is one integer formula, and the device must match it bit for bit.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Score, near

from .. import SHADERS

SHADER = SHADERS / "compute/stream.spv"
LATTICE = 2.0**-22
DT = 2.0**-6
#: The box's width in lattice steps, about 1.8. It is prime, so a position fixes the frame count modulo it.
WIDTH = 7_549_741
EDGE = WIDTH / 2 * LATTICE
#: About 0.2 a second.
TOP_SPEED = 13_107
CONTRACT_BYTES, MOVED_BYTES = 40, 48
_CHECKED_AT_ONCE = 1 << 18
_BEYOND_CACHES = 1 << 24


def rules(case: Mapping[str, Any]) -> list[str]:
    """A frame of few particles is mostly overhead, so it can neither keep a card busy nor hold steady."""
    return ["timestamps", "throttle", *["busy", "stable"] * (case["particles"] >= 1 << 20)]


def start(particles: int) -> tuple[np.ndarray, np.ndarray]:
    """Places in steps from the box's low corner, and velocities in steps a frame. No lane stands still."""
    random = np.random.default_rng(42)
    place = random.integers(0, WIDTH, (particles, 4), np.int32)
    speed = random.integers(-TOP_SPEED, TOP_SPEED, (particles, 4), np.int16)
    speed += speed >= 0
    return place, speed


def coordinates(place: np.ndarray) -> np.ndarray:
    return (place.astype(np.float32) - np.float32(WIDTH / 2)) * np.float32(LATTICE)


def velocities(speed: np.ndarray) -> np.ndarray:
    return speed * np.float32(LATTICE / DT)


def after(frames: int, place: np.ndarray, speed: np.ndarray) -> np.ndarray:
    expected = np.empty(place.shape, np.float32)
    for first in range(0, len(place), _CHECKED_AT_ONCE):
        part = slice(first, first + _CHECKED_AT_ONCE)
        expected[part] = coordinates((place[part] + speed[part].astype(np.int64) * (frames % WIDTH)) % WIDTH)
    return expected


@pytest.mark.workload(
    "stream_v1_py1",
    quick=dict(particles=4096),
    formal=[dict(particles=count) for count in (1 << 16, 1 << 20, 1 << 22, 1 << 24)],
    allowed=dict(particles=range(1, (1 << 27) + 1)),
    rules=rules,
)
def test_stream(gpu: Gpu, score: Score, particles: int) -> None:
    drift(gpu, score, particles, host=False)


@pytest.mark.workload(
    "stream_v1_host_py1",
    quick=dict(particles=4096, host_memory=True),
    formal=dict(particles=1 << 20, host_memory=True),
    allowed=dict(particles=range(1, (1 << 27) + 1), host_memory=(True,)),
    rules=rules,
)
def test_stream_from_host(gpu: Gpu, score: Score, particles: int, host_memory: bool) -> None:
    drift(gpu, score, particles, host=host_memory)


def drift(gpu: Gpu, score: Score, particles: int, *, host: bool) -> None:
    particles += -particles % 256
    place, speed = start(particles)
    job = gpu.job(
        SHADER,
        threads=particles,
        position=gpu.buffer(coordinates(place), host=host),
        velocity=gpu.buffer(velocities(speed), host=host),
        dt=DT,
        edge=EDGE,
    )
    limit = "memory" if particles >= _BEYOND_CACHES and not host else None
    timed = score(job, limit=limit, bytes=CONTRACT_BYTES * particles, moved_bytes=MOVED_BYTES * particles)
    assert timed.position == near(after(timed.frames, place, speed), ulp=0)
