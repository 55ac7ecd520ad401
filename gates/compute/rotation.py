"""The CPU reference of synthpeak: points turned round a circle, one rounded step at a time."""

import functools
from collections.abc import Callable

import numpy as np

#: Threads whose numbers differ by this start alike.
SEEDS = 251
#: Shapes of up to so many points share one run of the reference.
_SHARED_POINTS = 8
#: For floats a power of two, so products are exact and it makes no difference whether the device fuses them.
TURNS = {"fp32": 0.125, "fp16": 0.125, "bf16": 0.125, "fp64": 0.125, "int32": 0x2545F491}
_DTYPES = {"fp32": np.float32, "fp16": np.float16, "bf16": np.float32, "fp64": np.float64, "int32": np.uint32}


def counter_turn(precision: str) -> float:
    return -TURNS[precision] % (1 << 32) if precision == "int32" else -TURNS[precision]


def add_toward_zero(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    total = a + b
    # Knuth's two-sum gives exactly what rounding to nearest lost.
    b_part = total - a
    lost = (a - (total - b_part)) + (b - b_part)
    return np.where(np.sign(lost) * np.sign(total) < 0, np.nextafter(total, np.zeros_like(total)), total)


def add_in_bf16(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """To the nearest upper half of a float32, or the even one. The float32 sum is wide enough to round twice."""
    bits = (a + b).view(np.uint32)
    return (bits + 0x7FFF + (bits >> 16 & 1) & 0xFFFF0000).view(np.float32)


def _bits(values: np.ndarray) -> np.ndarray:
    if values.dtype == np.float64:
        words = values.view(np.uint64)
        return (words ^ words >> np.uint64(32)).astype(np.uint32)
    return values if values.dtype == np.uint32 else values.astype(np.float32).view(np.uint32)


@functools.cache
def _ends(precision: str, points: int, iterations: int, toward_zero: bool) -> np.ndarray:
    """By point, coordinate and seed."""
    number = np.dtype(_DTYPES[precision]).type
    point, seed = np.ogrid[:points, :SEEDS]
    x, y = (500 + seed + 17 * point).astype(number), (900 - seed - 13 * point).astype(number)
    turn, back = number(TURNS[precision]), number(counter_turn(precision))
    add: Callable[..., np.ndarray] = add_in_bf16 if precision == "bf16" else add_toward_zero if toward_zero else np.add
    x, y = add(x, 0 * x), add(y, 0 * y)
    for _ in range(iterations):
        x = add(x, turn * y)
        y = add(y, back * x)
    return np.stack([x, y], axis=1)


def checksums(precision: str, points: int, iterations: int, *, toward_zero: bool = False) -> np.ndarray:
    """For each seed, the hash of its `points` points after `iterations` steps."""
    hashes = np.zeros(SEEDS, np.uint32)
    ends = _ends(precision, max(points, _SHARED_POINTS), iterations, toward_zero)
    for values in ends[:points].reshape(2 * points, SEEDS):
        hashes = (hashes ^ _bits(values)) * np.uint32(0x9E3779B1)
        hashes ^= hashes >> np.uint32(15)
    return hashes
