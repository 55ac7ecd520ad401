"""`array == near(expected, ...)`: a comparison whose tolerance is always in sight."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .checks import note_near
from .exact import as_floats, is_wide, numbers
from .tolerance import misses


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
        self._bounds = {name: _bound(bound) for name, bound in given.items() if bound is not None}
        if not self._bounds:
            raise TypeError("near() has no default tolerance: give ulp=, rtol= or atol= (ulp=0 is exact)")
        for name, bound in self._bounds.items():
            if not (bound.min(initial=0) >= 0 and bound.max(initial=0) < math.inf):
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
        bounds = [
            f"{name}=[...]" if bound.ndim else f"{name}={as_floats(bound):g}" for name, bound in self._bounds.items()
        ]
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

        count, nans, first_nan, worst = 0, 0, actual.size, []
        for some in misses(actual, self._expected, self._bounds):
            count += some.at.size
            if some.is_nan.any():
                nans, first_nan = nans + int(some.is_nan.sum()), min(first_nan, int(some.at[some.is_nan][0]))
            else:
                worst.append(some.worst())
        if nans:
            return [f"{nans} of {actual.size} values are NaN; the first is at {pair(first_nan)}"]
        # The nudge keeps 0.29 * 100 from flooring to 28.
        most = math.floor(self._outliers * actual.size + 1e-9)
        if count <= most:
            return []
        miss = max(worst, key=lambda one: (one.excess, one.error))
        off_by = f"{miss.error:.3g}" + (f", {miss.steps:.0f} ulp" if miss.steps is not None else "")
        return [
            f"{count} of {actual.size} values differ ({count / actual.size:.3%}); {most or 'none'} may",
            f"the worst is at {pair(miss.at)} (off by {off_by})",
        ]

    def _wrong_values(self, given: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """The actual, the expected and where they disagree; None if their shapes differ or hold nothing."""
        actual = np.atleast_1d(numbers(given, "the compared value"))
        if not actual.size or (self._expected.ndim and actual.shape != self._expected.shape):
            return None
        expected, wrong = np.broadcast_to(self._expected, actual.shape), np.zeros(actual.shape, bool)
        for some in misses(actual, self._expected, self._bounds):
            wrong.flat[some.at] = True
        actual, expected = (as_floats(one) if one.dtype == object else one for one in (actual, expected))
        return actual, expected, wrong


def _bound(given: Any) -> np.ndarray:
    """A wide integer stays as it is."""
    bound = np.asarray(given)
    is_whole = bound.dtype.kind in "iu" or isinstance(given, int)
    if is_whole and bound.size and is_wide(bound):
        return bound.astype(object)
    return bound if bound.ndim and bound.dtype.kind == "f" else bound.astype(float)


def _sketch(array: np.ndarray) -> str:
    return f"{array.dtype}{list(array.shape)}" if array.ndim else str(array)
