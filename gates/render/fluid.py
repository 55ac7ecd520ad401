"""The mirror of one frame of the fluid, and of its picture. Fields are by row and column."""

import numpy as np

from .scene import Pixels, as_bytes, exposed, phase_of

#: Where a cell's four values lie, from its centre.
_OFFSETS = (-0.5, -0.5j, 0, 0)
_KEPT = (0.999, 0.999, 0.996, 0.996)
#: The pressure's passes divide the error of all but the longest waves by at least this.
SHRINKING = 20


def sampled(state: np.ndarray, lane: int, place: np.ndarray) -> np.ndarray:
    own = place - _OFFSETS[lane]
    total = np.zeros(place.shape)
    for column in (np.floor(own.real), np.floor(own.real) + 1):
        for row in (np.floor(own.imag), np.floor(own.imag) + 1):
            value = state[row.astype(int) % len(state), column.astype(int) % len(state), lane]
            total += value * (1 - abs(own.real - column)) * (1 - abs(own.imag - row))
    return total


def advected(state: np.ndarray, frame: int) -> np.ndarray:
    grid = len(state)
    centres = np.add.outer(1j * np.arange(grid), np.arange(grid))
    moved = np.empty(state.shape)
    for lane, offset in enumerate(_OFFSETS):
        here = centres + offset
        moved[..., lane] = _KEPT[lane] * sampled(
            state, lane, here - sampled(state, 0, here) - 1j * sampled(state, 1, here)
        )
    for jet, (sign, sways) in enumerate(((1, 19), (-1, 25))):
        nozzle = 0.5 + 0.5j - sign * (0.36 + 0.03j)
        reach = 0.2 * np.exp(-(abs((centres + 0.5 + 0.5j) / grid - nozzle) ** 2) / 0.0003)
        push = sign * grid / 48 * np.exp(0.6j * np.sin(sways * phase_of(frame)))
        for lane, target, share in ((0, push.real, reach), (1, push.imag, reach), (2 + jet, 1.6, 2 * reach)):
            moved[..., lane] += share * (target - moved[..., lane])
    return moved


def divergence(state: np.ndarray) -> np.ndarray:
    across, down = state[..., 0].astype(np.float64), state[..., 1].astype(np.float64)
    return np.diff(across, axis=1, append=across[:, :1]) + np.diff(down, axis=0, append=down[:1])


def contraction(passes: int) -> float:
    """What one plain pass leaves of the longest wave that `passes` accelerated ones divide by SHRINKING."""
    return 1 / np.cosh(np.arccosh(SHRINKING) / passes)


def relaxed(guess: np.ndarray, outflow: np.ndarray, passes: int) -> np.ndarray:
    """All passes at once: the error of each wave is multiplied by a Chebyshev polynomial of its length."""
    cosines = np.cos(2 * np.pi * np.arange(len(guess)) / len(guess))
    laplacian = 2 * np.add.outer(cosines, cosines) - 4
    plain = 1 + (1 + contraction(passes)) * laplacian / 8
    left = np.polynomial.Chebyshev.basis(passes)(plain / contraction(passes)) / SHRINKING
    # The mean, whose Laplacian is 0, stays as it is.
    exact = np.fft.fft2(outflow) / np.where(laplacian < 0, laplacian, np.inf)
    return np.fft.ifft2(left * np.fft.fft2(guess) + (1 - left) * exact).real


def projected(moved: np.ndarray, pressure: np.ndarray) -> np.ndarray:
    state = moved.astype(np.float64)
    for lane, axis in ((0, 1), (1, 0)):
        state[..., lane] -= pressure - np.roll(pressure, 1, axis)
    return state


def picture(state: np.ndarray, pixels: Pixels) -> np.ndarray:
    place = (pixels.places() * pixels.height / 2 / pixels.width + 0.5 + 0.5j) * len(state) - 0.5 - 0.5j
    dyes = np.maximum(np.dstack([sampled(state, lane, place) for lane in (2, 3)]), 0)
    inks = dyes * (0.25 + 2.5 * dyes) * (1 + 0.3 * np.cos(40 * dyes))
    light = inks @ np.array([[3, 0.55, 0.1], [0.08, 1, 3]]) + np.array([0.001, 0.001, 0.004])
    return as_bytes(np.dstack([exposed(light), np.ones(place.shape)]))
