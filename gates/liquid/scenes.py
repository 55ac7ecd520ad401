"""Tanks, and what is in them at the start. Lengths are in cells, times in substeps and masses in particles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from . import bodies

STANDARD_GRAVITY = 9.81
SPACING = 2 / 3
AT_REST_IN_A_CELL = SPACING**-3
Triple = tuple[int, int, int]


@dataclass(frozen=True)
class Solver:
    name: str
    #: In a frame.
    substeps: int
    #: Of the scene, in a substep.
    seconds: float
    #: In cells a substep, near the most at which the solver is stable.
    sound_speed: float
    #: The sort's bins to a cell, along x and along the other two.
    bins: tuple[float, float]


MPM = Solver("mpm", 10, 1 / 750, 0.45, bins=(1, 0.25))
SPH = Solver("sph", 5, 1 / 500, 0.5, bins=(1.5, 0.75))
SOLVERS = {solver.name: solver for solver in (MPM, SPH)}


@dataclass(frozen=True)
class Tank:
    solver: Solver
    cells: Triple
    #: From the edge of the grid to the walls.
    margin: Triple = (3, 3, 3)
    #: Of a cell.
    metres: float = 0.04
    #: In m/s^2.
    pull: float = STANDARD_GRAVITY

    @property
    def low(self) -> np.ndarray:
        return np.array(self.margin)

    @property
    def high(self) -> np.ndarray:
        return np.subtract(self.cells, self.margin)

    def bins_of(self, places: ArrayLike) -> np.ndarray:
        """In single precision, which decides them."""
        along, across = self.solver.bins
        return ((np.asarray(places, np.float32) - 0.5) * np.array([along, across, across], np.float32)).astype(int)

    @property
    def bins(self) -> np.ndarray:
        return self.bins_of(self.cells) + 1

    @property
    def gravity(self) -> float:
        return self.pull * self.solver.seconds**2 / self.metres

    @property
    def stiffness(self) -> float:
        return self.solver.sound_speed**2


@dataclass(frozen=True)
class State:
    #: Each ends in the particle's volume over its volume at rest.
    places: np.ndarray
    #: By particle and row. The first row is the velocity and the age; under MPM the affine velocity follows.
    motions: np.ndarray
    bodies: np.ndarray
    #: What the particles have given each body, and its moment. The bodies take it in the next substep.
    impulses: np.ndarray

    @property
    def velocities(self) -> np.ndarray:
        return self.motions[:, 0, :3]


def still(tank: Tank, places: np.ndarray, solids: Sequence[np.ndarray] = ()) -> State:
    """Particles and bodies at rest, without the particles that a body would displace."""
    records = np.stack(solids) if solids else np.zeros(0, bodies.BODY)
    for solid in solids:
        places = places[bodies.surface(solid, places[:, :3])[1] > SPACING / 2]
    rows = 4 if tank.solver is MPM else 1
    motions, impulses = np.zeros((len(places), rows, 4), np.float32), np.zeros((len(records), 2, 3), np.int32)
    return State(places.astype(np.float32), motions, records, impulses)


def moving(state: State, velocities: ArrayLike) -> State:
    motions = state.motions.copy()
    motions[:, 0, :3] = velocities
    return replace(state, motions=motions)


def block(corner: ArrayLike, counts: Triple) -> np.ndarray:
    """Of particles under no pressure."""
    lattice = np.indices(counts).reshape(3, -1).T
    return np.column_stack([corner + (lattice + 0.5) * SPACING, np.ones(len(lattice))])


def columns(tank: Tank, layers: int, dam: Triple = (0, 0, 0)) -> np.ndarray:
    """A pool with a dam on one corner, in particles, each pressed by the weight of those above it."""
    across, _, back = np.rint((tank.high - tank.low) / SPACING).astype(int)
    heights = np.full((back, 1, across), layers)
    heights[: dam[2], :, : dam[0]] += dam[1]
    z, layer, x = np.indices((back, heights.max(), across))
    volumes = 1 / (1 + tank.gravity * SPACING * np.maximum(heights - layer - 0.5, 0) / tank.stiffness)
    lattice = np.stack([x + 0.5, np.cumsum(volumes, axis=1) - volumes / 2, z + 0.5], axis=-1)
    return np.concatenate([tank.low + SPACING * lattice, volumes[..., None]], axis=-1)[layer < heights]


def body(
    centre: ArrayLike, rounding: float, density: float, core: ArrayLike = 0, colour: ArrayLike = 1, **rest: float
) -> np.ndarray:
    """`density` is a share of the liquid's."""
    return bodies.solid(centre, core, rounding, density * AT_REST_IN_A_CELL, colour, **rest)


@dataclass(frozen=True)
class Scene:
    tank: Tank
    start: State
    #: Of the scene, between restarts.
    seconds: float
    ray_steps: int = 352

    @property
    def period(self) -> int:
        return round(self.seconds / (self.tank.solver.substeps * self.tank.solver.seconds))


def pool(solver: Solver) -> Scene:
    """A dam breaks into a pool with three balls, two crates and a log, and an iron ball drops in."""
    tank = Tank(solver, (128, 64, 96), margin=(8, 3, 12))
    solids = [
        body((58, 12.6, 60), 5.5, 0.3, colour=(0.9, 0.06, 0.04), stripes=0.95, yaw=0.6),
        body((92, 11.6, 30), 4.5, 0.35, colour=(1.0, 0.62, 0.02), stripes=1.15, yaw=2),
        body((24, 11.2, 72), 4, 0.35, colour=(0.02, 0.55, 0.2), stripes=1.3, yaw=1),
        body((66, 10.6, 28), 1, 0.45, core=(4, 2.5, 4), colour=(0.95, 0.3, 0.03), yaw=0.5),
        body((100, 10.4, 66), 1, 0.5, core=(5, 2, 3), colour=(0.75, 0.1, 0.4), yaw=-0.4),
        body((78, 10, 48), 2.8, 0.55, core=(8, 0, 0), colour=(0.38, 0.19, 0.07), yaw=1.1),
        body((80, 54, 70), 4, 4, colour=(0.05, 0.05, 0.06)),
    ]
    return Scene(tank, still(tank, columns(tank, 11, dam=(42, 42, 72)), solids), seconds=4)


def dam(solver: Solver) -> Scene:
    tank = Tank(solver, (96, 56, 64), margin=(6, 3, 8), metres=0.035)
    return Scene(tank, still(tank, columns(tank, 0, dam=(45, 56, 72))), seconds=4, ray_steps=160)


def basin(solver: Solver) -> Scene:
    """The pool in small, with cells so short that much happens within its few frames."""
    tank = Tank(solver, (18, 16, 14), metres=0.01)
    solids = [
        body((11.5, 5.6, 6), 1.6, 0.4, colour=(0.9, 0.06, 0.04), stripes=3),
        body((11, 7.9, 8), 0.8, 2, core=(1.2, 0.3, 0.6), colour=(1.0, 0.62, 0.02), yaw=0.5),
    ]
    return Scene(tank, still(tank, columns(tank, 4, dam=(6, 7, 8)), solids), seconds=0.08)


def puddle(solver: Solver) -> Scene:
    """The dam in small."""
    tank = Tank(solver, (18, 16, 14), metres=0.01)
    return Scene(tank, still(tank, columns(tank, 0, dam=(8, 9, 12))), seconds=0.08, ray_steps=160)


SCENES = {scene.__name__: scene for scene in (pool, dam, basin, puddle)}
