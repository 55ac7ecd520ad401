"""render3d and the rendered stream: a compute pass moves particles, and one draw shows them."""

from pathlib import Path

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Score, near

from ..compute import test_stream as stream
from ..counter import clock
from . import particles as mirror
from .checks import FORMAL, QUICK, SIDES, check_picture, keep, shader
from .scene import Pixels

#: A particle covers few pixels, so many must be looked at.
MOST_CHECKED = 40_000
#: Where a particle's edge or depth ties with another within float32's rounding, either may win.
OUTLIERS = 0.002


def ball_radius(instances: int, height: int) -> float:
    """In pixels, so that the stars cover about as much of any picture."""
    return min(4.0, max(1.0, 0.7 * height / instances**0.5))


@pytest.mark.workload(
    "render3d_legacy_v1_py1",
    quick=dict(instances=512, **QUICK),
    formal=dict(instances=1 << 18, **FORMAL),
    allowed=dict(instances=range(1, (1 << 23) + 1), **SIDES),
)
def test_render3d(gpu: Gpu, score: Score, gpu_artifacts: Path, instances: int, width: int, height: int) -> None:
    instances += -instances % 256
    orbits, radius = mirror.orbits(instances), ball_radius(instances, height)
    (frames, tick), stars = clock(gpu), gpu.buffer((instances, 4), np.float32)
    move = gpu.job(shader("galaxy_move"), threads=instances, orbits=orbits, frames=frames, stars=stars)
    draw = gpu.draw(
        shader("galaxy"),
        size=(width, height),
        vertices=6,
        instances=instances,
        per_instance=["star"],
        depth=True,
        clear=mirror.BACKGROUND,
        star=stars,
        frames=frames,
        extent=(width, height),
        radius=radius,
    )
    timed = score(tick.then(move, draw), by="render", unit="MQuad/s", quads=instances)
    pixels = Pixels.spread(width, height, MOST_CHECKED)
    check_picture(pixels.of(timed.image), mirror.galaxy(orbits, radius, timed.frames, pixels), 2, OUTLIERS)
    keep(gpu_artifacts, "render3d", gpu, timed.image)


@pytest.mark.workload(
    "stream_v1_rendered_py1",
    quick=dict(particles=1024, host_memory=False, flights=0, **QUICK),
    formal=[dict(particles=1 << power, host_memory=False, flights=0, **FORMAL) for power in (16, 20, 22, 24)],
    allowed=dict(particles=range(1, (1 << 27) + 1), flights=range(1, 17), **SIDES),
    rules=stream.rules,
)
def test_stream_rendered(
    gpu: Gpu,
    score: Score,
    gpu_artifacts: Path,
    particles: int,
    host_memory: bool,
    flights: int,
    width: int,
    height: int,
) -> None:
    if "largePoints" not in gpu.info.features:
        pytest.skip(f"{gpu.info.id} lacks what the rendered stream needs: largePoints")
    particles += -particles % 256
    place, speed = stream.start(particles)
    position = gpu.buffer(stream.after(0, place, speed), host=host_memory)
    velocity = gpu.buffer(stream.velocities(speed), host=host_memory)
    frames, tick = clock(gpu)
    move = gpu.job(
        stream.SHADER, threads=particles, position=position, velocity=velocity, dt=stream.DT, edge=stream.EDGE
    )
    draw = gpu.draw(
        shader("knot"),
        size=(width, height),
        topology="points",
        depth=True,
        clear=mirror.BACKGROUND,
        position=position,
        frames=frames,
        extent=(width, height),
        edge=stream.EDGE,
    )
    timed = score(
        tick.then(move, draw),
        by="compute",
        flights=flights or None,
        bytes=stream.CONTRACT_BYTES * particles,
        moved_bytes=stream.MOVED_BYTES * particles,
    )
    expected = stream.after(timed.frames, place, speed)
    assert timed.position == near(expected, ulp=0)
    pixels = Pixels.spread(width, height, MOST_CHECKED)
    check_picture(pixels.of(timed.image), mirror.knot(expected, stream.EDGE, timed.frames, pixels), 2, OUTLIERS)
    keep(gpu_artifacts, "stream", gpu, timed.image)
