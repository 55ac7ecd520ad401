"""Whether a score held steady, by Mangekyo's definitions, so that its figures and ours mean the same."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass

_LEAST_SECONDS = 1.0
#: After an hour, neighbours merge, so that a run of any length takes constant memory.
_MOST_INTERVALS = 3600
STRETCH, _KEPT = 5, 30
_STABLE_BELOW_PCT = 2


class Intervals:
    """Cuts a run into intervals of at least a second, at the ends of rounds. An unfinished one does not count."""

    def __init__(self) -> None:
        #: Seconds a frame in each interval, by the device's clock and by the host's.
        self.by_device: list[float] = []
        self.by_wall: list[float] = []
        self._open = (0.0, 0.0, 0)
        self._least_seconds = _LEAST_SECONDS

    def add(self, device_seconds: float, wall_seconds: float, frames: int) -> None:
        device, wall, frames = self._open[0] + device_seconds, self._open[1] + wall_seconds, self._open[2] + frames
        self._open = (device, wall, frames)
        if wall >= self._least_seconds:
            self.by_device.append(device / frames)
            self.by_wall.append(wall / frames)
            self._open = (0.0, 0.0, 0)
        if len(self.by_wall) == _MOST_INTERVALS:
            self._least_seconds *= 2
            for values in (self.by_device, self.by_wall):
                values[:] = map(statistics.harmonic_mean, zip(values[::2], values[1::2], strict=True))


@dataclass(frozen=True)
class Stability:
    #: The mean of the last five intervals in a row that agreed, and their spread; None if no five did.
    score: float | None
    variance_pct: float | None
    #: How much slower the last five were than the first five of the last thirty; None with fewer than ten.
    throttle_pct: float | None
    #: The same over the whole run.
    decline_pct: float | None


def stability(interval_scores: Iterable[float]) -> Stability:
    scores = [score for score in interval_scores if score > 0]
    throttle, decline = _slowing_pct(scores[-_KEPT:]), _slowing_pct(scores)
    for end in range(len(scores), STRETCH - 1, -1):
        stretch = scores[end - STRETCH : end]
        mean = statistics.fmean(stretch)
        if (spread := 100 * statistics.pstdev(stretch) / mean) < _STABLE_BELOW_PCT:
            return Stability(mean, spread, throttle, decline)
    return Stability(None, None, throttle, decline)


def _slowing_pct(scores: list[float]) -> float | None:
    if len(scores) < 2 * STRETCH:
        return None
    first = statistics.fmean(scores[:STRETCH])
    return 100 * (first - statistics.fmean(scores[-STRETCH:])) / first
