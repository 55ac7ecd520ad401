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
from ..parallel import in_parts

SHADER = SHADERS / "compute/stream.spv"
LATTICE = 2.0**-22
DT = 2.0**-6
#: The box's width in lattice steps, about 1.8. It is prime, so a position fixes the frame count modulo it.
WIDTH = 7_549_741
EDGE = WIDTH / 2 * LATTICE
#: About 0.2 a second.
TOP_SPEED = 13_107
CONTRACT_BYTES, MOVED_BYTES = 40, 48
_AT_ONCE = 1 << 16
_BEYOND_CACHES = 1 << 24


def rules(case: Mapping[str, Any]) -> list[str]:
    """A frame of few particles is mostly overhead, so it can neither keep a card busy nor hold steady."""
    return ["timestamps", "throttle", *["busy", "stable"] * (case["particles"] >= 1 << 20)]


def start(particles: int) -> tuple[np.ndarray, np.ndarray]:
    """Places in steps from the box's low corner, and velocities in steps a frame. No lane stands still."""
    place, speed = np.empty((particles, 4), np.int32), np.empty((particles, 4), np.int16)

    def fill(part: slice) -> None:
        random, shape = np.random.default_rng(42 + part.start), place[part].shape
        place[part] = random.integers(0, WIDTH, shape, np.int32)
        own = random.integers(-TOP_SPEED, TOP_SPEED, shape, np.int16)
        speed[part] = own + (own >= 0)

    in_parts(fill, particles, _AT_ONCE)
    return place, speed


def velocities(speed: np.ndarray) -> np.ndarray:
    return speed * np.float32(LATTICE / DT)


def after(frames: int, place: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """The coordinates."""
    coordinates = np.empty(place.shape, np.float32)

    def fill(part: slice) -> None:
        steps = (place[part] + speed[part].astype(np.int64) * (frames % WIDTH)) % WIDTH if frames else place[part]
        coordinates[part] = (steps.astype(np.float32) - np.float32(WIDTH / 2)) * np.float32(LATTICE)

    in_parts(fill, len(place), _AT_ONCE)
    return coordinates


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
        position=gpu.buffer(after(0, place, speed), host=host),
        velocity=gpu.buffer(velocities(speed), host=host),
        dt=DT,
        edge=EDGE,
    )
    limit = "memory" if particles >= _BEYOND_CACHES and not host else None
    timed = score(job, limit=limit, bytes=CONTRACT_BYTES * particles, moved_bytes=MOVED_BYTES * particles)
    assert timed.position == near(after(timed.frames, place, speed), ulp=0)
