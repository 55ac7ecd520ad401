"""`array == near(expected, ...)`: a comparison whose tolerance is always in sight."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .checks import note_near
from .exact import as_floats, exact_distance, is_wide, numbers


class near:
    """Equal to an array whose every value is within `ulp` steps or `atol + rtol * |expected|` of `expected`.

    `outliers` is the share of values that may be further off. NaN fails wherever it stands, outliers or not,
    and an infinity is near only to itself.
    """

    # Makes `ndarray == near(...)` ask this object, instead of comparing element by element.
    __array_ufunc__ = None

    def __init__(
        self,
        expected: ArrayLike,
        *,
        ulp: float | None = None,
        rtol: ArrayLike | None = None,
        atol: ArrayLike | None = None,
        outliers: float = 0.0,
    ) -> None:
        self._expected = numbers(expected, "the expected value")
        given = {"ulp": ulp, "rtol": rtol, "atol": atol}
        self._exact_bounds = {name: _bound(bound) for name, bound in given.items() if bound is not None}
        self._bounds = {name: as_floats(bound) for name, bound in self._exact_bounds.items()}
        if not self._bounds:
            raise TypeError("near() has no default tolerance: give ulp=, rtol= or atol= (ulp=0 is exact)")
        for name, bound in self._bounds.items():
            if not np.all(np.isfinite(bound) & (bound >= 0)):
                raise ValueError(f"near(): {name} must be finite and not negative")
        if not 0 <= outliers < 1:
            raise ValueError(f"near(): outliers is a share from 0 up to 1, not {outliers}")
        self._outliers = outliers

    def __eq__(self, actual: object) -> bool:
        objections = self._objections(actual)
        note_near((actual, self._expected), objections, self._outliers)
        return not objections

    def __ne__(self, actual: object) -> bool:
        """A difference proves nothing about a score, for it or against it."""
        return bool(self._objections(actual))

    def __bool__(self) -> bool:
        raise TypeError("near() is not a check by itself: write `assert actual == near(...)`")

    def __repr__(self) -> str:
        bounds = [f"{name}={bound:g}" if bound.ndim == 0 else f"{name}=[...]" for name, bound in self._bounds.items()]
        bounds += [f"outliers={self._outliers:g}"] * bool(self._outliers)
        return f"near({_sketch(self._expected)}, {', '.join(bounds)})"

    def _explanation(self, actual: object) -> list[str]:
        return [f"{_sketch(np.asarray(actual))} == {self!r}", *self._objections(actual)]

    def _objections(self, given: Any) -> list[str]:
        actual = numbers(given, "the compared value")
        if self._expected.ndim and actual.shape != self._expected.shape:
            return [f"the shapes differ: {actual.shape}, expected {self._expected.shape}"]
        if actual.size == 0:
            return ["there are no values to compare"]
        shape = actual.shape
        for name, bound in self._bounds.items():
            try:
                np.broadcast_to(bound, shape or 1)
            except ValueError:
                raise ValueError(f"near(): {name} has shape {bound.shape}, which does not fit {shape}") from None
        actual, expected = np.atleast_1d(actual, np.broadcast_to(self._expected, shape))

        def pair(at: int) -> str:
            index = ", ".join(map(str, np.unravel_index(at, shape)))
            return f"[{index}]: got {actual.flat[at]!s}, expected {expected.flat[at]!s}"

        if (is_nan := _is_nan(actual) | _is_nan(expected)).any():
            return [f"{is_nan.sum()} of {actual.size} values are NaN; the first is at {pair(int(is_nan.argmax()))}"]

        wrong, error, steps, excess = self._judged(actual, expected)
        count = int(wrong.sum())
        # The nudge keeps 0.29 * 100 from flooring to 28.
        most = math.floor(self._outliers * actual.size + 1e-9)
        if count <= most:
            return []
        # A bound of zero makes every excess infinite, so ties go to the largest error.
        worst = int(np.where(excess == excess.max(), error, -1).argmax())
        off_by = f"{error.flat[worst]:.3g}" + (f", {steps.flat[worst]:.0f} ulp" if steps is not None else "")
        return [
            f"{count} of {actual.size} values differ ({count / actual.size:.3%}); {most or 'none'} may",
            f"the worst is at {pair(worst)} (off by {off_by})",
        ]

    def _wrong_values(self, given: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """The actual, the expected and where they disagree; None if their shapes differ."""
        actual = np.atleast_1d(numbers(given, "the compared value"))
        if self._expected.ndim and actual.shape != self._expected.shape:
            return None
        expected = np.broadcast_to(self._expected, actual.shape)
        wrong = self._judged(actual, expected)[0] | _is_nan(actual) | _is_nan(expected)
        actual, expected = (as_floats(one) if one.dtype == object else one for one in (actual, expected))
        return actual, expected, wrong

    def _judged(
        self, actual: np.ndarray, expected: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None, np.ndarray]:
        """For each value: whether it is wrong, its error, that in ulp, and how many times its bound that is."""
        steps = None
        with np.errstate(all="ignore"):
            is_exact = is_wide(actual) or is_wide(expected) or any(map(is_wide, self._exact_bounds.values()))
            bounds = self._exact_bounds if is_exact else self._bounds
            got, wanted = as_floats(actual), as_floats(expected)
            distance = exact_distance(actual, expected) if is_exact else np.abs(got - wanted)
            allowed = bounds.get("atol", np.zeros(()))
            if np.any(self._bounds.get("rtol", 0)):
                allowed = self._bounds.get("atol", 0.0) + self._bounds["rtol"] * np.abs(wanted)
            close = distance <= allowed
            error = as_floats(distance)
            excess = error / as_floats(allowed)
            if "ulp" in bounds:
                steps = _steps(actual, expected, distance)
                close |= steps <= bounds["ulp"]
                steps = as_floats(steps)
                excess = np.fmin(excess, steps / self._bounds["ulp"])
        infinite = np.isinf(got) | np.isinf(wanted)
        wrong = np.where(infinite, actual != expected, ~close)
        return wrong, error, steps, np.where(wrong, np.where(infinite, np.inf, excess), -1)


def _bound(given: Any) -> np.ndarray:
    """A wide integer stays as it is."""
    bound = np.asarray(given)
    is_whole = bound.dtype.kind in "iu" or isinstance(given, int)
    return bound.astype(object) if is_whole and bound.size and is_wide(bound) else bound.astype(float)


def _is_nan(array: np.ndarray) -> np.ndarray:
    return array != array


def _sketch(array: np.ndarray) -> str:
    return f"{array.dtype}{list(array.shape)}" if array.ndim else str(array)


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
