"""Lets a device cool between one group of scores and the next."""

import time
from collections import deque
from collections.abc import Callable

from ..measure.schedule import Progress
from ..telemetry.sample import Sensors

_STEP_SECONDS = 0.25
#: Cards report whole degrees, so a shorter watch would take a slow fall for none.
_STEADY_SECONDS, _STEADY_DEGREES = 5.0, 1.0


def cool_down(seconds: float, sensors: Sensors | None, show: Callable[[Progress], None]) -> None:
    """Waits that long, or less if the temperature stops falling."""
    start = time.monotonic()
    recent: deque[tuple[float, float]] = deque()
    while (waited := time.monotonic() - start) < seconds:
        celsius = sensors.read().celsius if sensors else None
        if celsius is None:
            recent.clear()
            show(Progress("cooling down", waited / seconds))
        else:
            recent.append((waited, celsius))
            while len(recent) > 1 and waited - recent[1][0] >= _STEADY_SECONDS:
                recent.popleft()
            has_fallen = max(earlier for _, earlier in recent) - celsius >= _STEADY_DEGREES
            if waited - recent[0][0] >= _STEADY_SECONDS and not has_fallen:
                return
            show(Progress(f"cooling down at {celsius:.0f} C", waited / seconds))
        time.sleep(min(_STEP_SECONDS, seconds - waited))
