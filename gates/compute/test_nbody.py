"""nbody: gravity between every pair of bodies, a mix of arithmetic, square roots and shared memory."""

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Result, Score, near

from .. import SHADERS

FORCES = SHADERS / "compute/nbody_forces.spv"
ADVANCE = SHADERS / "compute/nbody_advance.spv"
SOFTENING = 0.01
#: About a two-hundredth of the time that 65,536 unit masses take to fall together.
DT = 2.0**-16
FLOPS_A_PAIR = 20
#: Above this many, a spread of the bodies stands for all; float64 numpy takes a minute for 65,536.
MOST_CHECKED = 1024
#: Vulkan lets a result be rounded either way, so by up to a whole last place.
ROUNDOFF = 2.0**-23


def start(bodies: int) -> tuple[np.ndarray, np.ndarray]:
    position, velocity = np.zeros((2, bodies, 4), np.float32)
    random = np.random.default_rng(42)
    position[:, :3] = random.uniform(-0.8, 0.8, (bodies, 3))
    velocity[:, :3] = random.uniform(-0.2, 0.2, (bodies, 3))
    return position, velocity


def pulls(position: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In float64: the chosen bodies' accelerations, and the sums of their terms' magnitudes."""
    everyone = np.ascontiguousarray(position[:, :3].T, np.float64)
    total, magnitude = np.empty((2, len(chosen), 3))
    for row, body in enumerate(chosen):
        apart = everyone - everyone[:, body, None]
        squared = np.einsum("ij,ij->j", apart, apart) + SOFTENING**2
        terms = apart / (squared * np.sqrt(squared))
        total[row], magnitude[row] = terms.sum(axis=1), np.abs(terms).sum(axis=1)
    return total, magnitude


def check_forces(position: np.ndarray, acceleration: np.ndarray) -> None:
    bodies = len(position)
    stride = -(-bodies // MOST_CHECKED)
    # One body from each stretch, at a shifting place, so that every group and every lane has a turn.
    firsts = np.arange(0, bodies, stride)
    chosen = np.minimum(firsts + np.random.default_rng(0).integers(0, stride, len(firsts)), bodies - 1)
    expected, magnitude = pulls(position, chosen)
    # A term is good to 18 roundoffs: the inverse root, which Vulkan allows 2, has 4.5 and is cubed. It then goes
    # through at most 32 additions in its tile, one for each tile, and 8 between teams.
    bound = (18 + 32 + bodies / 256 + 8) * ROUNDOFF * magnitude
    assert acceleration[chosen, :3] == near(expected, atol=bound)
    # Newton's third law covers the bodies that were not chosen: all forces cancel, up to a random walk of
    # their errors.
    net = acceleration[:, :3].sum(axis=0, dtype=np.float64)
    assert net == near(0, atol=np.sqrt(bodies * np.mean(bound**2, axis=0)))


def check_step(timed: Result) -> None:
    for now, before, change in (
        (timed.velocity, timed.last_velocity, timed.acceleration),
        (timed.position, timed.last_position, timed.velocity),
    ):
        # DT is a power of two, so the sum is the only rounding, in either direction.
        assert now == near(before.astype(np.float64) + change.astype(np.float64) * DT, ulp=1)
    assert timed.steps == near(timed.frames, ulp=0)


@pytest.mark.workload(
    "nbody_v1_py1",
    load="heavy",
    quick=dict(bodies=768),
    formal=dict(bodies=65536),
    allowed=dict(bodies=range(1, (1 << 20) + 1)),
)
def test_nbody(gpu: Gpu, score: Score, bodies: int) -> None:
    bodies += -bodies % 256
    position, velocity = map(gpu.buffer, start(bodies))
    acceleration, last_position, last_velocity = (gpu.buffer((bodies, 4), np.float32) for _ in range(3))
    forces = gpu.job(
        FORCES,
        threads=bodies,
        position=position,
        acceleration=acceleration,
        bodies=bodies,
        softeningSquared=SOFTENING**2,
    )
    advance = gpu.job(
        ADVANCE,
        threads=bodies,
        acceleration=acceleration,
        position=position,
        velocity=velocity,
        last_position=last_position,
        last_velocity=last_velocity,
        steps=gpu.buffer(bodies, np.uint32),
        dt=DT,
    )
    timed = score(forces.then(advance), flops=FLOPS_A_PAIR * bodies**2, pairs=bodies**2)
    check_forces(timed.last_position, timed.acceleration)
    check_step(timed)
