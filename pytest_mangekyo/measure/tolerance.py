"""Which values lie outside a tolerance, and by how much."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .chunks import LENGTH, chunks
from .exact import as_floats, exact_distance, is_wide

#: Any of `ulp`, `rtol` and `atol`.
Bounds = dict[str, np.ndarray]


class Miss(NamedTuple):
    at: int
    error: float
    steps: float | None
    excess: float


class Misses(NamedTuple):
    """Some of the values that lie outside, in order."""

    #: Their flat indices.
    at: np.ndarray
    is_nan: np.ndarray
    error: np.ndarray
    #: The error in ulp, if the tolerance has those.
    steps: np.ndarray | None
    #: How many times its bound the error is.
    excess: np.ndarray

    def worst(self) -> Miss:
        # A bound of zero makes every excess infinite, so ties go to the largest error.
        n = np.where(self.excess == self.excess.max(), self.error, -1).argmax()
        return Miss(int(self.at[n]), self.error[n], None if self.steps is None else self.steps[n], self.excess[n])


def misses(actual: np.ndarray, expected: np.ndarray, bounds: Bounds) -> Iterator[Misses]:
    """`expected` and the bounds broadcast to `actual`. Only what a quick look leaves in doubt is judged in full."""
    is_exact = any(map(is_wide, (actual, expected, *bounds.values())))
    bounds = {name: bound for name, bound in bounds.items() if name != "rtol" or bound.any()}
    # Asking the system for it anew in each chunk would take longer than the arithmetic.
    room = np.empty((2, min(actual.size, LENGTH)))
    for start, (got, wanted, *pieces) in chunks(actual, expected, *bounds.values()):
        here = dict(zip(bounds, pieces if is_exact else map(as_floats, pieces), strict=True))
        with np.errstate(all="ignore"):
            is_sure = _are_equal_integers(got, wanted) if is_exact else _are_plainly_near(got, wanted, here, room)
            if is_sure.all():
                continue
            at = np.flatnonzero(~is_sure)
            found = _judged(start + at, got[at], wanted[at], {name: here[name][at] for name in here}, is_exact)
        if found.at.size:
            yield found


def _are_equal_integers(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    are_whole = actual.dtype.kind in "biu" and expected.dtype.kind in "biu"
    return actual == expected if are_whole else np.zeros(actual.shape, bool)


def _are_plainly_near(actual: np.ndarray, expected: np.ndarray, bounds: Bounds, room: np.ndarray) -> np.ndarray:
    """False for NaN and infinities, and for steps that cross zero."""
    is_near = _are_equal_integers(actual, expected)
    if "ulp" in bounds and actual.dtype.kind == "f" and actual.dtype.isnative:
        rounded = expected.astype(actual.dtype, copy=False)
        a, b = (one.view(f"i{actual.itemsize}") for one in (actual, rounded))
        is_near = (np.abs(a - b) <= bounds["ulp"]) & (a ^ b >= 0) & np.isfinite(actual) & np.isfinite(rounded)
    if bounds.keys() - {"ulp"} and not is_near.all():
        distance, wanted = room[:, : actual.size]
        distance[:], wanted[:] = actual, expected
        np.abs(np.subtract(distance, wanted, out=distance), out=distance)
        is_near |= (distance <= _allowed(wanted, bounds, out=wanted)) & (distance < np.inf)
    return is_near


def _allowed(wanted: np.ndarray, bounds: Bounds, out: np.ndarray | None = None) -> np.ndarray:
    if "rtol" not in bounds:
        return bounds.get("atol", np.zeros(()))
    allowed = np.abs(wanted, out=out)
    allowed *= as_floats(bounds["rtol"])
    if "atol" in bounds:
        allowed += as_floats(bounds["atol"])
    return allowed


def _judged(at: np.ndarray, actual: np.ndarray, expected: np.ndarray, bounds: Bounds, is_exact: bool) -> Misses:
    got, wanted = as_floats(actual), as_floats(expected)
    distance = exact_distance(actual, expected) if is_exact else np.abs(got - wanted)
    allowed = _allowed(wanted, bounds)
    close = distance <= allowed
    error, steps = as_floats(distance), None
    excess = error / as_floats(allowed)
    if "ulp" in bounds:
        steps = _steps(actual, expected, distance)
        close |= steps <= bounds["ulp"]
        steps = as_floats(steps)
        excess = np.fmin(excess, steps / as_floats(bounds["ulp"]))
    infinite, is_nan = np.isinf(got) | np.isinf(wanted), np.isnan(got) | np.isnan(wanted)
    wrong = np.where(infinite, actual != expected, ~close) | is_nan
    excess = np.where(infinite, np.inf, excess)
    return Misses(at[wrong], is_nan[wrong], error[wrong], None if steps is None else steps[wrong], excess[wrong])


def _steps(actual: np.ndarray, expected: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """How many values of the actual's type lie between it and the expected, rounded to that type."""
    if actual.dtype == object:
        is_float = np.vectorize(lambda number: isinstance(number, float), [bool])(actual)
        return np.where(is_float, _steps(as_floats(actual), expected, distance), distance)
    if actual.dtype.kind != "f":
        return distance
    if expected.dtype == object:
        expected = np.where(np.abs(expected) > sys.float_info.max, np.inf, as_floats(expected))
    rounded = expected.astype(actual.dtype)
    a, b = (np.abs(x).view(f"i{actual.itemsize}").astype(np.int64) for x in (actual, rounded))
    same_sign = np.signbit(actual) == np.signbit(expected)
    steps = np.where(same_sign, np.abs(a - b).astype(float), a.astype(float) + b.astype(float))
    # The largest float is not one step from what overflows its type.
    return np.where(np.isinf(rounded), np.inf, steps)
