"""Timed frames whose own output left them little to do. A device's process runs this, and loads no numpy."""

import math
import time
from collections.abc import Callable

from ..units import number_text

MUCH_FASTER = 3
#: A busy machine only ever adds time, so a suspicion stands only if no frame of many clears it.
_LEAST_TRIES, _MOST_TRIES, _TRYING_SECONDS = 3, 40, 0.5
CURE = "score job.fresh(), which starts every frame from the input"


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
    return f"{what} works in place, and runs {number_text(ratio)} times faster on its own output; {CURE}"
