"""Rounds of a measurement, in constant memory, and their statistics."""

import math
import statistics
from collections.abc import Sequence

#: Keeps a saved case near 100 kB even with --benchmark-json, which writes every round.
MOST_ROUNDS = 2000
_Z_95 = 1.96


class Rounds:
    """Once there are too many rounds, neighbours merge, and later rounds are pooled to the same length."""

    def __init__(self) -> None:
        self._rounds: list[tuple[float, int]] = []
        self._pool = 1
        self._in_last = 1

    def add(self, seconds: float, frames: int) -> None:
        if self._in_last == self._pool and len(self._rounds) == MOST_ROUNDS:
            pairs = zip(self._rounds[::2], self._rounds[1::2], strict=True)
            self._rounds = [(a[0] + b[0], a[1] + b[1]) for a, b in pairs]
            self._pool = self._in_last = 2 * self._pool
        if self._in_last < self._pool:
            earlier_seconds, earlier_frames = self._rounds[-1]
            self._rounds[-1] = (earlier_seconds + seconds, earlier_frames + frames)
            self._in_last += 1
        else:
            self._rounds.append((seconds, frames))
            self._in_last = 1

    def __len__(self) -> int:
        return len(self._rounds)

    @property
    def per_frame(self) -> list[float]:
        return [seconds / frames for seconds, frames in self._rounds]

    @property
    def seconds(self) -> float:
        return math.fsum(seconds for seconds, _ in self._rounds)

    @property
    def frames(self) -> int:
        return sum(frames for _, frames in self._rounds)


def median_uncertainty(values: Sequence[float]) -> float:
    """Half the width of the median's distribution-free 95% interval, as a share of the median."""
    ordered = sorted(values)
    rank = math.floor((len(ordered) - _Z_95 * math.sqrt(len(ordered))) / 2)
    if rank < 1 or (median := statistics.median(ordered)) <= 0:
        return math.inf
    return (ordered[-rank] - ordered[rank - 1]) / 2 / median


def noise(values: Sequence[float]) -> float | None:
    """The standard deviation as a share of the mean. One round has none."""
    return statistics.stdev(values) / statistics.fmean(values) if len(values) > 1 else None
