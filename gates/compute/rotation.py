"""The CPU reference of synthpeak: points turned round a circle, one rounded step at a time."""

import functools

import numpy as np

#: Threads whose numbers differ by this start alike.
SEEDS = 251
MOST_POINTS = 8
#: For floats a power of two, so products are exact and it makes no difference whether the device fuses them.
TURNS = {"fp32": 0.125, "fp16": 0.125, "fp64": 0.125, "int32": 0x2545F491}
_DTYPES = {"fp32": np.float32, "fp16": np.float16, "fp64": np.float64, "int32": np.uint32}


def counter_turn(precision: str) -> float:
    return -TURNS[precision] % (1 << 32) if precision == "int32" else -TURNS[precision]


def add_toward_zero(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    total = a + b
    # Knuth's two-sum gives exactly what rounding to nearest lost.
    b_part = total - a
    lost = (a - (total - b_part)) + (b - b_part)
    return np.where(np.sign(lost) * np.sign(total) < 0, np.nextafter(total, np.zeros_like(total)), total)


def _bits(values: np.ndarray) -> np.ndarray:
    if values.dtype == np.float64:
        words = values.view(np.uint64)
        return (words ^ words >> np.uint64(32)).astype(np.uint32)
    return values if values.dtype == np.uint32 else values.astype(np.float32).view(np.uint32)


@functools.cache
def _ends(precision: str, iterations: int, toward_zero: bool) -> np.ndarray:
    """By point, coordinate and seed."""
    number = np.dtype(_DTYPES[precision]).type
    point, seed = np.ogrid[:MOST_POINTS, :SEEDS]
    x, y = (500 + seed + 17 * point).astype(number), (900 - seed - 13 * point).astype(number)
    turn, back = number(TURNS[precision]), number(counter_turn(precision))
    add = add_toward_zero if toward_zero else np.add
    for _ in range(iterations):
        x = add(x, turn * y)
        y = add(y, back * x)
    return np.stack([x, y], axis=1)


def checksums(precision: str, points: int, iterations: int, *, toward_zero: bool = False) -> np.ndarray:
    """For each seed, the hash of its `points` points after `iterations` steps."""
    hashes = np.zeros(SEEDS, np.uint32)
    for values in _ends(precision, iterations, toward_zero)[:points].reshape(2 * points, SEEDS):
        hashes = (hashes ^ _bits(values)) * np.uint32(0x9E3779B1)
        hashes ^= hashes >> np.uint32(15)
    return hashes
