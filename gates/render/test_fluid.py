"""fluid: two-dimensional stable fluids. The flow is chaotic, so the last timed frame is held to its own start."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Job, Score, near

from . import fluid as mirror
from .checks import FORMAL, QUICK, SIDES, check_picture, keep, shader
from .scene import Pixels

#: Advection, divergence, projection and the picture.
FIXED_PASSES = 4
MOST_CHECKED = 40_000
#: Vulkan lets a result be rounded either way, so by up to a whole last place.
ROUNDOFF = 2.0**-23
#: Projection divides the divergence's root mean square by at least this, given 30 passes for every 256 cells across.
REDUCTION, LEAST_PASSES, CELLS_ACROSS = 10, 30, 256


def frame(gpu: Gpu, grid: int, jacobi: int, size: tuple[int, int]) -> Job:
    def step(name: str, **arguments: Any) -> Job:
        return gpu.job(shader(f"fluid_{name}"), threads=(grid, grid), grid=grid, **arguments)

    state, moved, before = (gpu.buffer((grid, grid, 4), np.float32) for _ in range(3))
    divergence, guess, *ring = (gpu.buffer((grid, grid), np.float32) for _ in range(5))
    pressures = [guess, guess, *(ring[number % 3] for number in range(jacobi))]
    frames, last = gpu.buffer(1, np.uint32), pressures[-1]
    passes = [
        step("advect", state=state, frames=frames, moved=moved),
        step("divergence", moved=moved, pressure=last, divergence=divergence, guess=guess),
    ]
    contraction, momentum = mirror.contraction(jacobi), 2.0
    for number in range(jacobi):
        momentum = 1 / (1 - momentum * contraction**2 / 4) if number else momentum
        weights = dict(damping=(1 + contraction) / 2, momentum=momentum if number else 1)
        older, rough, better = pressures[number : number + 3]
        passes.append(step("jacobi", divergence=divergence, older=older, rough=rough, better=better, **weights))
    return passes[0].then(
        *passes[1:],
        step("project", moved=moved, pressure=last, state=state, before=before, frames=frames),
        gpu.draw(shader("fluid_dye"), size=size, state=state, extent=size, grid=grid),
    )


@pytest.mark.workload(
    "fluid_v1_py1",
    quick=dict(grid=64, jacobi=30, **QUICK),
    formal=dict(grid=256, jacobi=30, **FORMAL),
    allowed=dict(grid=range(64, 2049), jacobi=range(1, 1001), **SIDES),
)
def test_fluid(gpu: Gpu, score: Score, gpu_artifacts: Path, grid: int, jacobi: int, width: int, height: int) -> None:
    grid += -grid % 16
    job = frame(gpu, grid, jacobi, (width, height))
    # A counted score is a single frame. After the very first, nothing moves along y to give that bound a size.
    job.run()
    timed = score(job, by="compute", unit="GCell/s", cells=grid**2 * (FIXED_PASSES + jacobi))
    assert timed["frames"] == near(1 + timed.frames, ulp=0)
    before, moved, pressure = timed.before.astype(np.float64), timed.moved, timed.pressure.astype(np.float64)

    # A place of up to `grid` is rounded before it is sampled at, and so is the jets' angle of up to 80.
    sizes = np.maximum(abs(before).max(axis=(0, 1)), abs(moved).max(axis=(0, 1)))
    assert moved == near(mirror.advected(before, timed.frames), atol=sizes * 4 * (grid + 80) * ROUNDOFF)
    outflow = mirror.divergence(moved)
    # Its three additions give up to 2, 3 and 4 times the largest speed. The projection's two give 2 and 3 times.
    assert timed.divergence == near(outflow, atol=9 * ROUNDOFF * sizes[:2].max())
    # The acceleration carries each pass's rounding on through all later ones.
    bound = (8 + 2 * jacobi**2) * ROUNDOFF * max(abs(pressure).max(), abs(outflow).max())
    assert pressure == near(mirror.relaxed(timed.guess.astype(np.float64), outflow, jacobi), atol=bound)
    assert timed.state == near(mirror.projected(moved, pressure), atol=5 * ROUNDOFF * max(*sizes, abs(pressure).max()))

    reduction = np.linalg.norm(outflow) / np.linalg.norm(mirror.divergence(timed.state))
    assert reduction > REDUCTION or jacobi < LEAST_PASSES * max(1, grid / CELLS_ACROSS)
    pixels = Pixels.spread(width, height, MOST_CHECKED)
    check_picture(pixels.of(timed.image), mirror.picture(timed.state, pixels), levels=1)
    keep(gpu_artifacts, "fluid", gpu, timed.image)
