"""The mirrors of the scenes made of particles: a camera, and a depth test by sorting."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from ..parallel import in_parts
from .scene import Pixels, as_bytes, mix, phase_of, smoothstep

BACKGROUND = (4 / 255, 4 / 255, 12 / 255, 1)
_AT_ONCE = 1 << 16
#: Columns, rows, depths and colours.
Fragments = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def seen(flat: np.ndarray, height: np.ndarray, frame: int, pixels: Pixels) -> tuple[np.ndarray, np.ndarray]:
    """Places in the picture, and distances from the eye, of points in the ground plane and their height below it."""
    circled = flat * np.exp(1j * phase_of(frame))
    tilted = (height + 1j * circled.imag) * np.exp(0.95j)
    distance = 3 + tilted.imag
    middle = complex(0.5 * pixels.width, 0.44 * pixels.height)
    return middle + 1.65 * pixels.height * (circled.real + 1j * tilted.real) / distance, distance


def is_sampled(columns: np.ndarray, rows: np.ndarray, pixels: Pixels) -> np.ndarray:
    is_inside = (columns >= 0) & (columns < pixels.width) & (rows >= 0) & (rows < pixels.height)
    return is_inside & (columns % pixels.stride == 0) & (rows % pixels.stride == 0)


def nearest(batches: Iterable[Fragments], pixels: Pixels) -> np.ndarray:
    columns, rows, depths, colours = map(np.concatenate, zip(*batches, strict=True))
    image = np.tile(as_bytes(np.array(BACKGROUND)), (*pixels.indices[0].shape, 1))
    by_depth = np.argsort(depths)
    places, first = np.unique((rows // pixels.stride * image.shape[1] + columns // pixels.stride)[by_depth], True)
    image.reshape(-1, 4)[places, :3] = as_bytes(colours[by_depth[first]])
    return image


def orbits(count: int) -> np.ndarray:
    """Each one's radius, starting angle, height, and whole turns in one loop of the scene."""
    random = np.random.default_rng(42)
    radius = 0.02 + 1.2 * random.beta(1.3, 2.4, count)
    height = random.normal(0, 0.008 + 0.07 * np.exp(-((radius / 0.2) ** 2)))
    turns = np.ceil(random.uniform(0.7, 1.3, count) * 4 / (0.22 + radius))
    return np.stack([radius, random.uniform(0, 2 * np.pi, count), height, turns], axis=1).astype(np.float32)


def galaxy(paths: np.ndarray, ball_radius: float, frame: int, pixels: Pixels) -> np.ndarray:
    radius, start, height, turns = paths.astype(np.float64).T
    angle = start + phase_of(frame * turns.astype(np.int64))
    centre, distance = seen(
        radius * (np.cos(angle) + 0.72j * np.sin(angle)) * np.exp(5.5j * radius), height, frame, pixels
    )
    heat = turns * np.hypot(np.sin(angle), 0.72 * np.cos(angle)) / 14
    colour = mix([0.25, 0.55, 1], [1, 0.4, 0.7], smoothstep(0.3, 0.65, heat))
    colour = mix(colour, [1.3, 1.15, 0.8], smoothstep(0.6, 1, heat))
    size = 3 * ball_radius / distance
    reach = int(size.max() + 0.5)

    def fragments() -> Iterator[Fragments]:
        own_columns, own_rows = np.floor(centre.real).astype(int), np.floor(centre.imag).astype(int)
        for right, down in itertools.product(range(-reach, reach + 1), repeat=2):
            columns, rows = own_columns + right, own_rows + down
            rest = 1 - (abs(columns + 1j * rows + 0.5 + 0.5j - centre) / size) ** 2
            kept = (rest >= 0) & is_sampled(columns, rows, pixels)
            bulge = rest[kept, None]
            yield columns[kept], rows[kept], distance[kept], colour[kept] * (0.55 + 0.45 * bulge) + 0.2 * bulge**2

    return nearest(fragments(), pixels)


def knot(lanes: np.ndarray, edge: float, frame: int, pixels: Pixels) -> np.ndarray:
    def fragments(part: slice) -> Iterator[Fragments]:
        along, around, out, shimmer = np.pi / edge * lanes[part].T.astype(np.float64)
        tube = 0.085 + 0.012 * np.cos(5 * around + 40 * along) + 0.03 * abs(out / np.pi) ** 32
        section = 0.72 * (0.72 + 0.27 * np.exp(5j * along) + tube * np.exp(1j * around))
        centre, distance = seen(section.real * np.exp(2j * along), section.imag, frame, pixels)
        corner_columns, corner_rows = (np.floor(part + 0.5).astype(np.int32) for part in (centre.real, centre.imag))
        for left, up in itertools.product((0, 1), repeat=2):
            columns, rows = corner_columns - left, corner_rows - up
            kept = np.flatnonzero(is_sampled(columns, rows, pixels))
            light = (0.6 - 0.4 * np.sin(around[kept])) * (1.75 - 1.5 * (distance[kept] - 1) / 4)
            light *= 0.94 + 0.06 * np.cos(shimmer[kept])
            hue = (0.6, 0.55, 0.7) + (0.4, 0.25, 0.3) * np.cos(np.add.outer(2 * along[kept], [0, 1.7, 3.4]))
            yield columns[kept], rows[kept], distance[kept], hue * light[:, None]

    return nearest(itertools.chain(*in_parts(lambda part: list(fragments(part)), len(lanes), _AT_ONCE)), pixels)
