"""Numbers that float64 would round: 64-bit and Python integers, alone or among floats."""

import math
import sys
from fractions import Fraction
from typing import Any

import numpy as np

#: From here on float64 skips integers.
_WIDE = 2**53


def numbers(value: Any, what: str) -> np.ndarray:
    """An array of real numbers. It holds Python's own where no dtype could hold them all."""
    array = np.asarray(value)
    is_guessed = array.dtype.kind == "f" and not hasattr(value, "dtype")
    has_wide = is_guessed and (np.abs(array) >= np.float64(_WIDE)).any()
    # numpy also takes a list of signed and unsigned integers for floats.
    if array.dtype == object or has_wide or (is_guessed and array.size and (array == np.rint(array)).all()):
        each = [one.item() if isinstance(one, np.generic) else one for one in np.asarray(value, object).flat]
        kinds = set(map(type, each))
        are_floats = is_guessed and float in kinds and not (has_wide and int in kinds)
        if all(isinstance(one, int | float) for one in each) and not are_floats:
            return np.array(each, object).reshape(array.shape)
    if array.dtype.kind not in "biuf":
        if array.dtype == object and not array.ndim:
            raise TypeError(f"near() compares real numbers, such as result.y or result[buffer], not {value!r:.60}")
        hint = ": compare one field at a time" if array.dtype.names else ""
        raise TypeError(f"near() compares real numbers, but {what} has dtype {array.dtype}{hint}")
    return array


def is_wide(array: np.ndarray) -> bool:
    if array.dtype.kind in "iu" and array.itemsize == 8:
        return bool(array.max() >= _WIDE // 2 or array.min() <= -_WIDE // 2)
    return array.dtype == object


def as_floats(array: np.ndarray) -> np.ndarray:
    """The nearest finite float64 to each finite number."""
    return np.vectorize(_nearest_float, [float])(array) if array.dtype == object else array.astype(float, copy=False)


def exact_distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """|a - b| as Python's integers and fractions, which compare exactly with any other number."""
    if a.dtype.kind in "biu" and b.dtype.kind in "biu":
        return np.abs(a.astype(object) - b.astype(object))
    return np.frompyfunc(_distance, 2, 1)(a.astype(object), b.astype(object))


def _nearest_float(number: float | Fraction) -> float:
    most = sys.float_info.max
    return (
        number if isinstance(number, float) else float(number) if abs(number) <= most else -most if number < 0 else most
    )


def _distance(a: float, b: float) -> float | Fraction:
    if a == b:
        return 0
    if any(one != one or abs(one) == math.inf for one in (a, b)):
        return math.inf
    return abs(Fraction(*a.as_integer_ratio()) - Fraction(*b.as_integer_ratio()))
