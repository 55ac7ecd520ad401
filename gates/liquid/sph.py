"""SPH in float64, with neighbours by brute force."""

import itertools

import numpy as np

from ..parallel import in_parts
from .mpm import capped
from .scenes import SPACING, Tank

REACH = 2 * SPACING
VISCOSITY, SOFTENING = 0.02, 0.01
_LATTICE = SPACING * (np.indices((5, 5, 5)).reshape(3, -1).T - 2)


def _wendland(distances: np.ndarray) -> np.ndarray:
    share = np.minimum(distances / REACH, 1)
    return (1 - share) ** 4 * (1 + 4 * share)


_AT_REST = _wendland(np.linalg.norm(_LATTICE, axis=1))
_NEXT_LAYER_SHARE = _AT_REST[_LATTICE[:, 0] > 0].sum() / _AT_REST.sum()


def pairs(places: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each one's place in `chosen`, and a neighbour of it. A particle is its own neighbour too."""
    along, exact = np.ascontiguousarray(places[:, 0]), places.astype(np.float64)

    def neighbours(particle: int) -> np.ndarray:
        slab = np.flatnonzero(abs(along - along[particle]) < 2 * REACH)
        return slab[np.sum((exact[slab] - exact[particle]) ** 2, axis=1) < REACH**2]

    others = list(itertools.chain(*in_parts(lambda part: list(map(neighbours, chosen[part])), len(chosen), 256)))
    return np.repeat(np.arange(len(chosen)), list(map(len, others))), np.concatenate(others)


def _walls(tank: Tank, places: np.ndarray) -> np.ndarray:
    to_images = 2 * abs(np.minimum(places - tank.low, tank.high - places))
    return 1 - np.prod(1 - _NEXT_LAYER_SHARE * _wendland(to_images) / _wendland(np.array(SPACING)), axis=-1)


class Sample:
    """Some of the particles, with their neighbours among all."""

    def __init__(self, tank: Tank, places: np.ndarray, chosen: np.ndarray) -> None:
        self._tank, self._chosen, self._places = tank, chosen, places[chosen].astype(np.float64)
        self.own, self.others = pairs(places, chosen)
        self._apart = self._places[self.own] - places[self.others]
        self._distances = np.linalg.norm(self._apart, axis=1)

    def densities(self) -> np.ndarray:
        return np.bincount(self.own, _wendland(self._distances)) / _AT_REST.sum() + _walls(self._tank, self._places)

    def accelerated(self, densities: np.ndarray, velocities: np.ndarray) -> np.ndarray:
        """From every particle's density and velocity, the velocities of the chosen after a substep."""
        tank, own, others = self._tank, self._chosen[self.own], self.others
        densities, velocities = densities.astype(np.float64), velocities.astype(np.float64)
        pressed = tank.stiffness * np.maximum(densities - 1, 0) / densities**2
        parting = np.sum((velocities[own] - velocities[others]) * self._apart, axis=1)
        strengths = pressed[own] + pressed[others] - VISCOSITY * parting / (self._distances**2 + SOFTENING)
        gradients = -20 / REACH**2 * (1 - self._distances[:, None] / REACH) ** 3 * self._apart / _AT_REST.sum()
        after = velocities[self._chosen] - (0, tank.gravity, 0)
        np.subtract.at(after, self.own, strengths[:, None] * gradients)
        nudges = 1e-6 * np.eye(3)
        slopes = (_walls(tank, self._places[:, None] + nudges) - _walls(tank, self._places[:, None] - nudges)) / 2e-6
        return capped(after - pressed[self._chosen, None] * slopes)
