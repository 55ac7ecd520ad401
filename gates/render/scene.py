"""What the mirrors share: the scene's clock, the pixels to work out, and the hash that proves a step count.

Mirrors work in float64 on whole arrays. Places in a plane are complex numbers, so that turning is multiplying.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

PERIOD = 3600


def phase_of(frame: int | np.ndarray) -> np.ndarray:
    return 2 * np.pi * np.asarray(frame % PERIOD) / PERIOD - np.pi


def smoothstep(low: float, high: float, value: np.ndarray) -> np.ndarray:
    share = np.clip((value - low) / (high - low), 0, 1)
    return share**2 * (3 - 2 * share)


def mix(first: ArrayLike, second: ArrayLike, share: np.ndarray) -> np.ndarray:
    """Between two colours, by one share for each pixel."""
    return np.multiply(first, 1 - share[..., None]) + np.multiply(second, share[..., None])


def exposed(light: np.ndarray) -> np.ndarray:
    return np.sqrt(-np.expm1(-light))


def as_bytes(colour: np.ndarray) -> np.ndarray:
    return np.rint(255 * np.clip(colour, 0, 1)).astype(np.uint8)


@dataclass(frozen=True)
class Pixels:
    """Every `stride`th pixel of a picture, both ways."""

    width: int
    height: int
    stride: int = 1

    @classmethod
    def spread(cls, width: int, height: int, most: int) -> "Pixels":
        # Odd, so that the sample meets every place in a rasterizer's block.
        return cls(width, height, int(np.ceil(np.sqrt(width * height / most))) | 1)

    def of(self, image: np.ndarray) -> np.ndarray:
        return image[:: self.stride, :: self.stride]

    @property
    def indices(self) -> tuple[np.ndarray, np.ndarray]:
        """Their columns and rows."""
        rows, columns = np.mgrid[: self.height : self.stride, : self.width : self.stride]
        return columns, rows

    def places(self, offset: complex = 0) -> np.ndarray:
        """With the centre at 0 and the lower edge at 1j. `offset` is in pixels."""
        columns, rows = self.indices
        return (2 * (columns + 1j * rows + 0.5 + 0.5j + offset) - complex(self.width, self.height)) / self.height

    def proofs(self, layer: int, steps: int) -> np.ndarray:
        columns, rows = self.indices
        state = (columns + rows * 2**14 + layer * 2**28).astype(np.uint32)
        for _ in range(steps):
            state = (state ^ state // 2**15) * np.uint32(0x2C1B3C6D) + np.uint32(0x9E3779B9)
        return state // 2**24


#: From pixels, a layer, a number of steps and the phase, to colours from 0 to 1.
Shade = Callable[[Pixels, int, int, float], np.ndarray]


def layered(shade: Shade, layers: int, pixels: Pixels, steps: int, frame: int) -> np.ndarray:
    """RGBA bytes: the mean of the layers' colours, and in alpha the sum of their shares of the proof."""
    phase = float(phase_of(frame))
    colour = sum(255 * np.clip(shade(pixels, layer, steps, phase) / layers, 0, 1) for layer in range(layers))
    alpha = sum(pixels.proofs(layer, steps) // layers for layer in range(layers))
    return np.dstack([np.minimum(np.rint(colour), 255), alpha]).astype(np.uint8)
