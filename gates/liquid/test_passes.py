"""Each pass of cinematic_liquid against numpy, on states that reach every branch."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mangekyo import Gpu, near

from .device import Liquid, chain, scan
from .passes import check_substep
from .scenes import SOLVERS, Solver, State, Tank, body, still

pytestmark = [pytest.mark.quick, pytest.mark.formal]


def stirred(tank: Tank) -> State:
    """Spray that is too fast, a crowd, particles on the walls, and bodies that spin into it all and into each other."""
    random = np.random.default_rng(8)
    spray = np.clip(random.uniform(tank.low - 0.5, tank.high + 0.5, (900, 3)), tank.low, tank.high)
    places = np.vstack([spray, random.uniform((14, 3, 3), (17, 5, 5), (300, 3))])
    state = still(tank, np.column_stack([places, random.uniform(0.8, 1.3, len(places))]))
    state.motions[..., :3] = random.normal(0, 0.2, state.motions[..., :3].shape)
    solids = np.stack([body((4.5, 4.5, 8), 2, 0.5), body((7.5, 5, 9), 0.7, 2, core=(1.5, 1, 1), yaw=0.7)])
    for name in ("velocity", "spin"):
        solids[name] = random.normal(0, 0.05, (2, 3))
    solids["angular_momentum"] = solids["inertia"] * solids["spin"]
    return replace(state, bodies=solids, impulses=np.zeros((2, 2, 3), np.int32))


@pytest.mark.parametrize("solver", SOLVERS.values(), ids=list(SOLVERS))
def test_cinematic_liquid_pass_by_pass(gpu: Gpu, solver: Solver) -> None:
    tank = Tank(solver, (26, 14, 16))
    liquid = Liquid(gpu, tank, start := stirred(tank))
    # The second meets what the first has left behind.
    check_substep(liquid, check_substep(liquid, start))


def test_cinematic_liquid_scan(gpu: Gpu) -> None:
    def check(length: int, most: int, seed: int) -> None:
        counts = np.random.default_rng(seed).integers(0, most, length, np.uint32, endpoint=True)
        starts = gpu.buffer(length, np.uint32)
        scanned = chain(scan(gpu, gpu.buffer(counts), starts)).run()
        assert scanned[starts] == near(np.cumsum(counts, dtype=np.uint32) - counts, ulp=0)

    # Not as @example, under which hypothesis calls a skip a failing example.
    for length, most in (1024, 9), (1025, 9), (1024**2 + 1, 2**32 - 1):
        check(length, most, seed=0)
    anywhere = given(length=st.integers(1, 5000), most=st.sampled_from([1, 9, 2**32 - 1]), seed=st.integers(0, 99))
    settings(max_examples=12, deadline=None, derandomize=True, database=None)(anywhere(check))()
