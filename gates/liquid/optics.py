"""The volume, and rays through it, in float64. Rays are rows of arrays, and those that have ended drop out."""

from dataclasses import dataclass

import numpy as np

from ..parallel import in_parts
from . import bodies
from .film import MARGIN, TEXELS_A_CELL, texels
from .scenes import AT_REST_IN_A_CELL, State, Tank

SUN = np.array([-0.36, 0.8, -0.48])
PARTICLE_UNIT, PHOTON_UNIT = 1024, 4096
SURFACE_DENSITY, REFRACTION, FAR = 0.35, 1.333, 1e4
_AT_ONCE = 1 << 15


def dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", first, second)


def volume_of(tank: Tank, state: State) -> np.ndarray:
    """By z, y and x: the liquid and its froth, in whole numbers."""
    sides = tank.high - tank.low
    first, sixteenths = np.divmod(np.floor(16 * (state.places[:, :3].astype(np.float64) - tank.low - 0.5)), 16)
    lift = np.sum(state.velocities.astype(np.float64) ** 2, axis=1) / (2 * tank.gravity)
    sums = np.zeros((2, sides.prod()))
    for corner in np.ndindex(2, 2, 2):
        shares = np.floor(np.where(corner, sixteenths, 16 - sixteenths).prod(axis=1) * PARTICLE_UNIT / 16**3 + 0.5)
        voxels = np.ravel_multi_index(tuple((first.astype(int) + corner).T[::-1]), sides[::-1], mode="clip")
        for channel, weights in zip(
            sums, (shares, np.floor(shares * np.interp(lift, (8, 32), (0, 1)) + 0.5)), strict=True
        ):
            channel += np.bincount(voxels, weights, len(channel))
    volume = sums.T.reshape(*sides[::-1], 2).astype(int)
    for axis in (2, 1, 0):
        padded = np.pad(volume, [(2, 2) if each == axis else (0, 0) for each in range(4)], mode="symmetric")
        volume = (np.lib.stride_tricks.sliding_window_view(padded, 5, axis) @ (1, 4, 6, 4, 1) + 8) // 16
    return volume


