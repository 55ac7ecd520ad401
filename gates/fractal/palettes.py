"""The palettes, the dither and the packing of colours on the CPU."""

import functools
from collections.abc import Callable

import numpy as np

from .mirror import View, f32, render, rounded


def _greyscale(smooth: np.ndarray) -> np.ndarray:
    turns = smooth * f32(0.02)
    ripple = f32(0.5) + f32(0.5) * rounded(np.sin, smooth * f32(0.12))
    return np.repeat((turns - np.floor(turns)) * f32(0.75) + ripple * f32(0.25), 3, axis=-1)


def _ember(smooth: np.ndarray) -> np.ndarray:
    heat = np.interp(smooth.astype(np.float64) % 64, [0, 32, 64], [0, 3, 0])
    return (heat - [0, 1, 2]).astype(f32)


def _lagoon(smooth: np.ndarray) -> np.ndarray:
    return f32(0.5) + f32(0.5) * rounded(np.cos, smooth * f32(0.15) + np.array([3.0, 3.6, 4.2], f32))


#: Each palette's red, green and blue from the smooth value, and its colour inside the set.
PALETTES: dict[str, tuple[Callable[[np.ndarray], np.ndarray], tuple[float, float, float]]] = {
    "greyscale": (_greyscale, (0, 0, 0)),
    "ember": (_ember, (0, 0, 0.125)),
    "lagoon": (_lagoon, (0, 0, 0)),
}


def bayer(side: int) -> np.ndarray:
    if side == 1:
        return np.zeros((1, 1), f32)
    quarter = 4 * bayer(side // 2)
    return np.block([[quarter, quarter + 2], [quarter + 3, quarter + 1]])


@functools.cache
def colours(view: View, palette: str, dither: float = 0) -> np.ndarray:
    """Words of the form 0xAARRGGBB. The `gradient` palette shows only a pixel's place."""
    row, column = np.mgrid[: view.height, : view.width]
    if palette == "gradient":
        levels = np.stack([column / (view.width - 1), row / (view.height - 1), 0 * row], axis=-1).astype(f32)
    else:
        frame, (outside, inside) = render(view), PALETTES[palette]
        levels = outside(frame.smooth[..., None])
        levels[frame.counts == view.max_iterations] = inside
    offset = f32(dither) * ((bayer(8)[row % 8, column % 8] + f32(0.5)) / f32(64) - f32(0.5))
    values = np.clip((np.clip(levels, 0, 1) * f32(255) + f32(0.5)) + offset[..., None], 0, 255).astype(np.uint32)
    return np.uint32(0xFF000000) | values[..., 0] << 16 | values[..., 1] << 8 | values[..., 2]


def rgba(words: np.ndarray) -> np.ndarray:
    return (words[..., None] >> np.array([16, 8, 0, 24], np.uint32)).astype(np.uint8)
