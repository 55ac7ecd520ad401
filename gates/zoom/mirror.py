"""Perturbation with rebasing on the CPU, in float64 with every operation rounded by itself."""

import functools
from dataclasses import dataclass

import numpy as np

from .camera import View
from .orbit import BAILOUT, Orbit

#: Of a square of a distance: the eight roundings, either way, that go into the two that are compared.
TIE = 8 * 2.0**-52


@dataclass(frozen=True)
class Frame:
    counts: np.ndarray
    #: The pixels that came nearer to zero than to the orbit, by more than rounding can undo.
    rebased: np.ndarray


def offsets(view: View, rows: range, columns: range) -> tuple[np.ndarray, np.ndarray]:
    """Right and down from the centre, in pixels, for each pixel in turn."""
    right, down = np.meshgrid(np.array(columns) - view.width / 2, np.array(rows) - view.height / 2)
    return right.ravel(), down.ravel()


@functools.cache
def render(view: View, orbit: Orbit, rows: range, columns: range, nudge: float = 0) -> Frame:
    """`nudge` moves every pixel by that part of its width, which shows how many are at the mercy of rounding."""
    er, ei = ((offset + nudge) * view.pixel for offset in offsets(view, rows, columns))
    orbit_r, orbit_i = np.ascontiguousarray(orbit.points.T)
    counts, rebased = np.full(er.size, view.max_iterations, np.uint32), np.zeros(er.size, bool)
    pixels, m = np.arange(er.size), np.zeros(er.size, np.intp)
    dr, di = np.zeros((2, er.size))
    for n in range(view.max_iterations):
        zr, zi = orbit_r.take(m) + dr, orbit_i.take(m) + di
        size = zr * zr + zi * zi
        if (escaped := size >= BAILOUT).any():
            counts[pixels[escaped]] = n
            pixels, m, dr, di, er, ei, zr, zi, size = (v[~escaped] for v in (pixels, m, dr, di, er, ei, zr, zi, size))
            if not pixels.size:
                break
        apart = dr * dr + di * di
        if (restart := (size < apart) | (m >= orbit.length - 1)).any():
            rebased[pixels[size < apart * (1 - TIE)]] = True
            dr, di, m = np.where(restart, zr, dr), np.where(restart, zi, di), np.where(restart, 0, m)
        gr, gi = 2 * orbit_r.take(m) + dr, 2 * orbit_i.take(m) + di
        dr, di, m = (gr * dr - gi * di) + er, (gr * di + gi * dr) + ei, m + 1
    return Frame(counts.reshape(len(rows), -1), rebased.reshape(len(rows), -1))
