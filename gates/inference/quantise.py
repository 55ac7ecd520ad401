"""Stores a vector as its length and the packed codes of its rotated direction, and reads it back."""

from typing import NamedTuple

import numpy as np

from .jit import compiled
from .kernels import Array, dot, matvec


class Codec(NamedTuple):
    rotation: Array
    inverse: Array
    bits: Array
    #: By coordinate, rising, and the midpoints between them. Rows are padded to the most that there can be.
    centroids: Array
    edges: Array


@compiled
def encode(codec: Codec, vector: Array, rotated: Array, codes: Array) -> np.float32:
    """Returns the length. Codes follow each other without gaps, the lowest bit first."""
    length = np.sqrt(dot(vector, vector))
    scale = np.float32(1) / length if length > 0 else np.float32(0)
    matvec(codec.rotation, vector, rotated, False)
    pending = count = written = 0
    for i in range(len(vector)):
        code, value = 0, rotated[i] * scale
        for bit in range(codec.bits[i] - 1, -1, -1):
            code |= int(value > codec.edges[i, code + (1 << bit) - 1]) << bit
        pending |= code << count
        count += codec.bits[i]
        if count >= 8:
            codes[written] = pending & 255
            pending, count, written = pending >> 8, count - 8, written + 1
    if count:
        codes[written] = pending
    return length


@compiled
def decode(codec: Codec, codes: Array, length: np.float32, rotated: Array, vector: Array) -> None:
    pending = count = read = 0
    for i in range(len(vector)):
        bits = codec.bits[i]
        if count < bits:
            pending, count, read = pending | int(codes[read]) << count, count + 8, read + 1
        rotated[i] = codec.centroids[i, pending & ((1 << bits) - 1)] * length
        pending, count = pending >> bits, count - bits
    matvec(codec.inverse, rotated, vector, False)


@compiled
def round_trips(codec: Codec, vectors: Array, rotated: Array, codes: Array, lengths: Array, restored: Array) -> None:
    for row in range(len(vectors)):
        lengths[row] = encode(codec, vectors[row], rotated, codes[row])
    for row in range(len(vectors)):
        decode(codec, codes[row], lengths[row], rotated, restored[row])
