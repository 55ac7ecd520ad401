"""A short stand-in for an array in a snapshot."""

import hashlib

import numpy as np
from numpy.typing import ArrayLike

from .checks import note_digest
from .chunks import chunks


def digest(array: ArrayLike) -> str:
    """SHA-256 of the values, row by row, little-endian, with no header or padding, in hexadecimal."""
    values = np.asarray(array)
    if values.dtype.hasobject:
        raise TypeError("digest() takes an array of numbers, not of objects")
    if values.size == 0:
        raise ValueError("digest() of an empty array would prove nothing")
    note_digest(array)
    hashed, dtype = hashlib.sha256(), _canonical(values.dtype)
    for _, (piece,) in chunks(values):
        hashed.update(piece.astype(dtype, copy=False).tobytes())
    return hashed.hexdigest()


def _canonical(dtype: np.dtype) -> np.dtype:
    if dtype.names is None:
        return dtype.newbyteorder("<")
    return np.dtype([(name, _canonical(dtype[name].base), dtype[name].shape) for name in dtype.names])
