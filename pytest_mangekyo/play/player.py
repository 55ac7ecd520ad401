"""Plays a frame once, a number of times, or against the clock, always in submissions of bounded length."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from ..backend.protocol import Frame, Timer
from ..backend.watchdog import Watchdog
from ..info import DeviceInfo
from ..job.plan import Step, name_of
from ..measure.schedule import Progress, Schedule, Timing
from .canary import Canary
from .observers import Observers
from .pulses import Pulses
from .rounds import Pace, clock_for, play_rounds
from .slices import Slice, batched, in_turn, pieces_of

#: Work of unknown cost starts this small and grows by at most this factor from one submission to the next.
_FIRST_GROUPS, _GROWTH = 16, 8
#: Bounds the time and memory that recording takes.
_MOST_DISPATCHES = 8192
_UNTIMED_ROUND_SECONDS = 0.02
#: A frame that overran the limit by less than this factor may only have met an idle clock.
_COLD_FACTOR = 10


@dataclass(frozen=True)
class Queue:
    """What pacing needs to know of a device."""

    device: DeviceInfo
    timer: Timer
    watchdog: Watchdog
    #: The longest that one submission should last, in seconds.
    limit: float


class Player:
    def __init__(self, queue: Queue, frame: Frame, steps: Sequence[Step], report: Callable[[Progress], None]) -> None:
        self._queue, self._limit, self._watchdog = queue, queue.limit, queue.watchdog
        self._frame, self._steps = frame, steps
        self.name = name_of(steps)
        self._report = report
        self._batches: list[list[Slice]] = []
        self._frame_seconds = 0.0
        self.frames_played = 0
        #: Puts the frame's input back. It is called before each frame, with nothing queued.
        self.restore: Callable[[], None] | None = None

    def run(self, frames: int) -> float:
        self._feel_out()
        repeats = 1
        while (left := frames - self.frames_played) > 0:
            self._report(Progress("running", self.frames_played / frames))
            self._play(min(repeats, left))
            repeats = min(repeats * _GROWTH, self._frames_in(_UNTIMED_ROUND_SECONDS))
        return self._frame_seconds

    def run_in_order(self, backwards: bool, seconds: float) -> None:
        """One frame that usually takes `seconds`, with each dispatch in parts that wait for each other."""
        parts = [part for number, step in enumerate(self._steps) for part in in_turn(number, step, backwards)]
        # A part may take as long as the whole, whose groups ran side by side.
        at_once = max(1, int(min(_MOST_DISPATCHES, min(self._limit, self._watchdog.timeout) / seconds)))
        for start in range(0, len(parts), at_once):
            self._execute(parts[start : start + at_once], 1)

    def once(self) -> None:
        if self._batches:
            self._play(1)
        else:
            self._feel_out()

    def measure(
        self,
        schedule: Schedule,
        rivals: Sequence["Player"],
        between: "Player | None",
        canary: Canary | None,
        observers: Observers,
    ) -> list[Timing]:
        """Its own timing, then those of the `rivals` that it takes turns with. `between` runs before every frame."""
        self._report(Progress("warming up"))
        warm_at = time.perf_counter() + schedule.warmup_seconds
        players = [self, *rivals]
        # Work that takes turns has no frame rate of its own.
        pulses = Pulses(self._report) if schedule.is_scored and not (rivals or between) else None
        for player in [*players, *filter(None, [between])]:
            player._find_pace(schedule)

        def streamed(part: Schedule, phase: str, watch: Canary | None = None) -> list[Timing]:
            paces = [player.pace(part) for player in players]
            jobs = [pace.steps for pace in paces]
            if pulses:
                pulses.begin_phase(is_warm_up=phase != "measuring")
            timings = play_rounds(
                clock_for(self._queue.device, self._queue.timer, jobs, part, observers.presents),
                paces,
                between.pace(part) if between else None,
                watch,
                observers,
                part,
                lambda share: self._report(Progress(phase, share)),
                pulses,
            )
            for player, timing in zip(players, timings, strict=True):
                player.frames_played += timing.frames
                player._frame_seconds = timing.wall_seconds / timing.frames
            return timings

        if (left := warm_at - time.perf_counter()) > self._frame_seconds:
            streamed(replace(schedule, seconds=left, frames=None, precision=None, least_rounds=1), "warming up")
        return streamed(schedule.in_whole_periods(self._frame_seconds), "measuring", canary)

    def time_one_frame(self, enough: float = 0) -> float:
        """A first frame that the host sees end within `enough` seconds is not timed more finely."""
        if not self._batches:
            self._feel_out()
            if self._frame_seconds < enough:
                return self._frame_seconds
        one = Schedule(frames=1)
        clock = clock_for(self._queue.device, self._queue.timer, [self._steps], one, False)
        return play_rounds(clock, [self.pace(one)], None, None, Observers(self._report), one, lambda _: None)[0].mean

    def pace(self, schedule: Schedule) -> Pace:
        frames = self._frames_in(schedule.round_seconds)
        return Pace(self._frame, self._steps, self._batches, self._frame_seconds, frames, self.restore)

    def _find_pace(self, schedule: Schedule) -> None:
        self._feel_out()
        if len(self._batches) > 1 and self._frame_seconds < _COLD_FACTOR * self._limit:
            self._feel_out()
        # The first frame may include compilation, and a lone submission is mostly latency.
        repeats = 0
        while self._frame_seconds < 1 and (fit := self._frames_in(schedule.round_seconds)) > 2 * repeats:
            repeats = min(fit, max(1, repeats * _GROWTH))
            self._play(repeats)

    def _feel_out(self) -> None:
        """Plays one frame in growing slices, and learns from their times how to submit the next."""
        if self.restore:
            self.restore()
        timed = []
        for number, dispatch in enumerate(self._steps):
            total = math.prod(dispatch.groups)
            step = _FIRST_GROUPS if dispatch.divisible and math.isfinite(self._limit) else total
            deadline = time.perf_counter() + self._watchdog.timeout
            done = 0
            while done < total:
                if time.perf_counter() > deadline:
                    raise self._watchdog.overdue(dispatch.name)
                part = Slice(number, done, min(total, done + step))
                seconds = self._execute([part], 1)
                timed.append((part, seconds))
                done = part.stop
                # Aims at half the limit, since later groups may cost more. Few long groups run side by side
                # in the time of one, so going below the first step would only serialise them.
                step = max(_FIRST_GROUPS, int(step * min(_GROWTH, self._limit / 2 / seconds)))
        self._batches = batched(timed, self._limit)
        self._frame_seconds = sum(seconds for _, seconds in timed)
        self.frames_played += 1

    def _frames_in(self, seconds: float) -> int:
        if len(self._batches) > 1 or self.restore:
            return 1
        fit = min(seconds, self._limit, self._watchdog.timeout / 4) / self._frame_seconds
        return max(1, min(int(fit), _MOST_DISPATCHES // len(self._steps)))

    def _play(self, repeats: int) -> None:
        if self.restore:
            self.restore()
        self._frame_seconds = sum(self._execute(batch, repeats) for batch in self._batches) / repeats
        self.frames_played += repeats

    def _execute(self, batch: list[Slice], repeats: int) -> float:
        """Returns the wall seconds that the submission took."""
        owner = ExitStack()
        submission = self._frame.record(owner, pieces_of(self._steps, batch, repeats), timed=False)
        submission.submit()
        reading = submission.wait()
        owner.close()
        return reading.seen_done - reading.submitted
