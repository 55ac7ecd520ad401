"""The test data as the host knows it: word by word, or as sums that cost next to nothing for gigabytes."""

import functools

import numpy as np

MIB = 1 << 20
CHUNK_BYTES = 512 << 10
ELEMENT_BYTES = 16
GROUP = 256
#: What one group covers with one element a thread.
ROW_BYTES = GROUP * ELEMENT_BYTES
#: The length of a kernel's array of counters.
COUNTERS = 8192
_LANES = np.array([1, 0x2545F491, 0x6C8E9CF5, 0xB5297A4F], np.uint32)


def mixed(values: np.ndarray) -> np.ndarray:
    hashed = values.astype(np.uint32)
    for factor, shift in ((0x9E3779B1, 15), (0x85EBCA6B, 13)):
        hashed *= np.uint32(factor)
        hashed ^= hashed >> shift
    return hashed


@functools.cache
def _plain_chunk() -> np.ndarray:
    return np.outer(mixed(np.arange(1, CHUNK_BYTES // ELEMENT_BYTES + 1)), _LANES).ravel()


def _keys(seed: int, nbytes: int) -> np.ndarray:
    return mixed(seed + np.arange(-(-nbytes // CHUNK_BYTES))) | 1


def words(seed: int, nbytes: int) -> np.ndarray:
    return np.outer(_keys(seed, nbytes), _plain_chunk()).ravel()[: nbytes // 4]


def row_sums(seed: int, nbytes: int) -> np.ndarray:
    """The sum of each row's words, modulo 2**32."""
    plain = _plain_chunk().reshape(-1, ROW_BYTES // 4).sum(axis=1, dtype=np.uint32)
    return np.outer(_keys(seed, nbytes), plain).ravel()[: nbytes // ROW_BYTES]


def total(values: np.ndarray, times: int = 1) -> int:
    """As a device's counters would have it, modulo 2**32."""
    return int(values.sum(dtype=np.uint32)) * times % (1 << 32)


def ladder(least: int, most: int) -> list[int]:
    """`least`, a power of two, times 1, 1.5, 2, 3, 4, 6 and so on, ending on `most`."""
    steps = (least * factor << power >> 1 for power in range(most.bit_length()) for factor in (2, 3))
    return [*(size for size in steps if size < most), most]
