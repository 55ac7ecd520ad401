"""Runs and times calls in this process, by the schedules that a device's jobs follow."""

import itertools
import platform
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...errors import explains_itself
from ...info import DeviceInfo
from ...job.result import Result
from ...measure.clock import Clock
from ...measure.measurement import Measurement, Proof
from ...measure.schedule import Progress, Schedule, Timing
from ...measure.timed_run import TimedRun
from ...proof.speed_up import MUCH_FASTER, faster_on_its_output, speed_up
from .call import Call, Called, Calling, seconds_on_copies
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
    while (fit := round_seconds / (seconds := _seconds(calling, frames))) > 2 * frames and not calling.job._is_fresh:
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
        while calling.frames < frames:
            calling.play(1 if job._is_fresh else frames - 1)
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
            was_read, examine = job._evidence.was_read, partial(self._examine, job, schedule, timing.median)
            measurement = Measurement(job._name, self.info, schedule, timing, job._programs, was_read, examine=examine)
            results.append(Called(calling, measurement))
        return results

    def _examine(self, job: Call, schedule: Schedule, usual: float, timed: Called) -> Callable[[], Proof]:
        calling = timed._calling
        first, last = calling.first_non_finite, calling.non_finite()
        was_slower = calling.first_seconds >= MUCH_FASTER * usual
        may_drift = was_slower and calling.changes_an_array and not (job._is_fresh or schedule.period)

        # Only once the test has ended, since a function may count its calls.
        def proof() -> Proof:
            ratio = self._speed_up(calling, usual) if may_drift else None
            doubt = faster_on_its_output(job._name, ratio) if ratio else None
            return job._evidence.proof(first, last, job._is_fresh, doubt)

        return proof

    def _speed_up(self, timed: Calling, usual: float) -> float | None:
        one_call = partial(seconds_on_copies, timed.job._function)
        # By now the test may have closed something that the function needs.
        with self._exclusively(self.info), suppress(Exception):
            return speed_up(partial(one_call, timed.job._arguments), partial(one_call, timed.arguments), usual)
        return None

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
        singly = between or any(calling.job._is_fresh for calling in callings)
        sizes = [1 if singly else max(1, int(schedule.round_seconds / pace)) for pace in paces]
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
