"""Sums up a score's frames second by second, for those who follow a run as it goes."""

import time
from collections.abc import Callable

from ..measure.schedule import Progress, Pulse
from ..measure.timed_run import TimedRun, Totals

_SECONDS = 1.0
_NOTHING = Totals(0, 0.0, {})


class Pulses:
    """Between two pulses it only reads the clock, since frames may be microseconds long."""

    def __init__(self, report: Callable[[Progress], None]) -> None:
        self._report = report
        self._began = self._latest = time.perf_counter()
        self._before, self._is_warm_up = _NOTHING, True

    def begin_phase(self, *, is_warm_up: bool) -> None:
        self._before, self._is_warm_up, self._latest = _NOTHING, is_warm_up, time.perf_counter()

    def after_frames(self, run: TimedRun) -> None:
        if time.perf_counter() - self._latest >= _SECONDS:
            self._send(run)

    def end_phase(self, run: TimedRun) -> None:
        """A shorter rest would be mostly noise, and is dropped."""
        if time.perf_counter() - self._latest >= _SECONDS / 2:
            self._send(run)

    def _send(self, run: TimedRun) -> None:
        before, now = self._before, run.totals()
        self._before, self._latest = now, time.perf_counter()
        if frames := now.frames - before.frames:
            parts = {part: (seconds - before.parts.get(part, 0)) / frames for part, seconds in now.parts.items()}
            fps = frames / (now.wall_seconds - before.wall_seconds)
            pulse = Pulse(self._latest - self._began, self._is_warm_up, fps, parts)
            self._report(Progress("warming up" if self._is_warm_up else "measuring", pulse=pulse))
