"""What a state adds up to, and what must hold of it after any number of frames."""

import numpy as np

from pytest_mangekyo import Result, near

from .bodies import IMPULSE_UNIT
from .device import Liquid
from .mpm import MASS_UNIT
from .scenes import AT_REST_IN_A_CELL, MPM, Scene, State, Tank

#: Of the energy at the start. The sum leaves out the contacts' springs and MPM's affine motion, which give theirs back.
HIDDEN_ENERGY = 0.01
#: The liquid gives under its weight, and MPM lets particles crowd against the floor.
LEAST_VOLUME = 0.9


def momentum(state: State) -> np.ndarray:
    carried = state.bodies["mass"] @ state.bodies["velocity"] + state.impulses[:, 0].sum(axis=0) / IMPULSE_UNIT
    return state.velocities.sum(axis=0, dtype=np.float64) + carried


def energy(tank: Tank, state: State) -> float:
    """Of motion, of height above the floor, and of compression."""
    places, bodies = state.places.astype(np.float64), state.bodies
    motion = np.sum(state.velocities.astype(np.float64) ** 2) + bodies["mass"] @ np.sum(bodies["velocity"] ** 2, axis=1)
    turning = np.sum(bodies["spin"] * bodies["angular_momentum"])
    height = np.sum(places[:, 1] - tank.low[1]) + bodies["mass"] @ (bodies["centre"][:, 1] - tank.low[1])
    squeezed = np.minimum(places[:, 3], 1)
    return (motion + turning) / 2 + tank.gravity * height + tank.stiffness * np.sum(squeezed - 1 - np.log(squeezed))


def check_state(scene: Scene, state: State, frames: int) -> None:
    check_whole(scene.tank, state, ((frames - 1) % scene.period + 1) * scene.tank.solver.substeps)


def check_whole(tank: Tank, state: State, substeps: int) -> None:
    """That all of the liquid is still there."""
    for name, values in dict(places=state.places, motions=state.motions, bodies=state.bodies.view(np.float32)).items():
        assert np.isfinite(values).all(), f"the {name} are not all finite"
    for name, places in dict(particles=state.places[:, :3], bodies=state.bodies["centre"]).items():
        assert ((tank.low <= places) & (places <= tank.high)).all(), f"some {name} are outside the tank"
    assert state.motions[:, 0, 3] == near(substeps, atol=0), "not every particle has taken every substep"
    # No liquid lies lower than a level one.
    across, _, back = tank.high - tank.low
    depth = len(state.places) / AT_REST_IN_A_CELL / (across * back)
    assert state.places[:, 1].mean(dtype=np.float64) - tank.low[1] > LEAST_VOLUME * depth / 2, "the liquid has shrunk"


def check_energy(scene: Scene, later: list[State]) -> None:
    """Of states in one period, in order."""
    first, *energies = (energy(scene.tank, state) for state in (scene.start, *later))
    shares = np.array([first, *energies]) / first
    assert (shares - np.minimum.accumulate(shares)).max() < HIDDEN_ENERGY, f"energy grew: {shares.round(3)}"


def check_sums(liquid: Liquid, result: Result) -> None:
    """Of a result that has had every frame so far."""
    # SPH sums nothing in fixed point but what the bodies get.
    if liquid.tank.solver is MPM or liquid.body_count:
        assert not result[liquid.overflows].any(), "a fixed-point sum came near its overflow"
    if liquid.tank.solver is MPM:
        mass = liquid.count * MASS_UNIT
        assert result.nodes["mass"].sum(dtype=np.int64) == mass, "the grid's mass is not the particles'"
        weighed = int(result.weighed.sum(dtype=np.int64)) - mass * result.frames * MPM.substeps
        assert weighed % 2**32 == 0, "in some substep, the grid's mass was not the particles'"
