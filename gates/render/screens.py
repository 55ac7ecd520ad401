"""The mirrors of the other full-screen scenes."""

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np

from .scene import Pixels, exposed, mix, smoothstep

#: How far off Vulkan lets a sine or a cosine be, and by how many units in its last place an arctangent.
SINE_ERROR, ANGLE_ULPS = 2.0**-11, 4096
#: Ways in which the sines of a point's two parts may be that far off: towards each corner, outward and inward.
SINE_ERRORS: tuple[Callable[[np.ndarray], np.ndarray | complex], ...] = (
    *(partial(lambda turn, _: SINE_ERROR * (1 + 1j) * 1j**turn, turn) for turn in range(4)),
    *(partial(lambda way, z: way * SINE_ERROR * (np.sign(z.real) + 1j * np.sign(z.imag)), way) for way in (1, -1)),
)


def bloom(pixels: Pixels, layer: int, steps: int, phase: float, slack: int = 0) -> np.ndarray:
    """With a `slack` of 1 or -1, the brightest or darkest that the errors which Vulkan allows can make it."""
    place = pixels.places()
    length = np.hypot(abs(place), 2.45)
    middle = 3 * 2.45 / length
    half = np.sqrt(np.maximum(1.35**2 - 9 + middle**2, 0))
    columns, rows = pixels.indices
    start = (layer + ((columns + 2 * rows) % 4 + 0.5) / 4) / 2
    light = np.multiply.outer(np.exp(-1.1 * abs(place) ** 2), [0.05, 0.012, 0.09]) + np.array([0.001, 0.001, 0.004])
    for step in range(steps):
        along = (middle + half * (2 * (step + start) / steps - 1)) / length
        leaning = (along * place.imag + 1j * (along * 2.45 - 3)) * np.exp(0.6j)
        flat = (along * place.real + 1j * leaning.real) * np.exp(1j * phase)
        radius = np.hypot(abs(flat), leaning.imag) + 1e-4
        height = leaning.imag / radius
        around = np.angle(flat + 1e-6)
        angle = 7 * around + 2.2 * np.sin(4 * height + 3 * phase) + 2.5 * radius
        angle_error = 7 * ANGLE_ULPS * np.spacing(abs(around).astype(np.float32)) + 2.2 * SINE_ERROR
        error = SINE_ERROR + abs(np.cos(angle)) * angle_error
        turns = (-1, 1) if slack else (0,)
        glows = [_petals(np.sin(angle) + turn * error, radius, height, phase, slack) for turn in turns]
        extreme = np.max(glows, axis=0) if slack > 0 else np.min(glows, axis=0)
        glow = extreme + np.multiply.outer(np.exp(-45 * radius**2), [16, 9, 3])
        light += glow * (2 * half / steps)[..., None]
    return exposed(light)


def _petals(petals: np.ndarray, radius: np.ndarray, height: np.ndarray, phase: float, slack: int) -> np.ndarray:
    """`slack` is the way in which the two cosines err."""
    shell = radius / (1 + 0.24 * petals * (1 - height**2))
    ridge = (np.cos((19 * shell - 5 * phase) / 2) ** 2 + slack * SINE_ERROR / 2) ** 8
    strength = 11 * ridge * (np.exp(-5 * height**2) + 0.03) * (1 - smoothstep(0.8, 1.1, shell))
    hue = 0.52 + 0.48 * (np.cos(np.add.outer(4.6 * shell, [-1.2, 0.6, 2.2])) + slack * SINE_ERROR)
    return hue**2 * strength[..., None]


