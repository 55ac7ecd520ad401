"""Both solvers of cinematic_liquid, held to what a liquid does."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pytest

from pytest_mangekyo import Gpu, near

from .balance import check_whole, momentum
from .device import Liquid
from .mpm import MASS_UNIT
from .passes import check_substep
from .scenes import SOLVERS, SPACING, Solver, State, Tank, block, body, columns, moving, still

pytestmark = [
    pytest.mark.quick,
    pytest.mark.formal,
    pytest.mark.parametrize("solver", SOLVERS.values(), ids=list(SOLVERS)),
]


@contextmanager
def after(gpu: Gpu, tank: Tank, start: State, substeps: int) -> Iterator[State]:
    liquid = Liquid(gpu, tank, start)
    end = liquid.state(liquid.substeps.run(substeps // tank.solver.substeps))
    yield end
    # A heavy ball also sinks in a liquid that has lost its particles.
    check_whole(tank, end, substeps)
    # A liquid that does nothing also rests, and a mean hides single particles.
    check_substep(liquid, end)


def test_cinematic_liquid_falls_at_g(gpu: Gpu, solver: Solver) -> None:
    tank, substeps = Tank(solver, (18, 20, 12), metres=0.01), 40
    start = still(tank, block((4, 12, 5), (4, 4, 4)), [body((12, 14, 6), 1.5, 1)])
    seconds = substeps * solver.seconds
    with after(gpu, tank, start, substeps) as end:
        drops = [(start.places - end.places)[:, 1].mean(), (start.bodies["centre"] - end.bodies["centre"])[0, 1]]
        speeds = [-end.velocities[:, 1].mean(), -end.bodies["velocity"][0, 1]]
        # The grid rounds a velocity to half of its unit in each substep.
        nine_point_eight_one = near(9.81, rtol=1 / (MASS_UNIT * tank.gravity))
        assert np.multiply(speeds, tank.metres / solver.seconds / seconds) == nine_point_eight_one
        # A substep moves by its final velocity, which puts it half a substep ahead.
        assert np.multiply(drops, 2 * tank.metres / (seconds * (seconds + solver.seconds))) == nine_point_eight_one


def test_cinematic_liquid_keeps_its_momentum(gpu: Gpu, solver: Solver) -> None:
    tank, substeps = Tank(solver, (24, 20, 20), pull=0), 40
    crate = body((12.5, 10.5, 9.5), 0.8, 0.8, core=(0.5, 1, 0.7), yaw=0.4)
    start = moving(still(tank, block((6, 8, 8), (6, 6, 6)), [crate]), (0.1, 0.01, -0.02))
    with after(gpu, tank, start, substeps) as end:
        assert (abs(end.places[:, :3] - np.divide(tank.cells, 2)) < (tank.high - tank.low) / 2 - 1.5).all(), (
            "a wall is near"
        )
        assert end.bodies["velocity"][0, 0] > 0.02, "the liquid did not push the body"
        # Each particle's velocity is rounded to half of the grid's unit in each substep.
        assert momentum(end) == near(momentum(start), atol=substeps * len(start.places) / MASS_UNIT)


def test_cinematic_liquid_stays_at_rest(gpu: Gpu, solver: Solver) -> None:
    tank, layers = Tank(solver, (12, 14, 12)), 7
    start = still(tank, columns(tank, layers))
    # Unsupported, it would fall twice its depth in this time.
    with after(gpu, tank, start, 200) as end:
        # The lattice is not quite either solver's own rest, so its particles shuffle, far slower than a wave would go.
        wave_speed = np.sqrt(tank.gravity * layers * SPACING)
        assert np.sqrt(np.mean(np.sum(end.velocities**2, axis=1))) < 0.05 * wave_speed
        began, ended = (np.sort(state.places[:, 1]).reshape(layers, -1).mean(axis=1) for state in (start, end))
        assert ended == near(began, atol=SPACING / 4), "a layer has moved"


@pytest.mark.parametrize("density", [0.4, 3], ids=["light", "heavy"])
def test_cinematic_liquid_floats_what_is_light(gpu: Gpu, solver: Solver, density: float) -> None:
    tank, radius = Tank(solver, (14, 20, 14), metres=0.02), 1.8
    start = still(tank, columns(tank, 10), [body((7, 6.8, 7), radius, density)])
    with after(gpu, tank, start, 200) as end:
        level, height = np.percentile(end.places[:, 1], 97), end.bodies["centre"][0, 1]
        if density < 1:
            assert height + radius / 2 > level, "the ball has not come up"
        else:
            assert height - tank.low[1] < radius + SPACING, "the ball is not on the floor"
