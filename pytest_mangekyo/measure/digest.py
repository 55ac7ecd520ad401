"""A short stand-in for an array in a snapshot."""

import hashlib

import numpy as np
from numpy.typing import ArrayLike

from .checks import note_digest


def digest(array: ArrayLike) -> str:
    """SHA-256 of the values, row by row, little-endian, with no header or padding, in hexadecimal."""
    values = np.asarray(array)
    if values.dtype.hasobject:
        raise TypeError("digest() takes an array of numbers, not of objects")
    if values.size == 0:
        raise ValueError("digest() of an empty array would prove nothing")
    note_digest(array)
    return hashlib.sha256(values.astype(_canonical(values.dtype)).tobytes()).hexdigest()


def _canonical(dtype: np.dtype) -> np.dtype:
    if dtype.names is None:
        return dtype.newbyteorder("<")
    return np.dtype([(name, _canonical(dtype[name].base), dtype[name].shape) for name in dtype.names])