def quasicrystal(pixels: Pixels, layer: int, steps: int, phase: float, loss: float = 0) -> np.ndarray:
    """From how often each of the few directions comes up. Each turn shortens the points by the share `loss`."""
    directions = 5 + 2 * layer
    place = pixels.places() * (3.5 + 2.5 * layer) * (1 - loss * steps / 2)
    turned = np.multiply.outer(place, np.exp(2j * np.pi * np.arange(directions) / directions))
    waves = np.cos(2 * np.pi * turned.real) + 0.35 * np.cos(2 * np.pi * (turned * 0.618 * np.exp(0.3j)).real)
    level = waves @ np.bincount(np.arange(1, steps + 1) % directions, minlength=directions) / steps * directions**0.5
    thread = 0.3 * np.exp(-14 * (level - 0.55) ** 2) + smoothstep(0.4, 2.2, level) + 0.015
    return np.multiply.outer(thread, [(4, 0.5, 1), (0.2, 2.6, 3.4), (3.2, 2.4, 0.3), (0.9, 0.6, 4)][layer])


def sines(
    pixels: Pixels,
    layer: int,
    steps: int,
    phase: float,
    error: Callable[[np.ndarray], np.ndarray | complex] | None = None,
) -> np.ndarray:
    c = pixels.places() / (0.8 + 0.1 * np.cos(phase)) - 0.3
    z, total = np.zeros_like(c), np.zeros(c.shape)
    for _ in range(steps):
        z = np.sin((z * z + c).view(np.float64)).view(np.complex128)
        if error:
            z += error(z)
        total += z.real**2 + z.imag**2
    hue = 0.5 + 0.5 * np.cos(np.add.outer(5.5 * total / steps, [3.4, 2.6, 1.7]))
    return hue * (0.25 + 0.75 * np.minimum(2 * total / steps, 1))[..., None]


def _lattice(x: np.ndarray, y: np.ndarray, z: np.ndarray | int) -> np.ndarray:
    key = (x * 0x8DA6B343 + y * 0xD8163841 + z * 0xCB1AB31F).astype(np.uint32)
    return ((key ^ key // 2**13) * np.uint32(0x5BD1E995) // 2**8) / 2**24


def _octaves(point: np.ndarray) -> np.ndarray:
    """`point` has its three axes first."""
    total = np.zeros(point.shape[1:])
    for octave in range(5):
        cell = np.floor(point).astype(np.int64)
        far = smoothstep(0, 1, point - cell)
        weights = (1 - far, far)
        for i, j, k in itertools.product((0, 1), repeat=3):
            share = weights[i][0] * weights[j][1] * weights[k][2]
            total += 0.5 * 0.55**octave * share * _lattice(cell[0] + i, cell[1] + j, cell[2] + k)
        point = 2.1 * np.roll(point, -1, axis=0) + np.reshape([3.7, 1.3, 5.9], (3, 1, 1))
    return total


def nebula(pixels: Pixels, layer: int, steps: int, phase: float) -> np.ndarray:
    place = pixels.places()
    ray = np.array([place.real, place.imag, np.full(place.shape, 2.2)]) / np.hypot(abs(place), 2.2)
    drift = np.reshape([1.5 * np.cos(phase), 1.5 * np.sin(phase), 4], (3, 1, 1))
    stride = 1.6 / steps
    light, thickness = np.zeros((*place.shape, 3)), np.zeros(place.shape)
    for step in range(steps):
        point = ray * (2.2 + (step + 0.5) * stride)
        warp = _octaves(1.1 * point + drift)
        cloud = _octaves(1.7 * point + np.roll(drift, 1, axis=0) + 2.4 * warp)
        lit = 1 / (0.12 + ((point - np.reshape([0.3, -0.1, 3.1], (3, 1, 1))) ** 2).sum(axis=0))
        gas = mix([0.02, 0.3, 0.62], [1, 0.2, 0.12], smoothstep(0.42, 0.6, warp))
        glow = gas * 5.5 * np.exp(-900 * (cloud - 0.55) ** 2)[..., None] + np.multiply.outer(0.03 * lit, [1, 0.8, 0.7])
        light += glow * (np.exp(-thickness) * stride * lit)[..., None]
        thickness += 13 * smoothstep(0.54, 0.7, cloud) * stride
    sky = np.add.outer(1.5 * smoothstep(0.9975, 1, _lattice(*pixels.indices, 7)), [0.002, 0.003, 0.012])
    return exposed(light + np.exp(-thickness)[..., None] * sky)