def interpolated(table: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Linearly on each axis. `places` lie within the table, and go in the reverse order of its axes."""
    sides = np.array(table.shape[::-1])
    first = np.minimum(places.astype(int), sides - 2)
    strides, shares = np.cumprod((1, *sides[:-1])), (places - first).T
    values = table.ravel()[(np.indices([2] * len(sides)).T @ strides)[..., None] + first @ strides]
    for share in shares[::-1]:
        values = values[0] + share * (values[1] - values[0])
    return values


def fresnel(along: np.ndarray, normals: np.ndarray, is_wet: np.ndarray | bool) -> np.ndarray:
    facing = np.clip(-dots(along, normals), 0, 1)
    in_air = np.where(is_wet, np.sqrt(np.maximum(1 - REFRACTION**2 * (1 - facing**2), 0)), facing)
    return 0.02 + 0.98 * (1 - in_air) ** 5


def reflected(along: np.ndarray, normals: np.ndarray) -> np.ndarray:
    return along - 2 * dots(along, normals)[:, None] * normals


def refracted(along: np.ndarray, normals: np.ndarray, is_wet: np.ndarray | bool) -> tuple[np.ndarray, np.ndarray]:
    """By Snell's law; and whether the ray gets through at all."""
    sideways = (along - dots(along, normals)[:, None] * normals) * np.where(is_wet, REFRACTION, 1 / REFRACTION)[
        ..., None
    ]
    left = 1 - dots(sideways, sideways)
    return sideways - np.sqrt(np.maximum(left, 0))[:, None] * normals, left >= 0


@dataclass(frozen=True)
class Legs:
    lengths: np.ndarray
    froth: np.ndarray
    meet_surface: np.ndarray


class World:
    def __init__(self, tank: Tank, volume: np.ndarray, solids: np.ndarray) -> None:
        self.tank, self.bodies = tank, solids
        # Both channels in one table, so that each voxel is fetched once.
        self._table = (volume[..., 0] + 1j * volume[..., 1]) / (PARTICLE_UNIT * AT_REST_IN_A_CELL)

    def field(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.tank.low, self.tank.high
        found = interpolated(self._table, np.clip(places - low - 0.5, 0, high - low - 1))
        glass = np.minimum(places - low, high - places)[:, ::2].min(axis=1)
        froth = found.imag * np.clip(1 - 1.25 * found.real, 0, 1) * np.clip(glass, 0, 1)
        return np.minimum(found.real - SURFACE_DENSITY, glass / 4), froth

    def normals(self, places: np.ndarray) -> np.ndarray:
        slopes = np.column_stack(
            [self.field(places - step)[0] - self.field(places + step)[0] for step in 0.75 * np.eye(3)]
        )
        slopes[:, 1] += 1e-6
        return slopes / np.linalg.norm(slopes, axis=1, keepdims=True)

    def march(
        self, starts: np.ndarray, along: np.ndarray, limits: np.ndarray, is_wet: np.ndarray, steps: np.ndarray
    ) -> Legs:
        """Takes what it uses off `steps`."""
        with np.errstate(divide="ignore"):
            planes = (np.stack([self.tank.low - 1, self.tank.high + 1])[:, None] - starts) / along
        gone, ends = np.maximum(planes.min(axis=0).max(axis=1), 0), np.minimum(planes.max(axis=0).min(axis=1), limits)
        legs = Legs(limits.copy(), np.zeros(len(gone)), np.zeros(len(gone), bool))
        rays = np.flatnonzero((gone <= ends) & (steps > 0))
        gone, last, last_gaps = gone[rays], gone[rays], np.ones(len(rays))
        while len(rays):
            steps[rays] -= 1
            density, froth = self.field(starts[rays] + gone[:, None] * along[rays])
            gaps = np.where(is_wet[rays], density, -density)
            over = gaps < 0
            legs.meet_surface[rays[over]] = True
            legs.lengths[rays[over]] = (last * gaps - gone * last_gaps)[over] / (gaps - last_gaps)[over]
            legs.froth[rays] += ~over * froth * (gone - last)
            go_on = ~over & (gone < ends[rays]) & (steps[rays] > 0)
            rays, last, last_gaps = rays[go_on], gone[go_on], gaps[go_on]
            gone = np.minimum(last + np.clip(4 * last_gaps, 0.4, 1.5), ends[rays])
        return legs

    def to_body(self, starts: np.ndarray, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far each ray goes to a body, and to which."""
        distances = np.full((len(self.bodies) + 1, len(starts)), FAR)
        for number, body in enumerate(self.bodies):
            offsets = body["centre"] - starts
            abreast = dots(offsets, along)
            room = body["reach"] ** 2 - dots(offsets, offsets) + abreast**2
            rays = np.flatnonzero((room >= 0) & (abreast >= -body["reach"]))
            gone = np.maximum(abreast[rays] - np.sqrt(room[rays]), 0)
            for _ in range(16):
                gaps = np.maximum(bodies.surface(body, starts[rays] + gone[:, None] * along[rays])[1], 0)
                gone += gaps
            distances[number, rays] = np.where(gaps < 0.05, gone, FAR)
        return distances.min(axis=0), distances.argmin(axis=0)

    def to_ground(self, starts: np.ndarray, along: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.where(along[:, 1] < 0, np.clip((self.tank.low[1] - starts[:, 1]) / along[:, 1], 0, FAR), FAR)

    def texels_of(self, places: np.ndarray) -> np.ndarray:
        return (places - self.tank.low + MARGIN)[:, ::2] * TEXELS_A_CELL - 0.5

    def sunlight(self, ray_steps: int) -> np.ndarray:
        across, back = texels(self.tank)
        z, x = (np.indices((2 * back, 2 * across)).reshape(2, -1) + 0.5) / (2 * TEXELS_A_CELL) - MARGIN
        return np.sum(in_parts(lambda part: self._photons(x[part], z[part], ray_steps), len(x), _AT_ONCE), axis=0)

    def _photons(self, x: np.ndarray, z: np.ndarray, ray_steps: int) -> np.ndarray:
        """The light of those that would reach the ground at these places."""
        tank, (across, back) = self.tank, texels(self.tank)
        height = (tank.high - tank.low)[1] / SUN[1]
        places = tank.low + np.column_stack([x, 0 * x, z]) + height * SUN
        along, count = np.tile(-SUN, (len(places), 1)), len(places)
        blocked = self.to_body(places, along)[0]
        legs = self.march(places, along, np.minimum(blocked, height), np.zeros(count, bool), np.full(count, ray_steps))
        energies, wet = PHOTON_UNIT / 4 * np.exp(-legs.froth), legs.meet_surface
        places[wet] -= legs.lengths[wet, None] * SUN
        normals = self.normals(places[wet])
        energies[wet] *= 1 - fresnel(along[wet], normals, False)
        along[wet] = refracted(along[wet], normals, False)[0]
        blocked[wet] = self.to_body(places[wet], along[wet])[0]
        energies[(blocked < FAR) | (along[:, 1] >= 0)] = 0
        first, shares = np.divmod(self.texels_of(places + self.to_ground(places, along)[:, None] * along), 1)
        light = np.zeros(back * across)
        for corner in np.ndindex(2, 2):
            at = first.astype(int) + corner
            on = ((at >= 0) & (at < (across, back))).all(axis=1)
            weights = np.floor(energies * np.where(corner, shares, 1 - shares).prod(axis=1) + 0.5)
            light += np.bincount(at[on] @ (1, across), weights[on], len(light))
        return light.reshape(back, across)
