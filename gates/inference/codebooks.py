"""TurboQuant's and SpectralQuant's codecs: a rotation, and for each coordinate its bits and Lloyd-Max centroids."""

import math

import numpy as np

from .quantise import Codec

MOST_BITS = 6
_GRID, _TURNS = 1 << 15, 1000


def codec_from(rotation: np.ndarray, books: list[np.ndarray]) -> Codec:
    centroids = np.array([np.pad(book, (0, (1 << MOST_BITS) - len(book)), "edge") for book in books], np.float32)
    forth, back = (np.ascontiguousarray(matrix, np.float32) for matrix in (rotation, rotation.T))
    bits = np.array([len(book).bit_length() - 1 for book in books])
    return Codec(forth, back, bits, centroids, (centroids[:, 1:] + centroids[:, :-1]) / 2)


def code_bytes(codec: Codec) -> int:
    return math.ceil(codec.bits.sum() / 8)


def lloyd_max(points: np.ndarray, weights: np.ndarray, bits: int) -> np.ndarray:
    """The centroids of least squared error, for rising points. It starts from equal shares of the weight."""
    mass, moment = (np.concatenate([[0], np.cumsum(each)]) for each in (weights, weights * points))
    levels = 1 << bits
    centroids = points[np.searchsorted(mass[1:], (np.arange(levels) + 0.5) / levels * mass[-1])]
    cuts = np.full(levels + 1, len(points))
    cuts[0] = 0
    for _ in range(_TURNS):
        cuts[1:-1] = np.searchsorted(points, (centroids[1:] + centroids[:-1]) / 2)
        held = np.diff(mass[cuts])
        before, centroids = centroids, np.divide(np.diff(moment[cuts]), held, out=centroids.copy(), where=held > 0)
        if np.array_equal(before, centroids):
            break
    return centroids


def turboquant(bits: np.ndarray) -> Codec:
    """After a random rotation every coordinate of a unit vector has one known density, so it needs no data."""
    width = len(bits)
    rotation, triangle = np.linalg.qr(np.random.default_rng(7).standard_normal((width, width)))
    grid = (np.arange(_GRID) + 0.5) / _GRID * 2 - 1
    books = {count: lloyd_max(grid, (1 - grid**2) ** ((width - 3) / 2), count) for count in set(bits.tolist())}
    return codec_from(rotation * np.sign(np.diag(triangle)), [books[count] for count in bits])


def leading(eigenvalues: np.ndarray) -> int:
    """How many directions matter: the participation ratio, rounded up. The margin keeps rounding from adding one."""
    return math.ceil(eigenvalues.sum() ** 2 / np.square(eigenvalues).sum() - 1e-9)


def water_filled(eigenvalues: np.ndarray, budget: int) -> np.ndarray:
    """Each bit goes where the error is largest, which it cuts to a quarter."""
    if not len(eigenvalues) <= budget <= MOST_BITS * len(eigenvalues):
        raise ValueError(f"{budget} bits cannot give each of {len(eigenvalues)} coordinates from 1 to {MOST_BITS}")
    bits = np.ones(len(eigenvalues), np.int64)
    for _ in range(budget - len(bits)):
        bits[np.argmax(np.where(bits < MOST_BITS, eigenvalues / 4.0**bits, -1))] += 1
    return bits


def spectral_bits(eigenvalues: np.ndarray, average: int, water: bool) -> np.ndarray:
    count = leading(eigenvalues)
    low = max(1, round(average - count / len(eigenvalues)))
    bits = np.full(len(eigenvalues), low)
    bits[:count] = water_filled(eigenvalues[:count], count * (low + 1)) if water else low + 1
    return bits


def spectralquant(calibration: np.ndarray, average: int, water: bool) -> Codec:
    """Rotates into the eigenbasis of the calibration keys, and fits each coordinate's centroids to those."""
    keys = calibration.astype(float)
    eigenvalues, basis = np.linalg.eigh(keys.T @ keys / len(keys))
    rotation = basis.T[::-1]
    rotated = np.sort(rotation @ (keys / np.linalg.norm(keys, axis=1, keepdims=True)).T)
    bits = spectral_bits(eigenvalues[::-1], average, water)
    return codec_from(
        rotation, [lloyd_max(row, np.ones(len(keys)), own) for row, own in zip(rotated, bits, strict=True)]
    )
