"""Arrays of any dtype, value by value."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def leaves(array: np.ndarray) -> Iterator[np.ndarray]:
    """Views of its fields, or else the array itself."""
    if not array.dtype.names:
        yield array
    for name in array.dtype.names or ():
        yield from leaves(array[name])


def has_floats(dtype: np.dtype[Any]) -> bool:
    return any(leaf.dtype.kind == "f" for leaf in leaves(np.empty(0, dtype)))


def value_size(dtype: np.dtype[Any]) -> int:
    """The bytes of one value, or of the smallest in a struct."""
    return int(np.gcd.reduce([8, dtype.itemsize, *(leaf.itemsize for leaf in leaves(np.empty(0, dtype)))]))


def bits(array: np.ndarray) -> np.ndarray:
    """Its values in a row, as integers, so that NaN equals itself."""
    return np.ascontiguousarray(array).reshape(-1).view(f"u{value_size(array.dtype)}")


def inverted(array: np.ndarray) -> np.ndarray:
    return (~bits(array)).view(array.dtype).reshape(array.shape)
