"""One stretch of timed frames: decides when to stop, and sums up what was seen."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from .clock import Clock, Reading
from .rounds import Rounds, median_uncertainty
from .schedule import Schedule, Timing
from .stability import Intervals

#: A fixed frame count is cut into at least this many rounds, so that it still has a spread.
_ROUNDS_OF_FIXED_COUNT = 16
#: Rounds in a row are correlated, so a handful that agree prove little.
_ROUNDS_BEFORE_SETTLING = 20


def _in_step(most: int, period: int) -> int:
    """The most frames that make whole periods, or else that divide one."""
    return most // period * period or max(frames for frames in range(1, most + 1) if not period % frames)


class Totals(NamedTuple):
    frames: int
    wall_seconds: float
    #: The seconds of each part by GPU timestamps. Empty where those cannot be used.
    parts: dict[str, float]


class TimedRun:
    def __init__(self, schedule: Schedule, clock: Clock, round_frames: int, frame_seconds: float) -> None:
        """`frame_seconds` is an estimate, used until the window has its own."""
        self._schedule = schedule
        self._clock = clock
        self._frame_seconds = frame_seconds
        self.round_frames = round_frames
        #: The frames of a shorter last round, if a fixed count needs one.
        self.last_frames = 0
        #: Stretches of a period are unlike, so only whole ones make samples.
        self._sample_frames = 1
        if schedule.frames:
            self.round_frames = max(1, min(round_frames, schedule.frames // _ROUNDS_OF_FIXED_COUNT))
            if schedule.period and not schedule.frames % schedule.period:
                self._sample_frames = schedule.period
                self.round_frames = _in_step(self.round_frames, schedule.period)
            self.last_frames = schedule.frames % self.round_frames
        self._by_device, self._by_wall = Rounds(), Rounds()
        # Not derived from the rounds afterwards, which may have merged by then.
        self._intervals = Intervals()
        self._parts: dict[str, tuple[Rounds, Intervals]] = defaultdict(lambda: (Rounds(), Intervals()))
        self._open_parts: dict[str, float] = defaultdict(float)
        self._open_round = (0.0, 0.0)
        self._open_frames = 0
        self._longest = (0.0, 0.0)
        self._frames_started = 0
        self._frames_done = 0

    def start_round(self) -> int:
        """The number of frames in the next round, or 0 when enough have been started."""
        schedule = self._schedule
        if schedule.frames:
            frames = min(self.round_frames, schedule.frames - self._frames_started)
        elif self._frames_started < schedule.least_rounds * self.round_frames:
            frames = self.round_frames
        else:
            is_over = self._frames_started * self._frame_seconds >= schedule.seconds
            frames = 0 if is_over or self._has_settled() else self.round_frames
        self._frames_started += frames
        return frames

    def add(self, reading: Reading, frames: int, laps: Sequence[str] = ()) -> None:
        """`frames` is how many the submission completes: 0 for all but the last of a round."""
        device, wall = self._clock.observe(reading)
        self._longest = (max(self._longest[0], device), max(self._longest[1], wall))
        self._open_round = (self._open_round[0] + device, self._open_round[1] + wall)
        for part, seconds in self._clock.parts(reading, laps).items():
            self._open_parts[part] += seconds
        if frames:
            self._frames_done += frames
            self._frame_seconds = self._clock.wall_seconds / self._frames_done
            self._open_frames += frames
            if self._open_frames >= self._sample_frames:
                self._close_round(self._open_frames)

    def _close_round(self, frames: int) -> None:
        for part, seconds in self._open_parts.items():
            self._parts[part][0].add(seconds, frames)
            self._parts[part][1].add(seconds, self._open_round[1], frames)
        self._open_parts.clear()
        self._by_device.add(self._open_round[0], frames)
        self._by_wall.add(self._open_round[1], frames)
        # A scene that changes as it runs has no plateau to find.
        if not self._schedule.period:
            self._intervals.add(*self._open_round, frames)
        self._open_round, self._open_frames = (0.0, 0.0), 0

    @property
    def share(self) -> float | None:
        if self._schedule.seconds == math.inf:
            return None
        if self._schedule.frames:
            return self._frames_done / self._schedule.frames
        # Slow frames go on past the time, until there are enough rounds.
        by_rounds = self._frames_done / (max(1, self._schedule.least_rounds) * self.round_frames)
        return min(1.0, by_rounds, self._clock.wall_seconds / self._schedule.seconds if self._schedule.seconds else 1)

    def totals(self) -> Totals:
        """So far. Ask when a submission has just completed its frames."""
        parts = {part: rounds.seconds for part, (rounds, _) in self._parts.items()}
        parts |= {part: parts.get(part, 0) + seconds for part, seconds in self._open_parts.items()}
        parts = parts or {"compute": self._by_device.seconds + self._open_round[0]}
        return Totals(self._frames_done, self._clock.wall_seconds, {} if self._clock.fault else parts)

    def timing(self) -> Timing:
        fault = self._clock.fault
        whole = Timing(
            rounds=self._rounds.per_frame,
            intervals=self._intervals.by_wall if fault else self._intervals.by_device,
            frames=self._frames_done,
            seconds=self._rounds.seconds,
            wall_seconds=self._clock.wall_seconds,
            wall_clock_reason=fault,
            longest_submission=self._longest[bool(fault)],
        )
        parts = {
            part: replace(whole, rounds=rounds.per_frame, intervals=intervals.by_device, seconds=rounds.seconds)
            for part, (rounds, intervals) in self._parts.items()
        }
        return whole if fault else replace(whole, parts=parts)

    @property
    def _rounds(self) -> Rounds:
        return self._by_wall if self._clock.fault else self._by_device

    def _has_settled(self) -> bool:
        precision = self._schedule.precision
        if precision is None or len(self._rounds) < _ROUNDS_BEFORE_SETTLING:
            return False
        return median_uncertainty(self._rounds.per_frame) <= precision
