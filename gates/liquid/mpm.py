"""MLS-MPM in float64, a function to a pass. Grids are by z, y and x, and hold momentum and then mass."""

from collections.abc import Iterator

import numpy as np

from ..parallel import in_parts
from .scenes import AT_REST_IN_A_CELL, State, Tank

MASS_UNIT = 2**20 - 1
MOST_SPEED, BULK_DAMPING, CORRECTION = 0.5, 0.5, 0.05
_AT_ONCE = 1 << 15


def capped(velocities: np.ndarray) -> np.ndarray:
    return velocities / np.maximum(1, np.linalg.norm(velocities, axis=-1, keepdims=True) / MOST_SPEED)


def stopped(tank: Tank, velocities: np.ndarray, places: np.ndarray) -> np.ndarray:
    least, most = np.where(places <= tank.low, 0, -np.inf), np.where(places >= tank.high, 0, np.inf)
    return np.clip(velocities, least, most)


def _stencil(tank: Tank, places: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each of a particle's 27 nodes: its index, its weight and the way to it."""
    nearest = np.floor(places + 0.5)
    ways = nearest - places + np.array([-1, 0, 1])[:, None, None]
    spline = np.where(abs(ways) < 0.5, 0.75 - ways**2, (1.5 - abs(ways)) ** 2 / 2)
    strides = np.cumprod((1, *tank.cells[:2]))
    middle = nearest.astype(int) @ strides
    for x, y, z in np.ndindex(3, 3, 3):
        weights = spline[x, :, 0] * spline[y, :, 1] * spline[z, :, 2]
        yield middle + strides @ (x - 1, y - 1, z - 1), weights, nearest - places + (x - 1, y - 1, z - 1)


def scattered(tank: Tank, state: State) -> tuple[np.ndarray, np.ndarray]:
    """The grid, and how many particles reach each node."""
    parts = in_parts(
        lambda part: _scattered(tank, state.places[part], state.motions[part]), len(state.places), 2 * _AT_ONCE
    )
    shaped = np.sum(parts, axis=0).T.reshape(*tank.cells[::-1], 5)
    return shaped[..., :4], shaped[..., 4:]


def _scattered(tank: Tank, places: np.ndarray, motions: np.ndarray) -> np.ndarray:
    places, motions = places.astype(np.float64), motions.astype(np.float64)
    # The quadratic spline's inertia is a quarter of a cell squared.
    stress = tank.stiffness * np.maximum(1 - places[:, 3], 0) / 0.25
    affine = motions[:, 1:, :3] + stress[:, None, None] * np.eye(3)
    grid = np.zeros((5, np.prod(tank.cells)))
    for nodes, weights, ways in _stencil(tank, places[:, :3]):
        momenta = weights * (motions[:, 0, :3] + np.einsum("pij,pj->pi", affine, ways)).T
        for sums, shares in zip(grid, (*momenta, weights, None), strict=True):
            sums += np.bincount(nodes, shares, len(sums))
    return grid


def node_velocities(tank: Tank, grid: np.ndarray) -> np.ndarray:
    held = grid[..., 3] > 0
    velocities = np.zeros((*held.shape, 3))
    free = grid[held, :3] / grid[held, 3:] - (0, tank.gravity, 0)
    velocities[held] = stopped(tank, capped(free), np.argwhere(held)[:, ::-1])
    return velocities


def gathered(tank: Tank, places: np.ndarray, velocities: np.ndarray, masses: np.ndarray) -> tuple[np.ndarray, ...]:
    """From the nodes' velocities and masses: the particles' places, velocities and affine velocities."""
    nodes = np.ascontiguousarray(velocities), np.ascontiguousarray(masses)
    parts = in_parts(lambda part: _gathered(tank, places[part], *nodes), len(places), _AT_ONCE)
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _gathered(tank: Tank, places: np.ndarray, velocities: np.ndarray, masses: np.ndarray) -> tuple[np.ndarray, ...]:
    places = places.astype(np.float64)
    velocity, gradient, mass = np.zeros((len(places), 3)), np.zeros((len(places), 3, 3)), np.zeros(len(places))
    for nodes, weights, ways in _stencil(tank, places[:, :3]):
        shares = weights[:, None] * velocities.reshape(-1, 3)[nodes]
        velocity += shares
        gradient += shares[:, :, None] * ways[:, None, :] / 0.25
        mass += weights * masses.ravel()[nodes]
    swelling = np.trace(gradient, axis1=1, axis2=2)
    tracked = places[:, 3] * np.exp(swelling)
    volumes = (1 - CORRECTION) * tracked + CORRECTION * np.minimum(tracked, AT_REST_IN_A_CELL / mass)
    moved = np.column_stack([np.clip(places[:, :3] + velocity, tank.low, tank.high), volumes])
    return moved, velocity, gradient - BULK_DAMPING * swelling[:, None, None] * np.eye(3) / 3
