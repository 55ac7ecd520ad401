"""The reference orbit of a view's centre."""

import functools
import math
from dataclasses import dataclass
from fractions import Fraction

import mpmath
import numpy as np

from .camera import View

BAILOUT = 512**2


@dataclass(frozen=True, eq=False)
class Orbit:
    #: Z_0 = 0 onward as (real, imaginary) rows, up to and including the first that escapes.
    points: np.ndarray
    #: A pixel that has followed this many points starts on the orbit again.
    length: int

    @property
    def useful_digits(self) -> float:
        """log10 of maxUseful: the zoom beyond which every pixel escapes together with the centre."""
        sizes = np.hypot(*self.points.T)
        if sizes[-1] ** 2 < BAILOUT:
            return math.inf
        return float(np.log10(2 * sizes[(sizes > 0) & (sizes <= 2)]).sum())

    def __str__(self) -> str:
        if math.isinf(self.useful_digits):
            return f"length {self.length}, does not escape, so no maxUseful"
        sizes = np.hypot(*self.points[:-1].T)
        amplification, crossing = np.log10(2 * sizes[sizes > 0]).sum(), np.argmax(np.hypot(*self.points.T) > 2)
        return (
            f"length {self.length}, beyond radius 2 at {crossing}, amplification 1e{amplification:.1f}, "
            f"maxUseful 1e{self.useful_digits:.0f}"
        )


def precision(view: View) -> int:
    """Bits: a pixel's size, and 128 more for the orbit's own chaos. Shallow views all share one orbit."""
    return max(512, 128 - math.floor(math.log2(view.pixel)))


def reference(view: View) -> Orbit:
    return _precise(view.real, view.imag, view.max_iterations, precision(view))


@functools.cache
def _precise(real: Fraction, imag: Fraction, max_iterations: int, bits: int) -> Orbit:
    context = mpmath.mp.clone()
    context.prec = bits
    centre = context.mpc(*(context.mpf(part.numerator) / part.denominator for part in (real, imag)))
    z, points = context.mpc(0), [0j]
    while len(points) <= max_iterations and abs(points[-1]) ** 2 < BAILOUT:
        z = z * z + centre
        points.append(complex(z))
    return Orbit(np.array(points).view(np.float64).reshape(-1, 2), len(points) - 1)


@functools.cache
def float64_reference(view: View) -> Orbit:
    """The convention of vulkanpturbprobe's published figures: plain float64, with the escaping point in use."""
    a, b = float(view.real), float(view.imag)
    points = [(0.0, 0.0)]
    while len(points) <= view.max_iterations and points[-1][0] ** 2 + points[-1][1] ** 2 < BAILOUT:
        p, q = points[-1]
        points.append(((p * p - q * q) + a, (p * q + p * q) + b))
    return Orbit(np.array(points), len(points))
