"""Timed frames that did other work than the checked run: on NaN, or on output that left them little to do."""

import math
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ..text import counted
from ..units import number_text
from .values import leaves

#: A larger array is judged by a spread of windows.
WHOLE_BYTES = 64 << 20
_WINDOWS, _WINDOW_BYTES = 16, 1 << 20
MUCH_FASTER = 3
#: A busy machine only ever adds time, so a suspicion stands only if no frame of many clears it.
_LEAST_TRIES, _MOST_TRIES, _TRYING_SECONDS = 3, 40, 0.5
_CURE = "score job.fresh(), which starts every frame from the input"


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
    cure = "" if is_fresh else f"; {_CURE}"
    what = " and ".join(found)
    return f"the timed frames left {what} in {name}, which the checked run did not have{cure}" if found else None


def speed_up(on_input: Callable[[], float], on_output: Callable[[], float], usual: float) -> float | None:
    """How many times faster a frame is on its own output, if that is much. `usual` is the timed frames' seconds.

    Each function times a single frame, which costs more than one of many, so the two are held against each other too.
    """
    slow, fast = math.inf, math.inf
    deadline = time.perf_counter() + _TRYING_SECONDS
    for tries in range(1, _MOST_TRIES + 1):
        if (slow := min(slow, on_input())) < MUCH_FASTER * usual:
            return None
        if slow < MUCH_FASTER * (fast := min(fast, on_output())) and tries >= _LEAST_TRIES:
            return None
        if tries >= _LEAST_TRIES and time.perf_counter() > deadline:
            break
    return slow / max(fast, usual)


def faster_on_its_output(what: str, ratio: float) -> str:
    return f"{what} works in place, and runs {number_text(ratio)} times faster on its own output; {_CURE}"
