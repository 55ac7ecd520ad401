"""Holds a device's timestamps against the host's clock.

The host sees only that work began after it was submitted, had not ended at some moment, and had ended by a
later one. Each rule uses just those facts, so a slow or busy host cannot trip it.
"""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

#: Crystals differ by parts per million; this leaves room for a slewed host clock.
_RATE_TOLERANCE = 0.02
#: A fence is signalled some time after the last timestamp, more so on a loaded software device.
_FENCE_DELAY = 0.05
_HOST_RESOLUTION = 1e-4


@dataclass(frozen=True)
class Reading:
    """One submission. The first three are host seconds; `ticks` are its timestamps."""

    submitted: float
    last_seen_running: float | None
    seen_done: float
    ticks: Sequence[int] | None


class Clock:
    def __init__(
        self, tick_seconds: float, valid_bits: int, unusable: str | None = None, has_gaps: bool = False
    ) -> None:
        """With `has_gaps`, the queue does untimed work between the submissions, such as presenting."""
        self._has_gaps = has_gaps
        self._before_pause = 0.0
        self._tick_seconds = tick_seconds
        self._modulus = 1 << valid_bits
        self._fault = unusable
        self._first: Reading | None = None
        self._last: Reading | None = None
        self._since_first_end = 0.0
        self._covered = 0.0
        self._gaps = 0.0

    def observe(self, reading: Reading) -> tuple[float, float]:
        """Returns the submission's seconds by the device's clock and by the host's."""
        previous, self._last = self._last, reading
        self._first = self._first or reading
        wall = reading.seen_done - max(reading.submitted, previous.seen_done if previous else reading.submitted)
        if self._fault or reading.ticks is None:
            return wall, wall
        device = self._between(reading.ticks[0], reading.ticks[-1])
        if previous and previous.ticks:
            step = self._between(previous.ticks[-1], reading.ticks[-1])
            # Without calibrated timestamps a counter may start again between two submissions. No pause is then
            # granted, so the work alone must account for the host's time.
            if not device <= step < self._modulus * self._tick_seconds / 2:
                step = device
            self._since_first_end += step
            # With this submission already queued, the device had no reason to pause before it.
            if previous.last_seen_running is not None and reading.submitted < previous.last_seen_running:
                self._gaps += step - device
        self._covered += device
        self._fault = self._judge(self._first, reading, device)
        return device, wall

    def parts(self, reading: Reading, laps: Sequence[str]) -> dict[str, float]:
        """The seconds of each kind of lap. `laps` says what was done between each timestamp and the next."""
        seconds: dict[str, float] = defaultdict(float)
        for lap, ends in zip(laps, itertools.pairwise(reading.ticks or ()), strict=False):
            seconds[lap] += self._between(*ends)
        return seconds

    def resume(self) -> None:
        """Leaves out the time from the last submission's end to the next one's start."""
        self._before_pause, self._since_first_end = self.wall_seconds, 0.0
        self._first = self._last = None

    @property
    def is_running(self) -> bool:
        return self._last is not None

    @property
    def wall_seconds(self) -> float:
        since = self._last.seen_done - self._first.submitted if self._first and self._last else 0.0
        return self._before_pause + since

    @property
    def fault(self) -> str | None:
        """Why the timestamps cannot be trusted, if so."""
        if not (self._fault or self._has_gaps) and self._gaps > self._covered + _FENCE_DELAY:
            return "the timestamps cover under half of the time that the work took"
        return self._fault

    def _between(self, earlier: int, later: int) -> float:
        return (later - earlier) % self._modulus * self._tick_seconds

    def _judge(self, first: Reading, latest: Reading, device: float) -> str | None:
        if device == 0:
            return "the timestamps do not advance"
        for claimed, possible in (
            (device, latest.seen_done - latest.submitted),
            (max(self._covered, self._since_first_end), self.wall_seconds),
        ):
            if claimed > possible * (1 + _RATE_TOLERANCE) + _HOST_RESOLUTION:
                return "the timestamps claim more time than has passed"
        if latest.last_seen_running is not None:
            at_least = latest.last_seen_running - first.seen_done - _FENCE_DELAY
            if self._since_first_end < at_least * (1 - _RATE_TOLERANCE):
                return "the timestamps run slower than the wall clock"
        return None
