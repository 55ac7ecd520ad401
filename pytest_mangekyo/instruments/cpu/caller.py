"""Runs and times calls in this process, by the schedules that a device's jobs follow."""

import itertools
import platform
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...errors import explains_itself
from ...info import DeviceInfo
from ...job.result import Result
from ...measure.clock import Clock
from ...measure.measurement import Measurement
from ...measure.schedule import Progress, Schedule, Timing
from ...measure.timed_run import TimedRun
from .call import Called, Calling
from .errors import CpuError
from .outcome import Notify

__tracebackhide__ = explains_itself

BALLAST_BYTES = 256 << 20
_GROWTH = 8


def _ballast() -> np.ndarray:
    """Ones, because pages that were never written are all one page."""
    return np.ones(BALLAST_BYTES // 8, np.uint64)


def _seconds(calling: Calling, frames: int) -> float:
    reading = calling.play(frames)
    return max(reading.seen_done - reading.submitted, time.get_clock_info("perf_counter").resolution) / frames


def _frame_seconds(calling: Calling, round_seconds: float) -> float:
    """From ever more frames at once, since a single short one is mostly the reading of the clock."""
    frames = 1
    while (fit := round_seconds / (seconds := _seconds(calling, frames))) > 2 * frames:
        frames = min(int(fit), _GROWTH * frames)
    return seconds


class Caller:
    def __init__(
        self, device: DeviceInfo, exclusively: Callable[[DeviceInfo], AbstractContextManager[None]], notify: Notify
    ) -> None:
        self.info = replace(device, driver=platform.python_implementation(), driver_version=platform.python_version())
        self._exclusively = exclusively
        self._notify = notify

    def run(self, job: Any, frames: int) -> Result:
        calling = Calling(job)
        if frames > 1:
            calling.play(frames - 1)
        return Called(calling, None)

    def measure(self, jobs: Sequence[Any], schedule: Schedule, canary: object = None) -> list[Result]:
        """Several jobs take turns."""
        for option in ("alone", "flights", "per_pass"):
            if getattr(schedule, option):
                raise TypeError(f"score(): {option}= is about a device's queue, and a job of the CPU has none")
        callings = [Calling(job) for job in jobs]
        between = _ballast().sum if schedule.cold else None
        with self._exclusively(self.info):
            timings = self._timings(callings, schedule, between)
        results: list[Result] = []
        for calling, timing in zip(callings, timings, strict=True):
            job = calling.job
            if not calling.has_output:
                raise CpuError(
                    f"no score without proof: {job._name} returned nothing and changed none of its array arguments"
                )
            was_read = partial(getattr, job, "_was_read")
            measurement = Measurement(job._name, self.info, schedule, timing, job._programs, was_read)
            results.append(Called(calling, measurement))
        return results

    def _timings(
        self, callings: Sequence[Calling], schedule: Schedule, between: Callable[[], object] | None
    ) -> list[Timing]:
        warm_at = time.perf_counter() + schedule.warmup_seconds
        paces = [_frame_seconds(calling, schedule.round_seconds) for calling in callings]
        if (left := warm_at - time.perf_counter()) > sum(paces):
            warmup = replace(schedule, seconds=left, frames=None, precision=None, least_rounds=1)
            paces = [timing.median for timing in self._in_turns(callings, paces, warmup, between, "warming up")]
        return self._in_turns(callings, paces, schedule.in_whole_periods(sum(paces)), between, "measuring")

    def _in_turns(
        self,
        callings: Sequence[Calling],
        paces: Sequence[float],
        schedule: Schedule,
        between: Callable[[], object] | None,
        phase: str,
    ) -> list[Timing]:
        """Each gets the same number of rounds. `between` runs before every frame, outside the clock."""
        sizes = [1 if between else max(1, int(schedule.round_seconds / pace)) for pace in paces]
        if schedule.frames:
            sizes = [min(sizes)] * len(sizes)
        clock = Clock(0, 0, "a call from Python")
        windows = [TimedRun(schedule, clock, size, pace) for size, pace in zip(sizes, paces, strict=True)]
        lead, turns = windows[0], list(zip(callings, windows, strict=True))
        # A B B A, as on a device.
        for order in itertools.cycle((turns, turns[::-1])):
            if not (frames := lead.start_round()):
                break
            for calling, window in order:
                if between:
                    between()
                own_frames = frames if schedule.frames else window.round_frames
                window.add(calling.play(own_frames), own_frames)
            self._notify(Progress(phase, lead.share))
        timings = [window.timing() for window in windows]
        total = sum(timing.seconds for timing in timings)
        return [replace(one, wall_seconds=one.wall_seconds * one.seconds / total) for one in timings]
