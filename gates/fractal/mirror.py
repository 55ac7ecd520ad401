"""The escape-time kernel on the CPU: float32, with every operation rounded by itself."""

import functools
from dataclasses import dataclass

import numpy as np

f32 = np.float32


@dataclass(frozen=True)
class View:
    width: int
    height: int
    centre: complex
    pixel: float
    max_iterations: int


@dataclass(frozen=True)
class Frame:
    counts: np.ndarray
    smooth: np.ndarray
    #: The pixels that are known to be in the set, and so are not iterated.
    interior: np.ndarray


#: The whole set, and the view that the published figures are for.
WHOLE_SET = View(128, 128, -0.75 + 0j, 3.5 / 128, 256)


def split(value: float) -> tuple[np.float32, np.float32]:
    high = f32(value)
    return high, f32(value - float(high))


def _axis(centre: float, pixel: float, length: int) -> np.ndarray:
    (centre_high, centre_low), (pixel_high, pixel_low) = split(centre), split(pixel)
    offset = np.arange(length, dtype=f32) - f32(length / 2)
    return np.asarray(((centre_high + offset * pixel_high) + centre_low) + offset * pixel_low)


def rounded(function: np.ufunc, values: np.ndarray | np.float32) -> np.ndarray:
    """By way of float64, since numpy's float32 functions differ from one processor to the next."""
    return np.asarray(function(np.asarray(values, np.float64)), f32)


@functools.cache
def render(view: View, stride: int = 1) -> Frame:
    """Every `stride`th row and column."""
    a, b = np.meshgrid(
        _axis(view.centre.real, view.pixel, view.width), _axis(view.centre.imag, view.pixel, view.height)
    )
    a, b = a[::stride, ::stride], b[::stride, ::stride]
    t = a - f32(0.25)
    q = t * t + b * b
    interior = (q * (q + t) <= (f32(0.25) * b) * b) | ((a + 1) * (a + 1) + b * b <= f32(1 / 16))

    counts = np.full(a.size, view.max_iterations, np.uint32)
    smooth = np.zeros(a.size, f32)
    running = np.flatnonzero(~interior)
    c_real, c_imag = a.ravel(), b.ravel()
    real, imag = np.zeros((2, running.size), f32)
    for n in range(view.max_iterations):
        squared = real * real + imag * imag
        out = squared >= 4
        radius = np.maximum(np.sqrt(squared[out]), f32(1.001))
        counts[running[out]] = n
        smooth[running[out]] = f32(n + 1) - rounded(np.log, rounded(np.log, radius)) / rounded(np.log, f32(2))
        running, real, imag = running[~out], real[~out], imag[~out]
        real, imag = (
            (real * real - imag * imag) + c_real[running],
            (real * imag + real * imag) + c_imag[running],
        )
    return Frame(counts.reshape(a.shape), smooth.reshape(a.shape), interior)
