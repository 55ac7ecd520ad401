"""`array == near(expected, ...)`: a comparison whose tolerance is always in sight."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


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
        self._expected = _numbers(expected, "the expected value")
        given = {"ulp": ulp, "rtol": rtol, "atol": atol}
        self._bounds = {name: np.asarray(bound, float) for name, bound in given.items() if bound is not None}
        if not self._bounds:
            raise TypeError("near() has no default tolerance: give ulp=, rtol= or atol= (ulp=0 is exact)")
        for name, bound in self._bounds.items():
            if not np.all(np.isfinite(bound) & (bound >= 0)):
                raise ValueError(f"near(): {name} must be finite and not negative")
        if not 0 <= outliers < 1:
            raise ValueError(f"near(): outliers is a share from 0 up to 1, not {outliers}")
        self._outliers = outliers

    def __eq__(self, actual: object) -> bool:
        return not self._objections(actual)

    def __bool__(self) -> bool:
        raise TypeError("near() is not a check by itself: write `assert actual == near(...)`")

    def __repr__(self) -> str:
        bounds = [f"{name}={bound:g}" if bound.ndim == 0 else f"{name}=[...]" for name, bound in self._bounds.items()]
        bounds += [f"outliers={self._outliers:g}"] * bool(self._outliers)
        return f"near({_sketch(self._expected)}, {', '.join(bounds)})"

    def _explanation(self, actual: object) -> list[str]:
        return [f"{_sketch(np.asarray(actual))} == {self!r}", *self._objections(actual)]

    def _objections(self, given: Any) -> list[str]:
        actual = _numbers(given, "the compared value")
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

        if (is_nan := np.isnan(actual) | np.isnan(expected)).any():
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
        actual = np.atleast_1d(given)
        if self._expected.ndim and actual.shape != self._expected.shape:
            return None
        expected = np.broadcast_to(self._expected, actual.shape)
        return actual, expected, self._judged(actual, expected)[0] | np.isnan(actual) | np.isnan(expected)

    def _judged(
        self, actual: np.ndarray, expected: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None, np.ndarray]:
        """For each value: whether it is wrong, its error, that in ulp, and how many times its bound that is."""
        steps = None
        with np.errstate(all="ignore"):
            error = _distance(actual, expected)
            allowed = self._bounds.get("atol", 0.0) + self._bounds.get("rtol", 0.0) * np.abs(expected.astype(float))
            close = error <= allowed
            excess = error / allowed
            if "ulp" in self._bounds:
                steps = _steps(actual, expected) if actual.dtype.kind == "f" else error
                close |= steps <= self._bounds["ulp"]
                excess = np.fmin(excess, steps / self._bounds["ulp"])
        infinite = np.isinf(actual) | np.isinf(expected)
        wrong = np.where(infinite, actual != expected, ~close)
        return wrong, error, steps, np.where(wrong, np.where(infinite, np.inf, excess), -1)


def _numbers(value: Any, what: str) -> np.ndarray:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        hint = ": compare one field at a time" if array.dtype.names else ""
        raise TypeError(f"near() compares real numbers, but {what} has dtype {array.dtype}{hint}")
    return array


def _sketch(array: np.ndarray) -> str:
    return f"{array.dtype}{list(array.shape)}" if array.ndim else str(array)


def _distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """|a - b| as floats, without losing the low bits of large integers."""
    if "f" in (a.dtype.kind, b.dtype.kind):
        return np.asarray(np.abs(a.astype(float) - b.astype(float)))
    exact = np.int64 if max(a.itemsize, b.itemsize) < 8 else object
    return np.asarray(np.abs(a.astype(exact) - b.astype(exact)), float)


def _steps(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """How many values of the actual's type lie between it and the expected, rounded to that type."""
    rounded = expected.astype(actual.dtype)
    a, b = (np.abs(x).view(f"i{actual.itemsize}").astype(np.int64) for x in (actual, rounded))
    same_sign = np.signbit(actual) == np.signbit(expected)
    steps = np.where(same_sign, np.abs(a - b).astype(float), a.astype(float) + b.astype(float))
    # The largest float is not one step from what overflows its type.
    return np.where(np.isinf(rounded), np.inf, steps)
