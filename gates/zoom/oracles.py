"""Two more precise answers than the mirror's: double-double differences, and direct iteration."""

import functools
from fractions import Fraction

import numpy as np

from .camera import View
from .mirror import offsets
from .orbit import BAILOUT, Orbit, precision

#: A value and what it lost to rounding.
Pair = tuple[np.ndarray, np.ndarray]
#: A pixel counts as settled if moving it this far, in pixels, leaves its count alone.
SETTLED_WITHIN = Fraction(1, 10**6)


def exact_sum(a: np.ndarray, b: np.ndarray) -> Pair:
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


def _halves(a: np.ndarray) -> Pair:
    spread = a * (2**27 + 1)
    high = spread - (spread - a)
    return high, a - high


def exact_product(a: np.ndarray, b: np.ndarray) -> Pair:
    (a_high, a_low), (b_high, b_low), product = _halves(a), _halves(b), a * b
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def _add(a: Pair, b: Pair) -> Pair:
    value, lost = exact_sum(a[0], b[0])
    return exact_sum(value, lost + (a[1] + b[1]))


def _multiply(a: Pair, b: Pair) -> Pair:
    value, lost = exact_product(a[0], b[0])
    return exact_sum(value, lost + (a[0] * b[1] + a[1] * b[0]))


@functools.cache
def double_double_counts(view: View, orbit: Orbit, rows: range, columns: range) -> np.ndarray:
    """The mirror's method on the same orbit, so it shows only what float64 loses in the differences.

    Each array's first axis is (real, imaginary).
    """
    places = np.array(offsets(view, rows, columns))
    e = exact_product(places, np.array(view.pixel))
    d: Pair = (np.zeros_like(places), np.zeros_like(places))
    counts = np.full(places.shape[1], view.max_iterations, np.uint32)
    pixels, m = np.arange(counts.size), np.zeros(counts.size, np.intp)
    points, zero, turned = np.ascontiguousarray(orbit.points.T), np.array(0.0), np.array([[-1.0], [1.0]])
    for n in range(view.max_iterations):
        z = _add((points.take(m, axis=1), zero), d)
        size = (z[0] * z[0]).sum(axis=0)
        restart = (size < (d[0] * d[0]).sum(axis=0)) | (m >= orbit.length - 1)
        d, m = (np.where(restart, z[0], d[0]), np.where(restart, z[1], d[1])), np.where(restart, 0, m)
        if (escaped := size >= BAILOUT).any():
            counts[pixels[escaped]] = n
            pixels, m = pixels[~escaped], m[~escaped]
            d, e = ((high[:, ~escaped], low[:, ~escaped]) for high, low in (d, e))
            if not pixels.size:
                break
        g = _add((2 * points.take(m, axis=1), zero), d)
        by_real = _multiply((g[0][0], g[1][0]), d)
        by_imag = _multiply((g[0][1], g[1][1]), (d[0][::-1] * turned, d[1][::-1] * turned))
        d, m = _add(_add(by_real, by_imag), e), m + 1
    return counts.reshape(len(rows), -1)


def direct_count(view: View, x: Fraction | int, y: Fraction | int) -> int:
    """z -> z^2 + c in fixed point on Python's integers, sharing no arithmetic with the reference orbit."""
    bits = precision(view)
    a, b = (round(part * (1 << bits)) for part in view.point(x, y))
    p = q = 0
    bailout = BAILOUT << 2 * bits
    for n in range(view.max_iterations):
        p_squared, q_squared = p * p, q * q
        if p_squared + q_squared >= bailout:
            return n
        p, q = ((p_squared - q_squared) >> bits) + a, (p * q >> bits - 1) + b
    return view.max_iterations


@functools.cache
def settled_sample(view: View, wanted: int) -> dict[tuple[int, int], int]:
    """True counts by (row, column), of random pixels that no rounding in float64 could tip over."""
    random = np.random.default_rng(0)
    sample: dict[tuple[int, int], int] = {}
    for x, y in random.integers(0, (view.width, view.height), (3 * wanted, 2)).tolist():
        count = direct_count(view, x, y)
        if all(direct_count(view, x + step, y + step) == count for step in (SETTLED_WITHIN, -SETTLED_WITHIN)):
            sample[y, x] = count
        if len(sample) == wanted:
            break
    return sample
