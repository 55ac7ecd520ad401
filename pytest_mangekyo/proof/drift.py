"""Timed frames that ended in NaN or infinity which the checked run did not have."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..text import counted
from .speed_up import CURE
from .values import leaves

#: A larger array is judged by a spread of windows.
WHOLE_BYTES = 64 << 20
_WINDOWS, _WINDOW_BYTES = 16, 1 << 20


class NonFinite(NamedTuple):
    nans: int = 0
    infinities: int = 0


def windows(size: int, itemsize: int) -> list[slice]:
    if size * itemsize <= WHOLE_BYTES:
        return [slice(0, size)]
    length = max(1, _WINDOW_BYTES // itemsize)
    starts = ((size - length) * number // (_WINDOWS - 1) for number in range(_WINDOWS))
    return [slice(start, start + length) for start in starts]


def non_finite(array: np.ndarray) -> NonFinite:
    flat = array.ravel(order="K")
    return non_finite_in(flat[window] for window in windows(flat.size, flat.itemsize))


def non_finite_in(parts: Iterable[np.ndarray]) -> NonFinite:
    floats = (leaf for part in parts for leaf in leaves(part) if leaf.dtype.kind in "fc")
    counts = [(np.isnan(leaf).sum(), np.isinf(leaf).sum()) for leaf in floats if not np.isfinite(leaf).all()]
    return NonFinite(*(int(sum(each)) for each in zip(*counts, strict=True)))


def new_non_finite(name: str, ended: NonFinite, checked: Iterable[NonFinite], is_fresh: bool) -> str | None:
    """The review, if the timed frames left more of them than any of the `checked` runs had."""
    most = [max(each) for each in zip(*checked, strict=True)]
    # Random bits that are kept in floats spell a few of them, by chance more in one frame than in another.
    found = [
        counted(now, noun)
        for now, before, noun in zip(ended, most, ("NaN", "infinite value"), strict=False)
        if now > before + 4 * math.sqrt(2 * before)
    ]
    cure = "" if is_fresh else f"; {CURE}"
    what = " and ".join(found)
    return f"the timed frames left {what} in {name}, which the checked run did not have{cure}" if found else None
