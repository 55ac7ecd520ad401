"""Keeps a queue full of timed rounds, of one frame or of several in turn, until a schedule is met."""

import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from ..backend.protocol import Frame, Submission, Timer
from ..info import DeviceInfo
from ..job.plan import Copy, Step
from ..measure.clock import Clock
from ..measure.schedule import Schedule, Timing
from ..measure.timed_run import TimedRun
from .canary import Canary
from .observers import Observers
from .pulses import Pulses
from .slices import Slice, laps_of, pieces_of


@dataclass(frozen=True)
class Pace:
    """A frame, with what is known of how to submit it."""

    frame: Frame
    steps: Sequence[Step]
    batches: list[list[Slice]]
    frame_seconds: float
    round_frames: int
    restore: Callable[[], None] | None = None


#: A submission, its laps, the run that its time goes to, and the number of frames that it completes.
_Entry = tuple[Submission, list[str], TimedRun, int]


class _Lane:
    """One frame's rounds, recorded once and submitted again and again."""

    def __init__(self, owner: ExitStack, pace: Pace, schedule: Schedule, clock: Clock) -> None:
        self.restore = pace.restore
        self.run = run = TimedRun(schedule, clock, pace.round_frames, pace.frame_seconds)

        def entry(batch: list[Slice], frames: int) -> _Entry:
            pieces = pieces_of(pace.steps, batch, frames)
            submission = pace.frame.record(owner, pieces, timed=not clock.fault)
            return submission, laps_of(pace.steps, pieces), run, frames * (batch is pace.batches[-1])

        def recorded(frames: int) -> list[_Entry]:
            return [entry(batch, frames) for batch in pace.batches]

        self._ring = itertools.cycle(
            [recorded(run.round_frames) for _ in range(math.ceil(schedule.in_flight / len(pace.batches)))]
        )
        self._short_round = recorded(run.last_frames) if run.last_frames else []

    def next_round(self, *, is_short: bool = False) -> list[_Entry]:
        return self._short_round if is_short else next(self._ring)


def play_rounds(
    clock: Clock,
    paces: Sequence[Pace],
    between: Pace | None,
    canary: Canary | None,
    observers: Observers,
    schedule: Schedule,
    report: Callable[[float | None], None],
    pulses: Pulses | None = None,
) -> list[Timing]:
    """Every frame of `paces` gets the same number of rounds. `between` runs before each of those, untimed."""
    one_by_one = schedule.alone or schedule.flights or between or any(pace.restore for pace in paces)
    if one_by_one or schedule.frames:
        alike = 1 if one_by_one else min(pace.round_frames for pace in paces)
        paces = [replace(pace, round_frames=alike) for pace in paces]
    owner = ExitStack()
    lanes = [_Lane(owner, pace, schedule, clock) for pace in paces]
    interludes = [_Lane(owner, replace(between, round_frames=1), schedule, clock)] if between else []
    lead = lanes[0].run

    # The time of a canary's frames, or of restoring inputs. What lies between two of the run's submissions counts.
    paused = unbooked = 0.0
    in_flight: deque[_Entry] = deque()
    observers.next_phase()

    def collect() -> None:
        nonlocal paused, unbooked
        report(lead.share)
        paused, unbooked = paused + unbooked * clock.is_running, 0.0
        submission, laps, run, frames = in_flight.popleft()
        run.add(submission.wait(), frames, laps)
        if pulses and frames:
            pulses.after_frames(run)

    def drain() -> None:
        while in_flight:
            collect()

    def feed() -> Iterator[_Entry]:
        nonlocal unbooked
        # A B B A, so that a steady drift, and any cost of coming second, falls on both alike.
        for number, order in enumerate(itertools.cycle((lanes, lanes[::-1]))):
            if observers.wants_pause:
                drain()
                observers.pause()
                clock.resume()
            if (number and observers.is_closed) or not (frames := lead.start_round()):
                return
            for lane in order:
                if lane.restore:
                    drain()
                    began = time.perf_counter()
                    lane.restore()
                    unbooked += time.perf_counter() - began
                for interlude in interludes:
                    yield from interlude.next_round()
                yield from lane.next_round(is_short=frames != lead.round_frames)
            observers.present()

    waiting = feed()
    while True:
        room = schedule.in_flight - len(in_flight)
        if canary and canary.is_due:
            if in_flight:
                # The queue drains for it first.
                room = 0
            else:
                unbooked += canary.check()
        for entry in itertools.islice(waiting, room):
            entry[0].submit()
            in_flight.append(entry)
        if not in_flight:
            break
        collect()
    owner.close()
    if pulses:
        pulses.end_phase(lead)
    if canary:
        canary.check()

    timings = [
        replace(lane.run.timing(), canary_checks=canary.checks if canary else None) for lane in lanes + interludes
    ]
    # Each has its share of the run, so that the others' turns do not count as its idle time.
    # A window that is closed within the first period leaves no time at all, and no score.
    total = sum(timing.seconds for timing in timings) or math.inf
    return [
        replace(one, wall_seconds=(one.wall_seconds - paused) * (one.seconds / total)) for one in timings[: len(lanes)]
    ]


def clock_for(
    device: DeviceInfo, timer: Timer, jobs: Sequence[Sequence[Step]], schedule: Schedule, presents: bool
) -> Clock:
    unusable = None
    if schedule.alone:
        unusable = "a round trip is the host's to time"
    elif any(all(isinstance(step, Copy) for step in steps) for steps in jobs):
        # A transfer queue can neither reset timestamps nor copy them out, and all queues should compare.
        unusable = "a job of copies is timed by the host"
    elif not timer.bits:
        unusable = "the queue has no timestamps"
    elif device.translated:
        unusable = f"{device.translated} emulates timestamps"
    return Clock(timer.tick_seconds, timer.bits, unusable, has_gaps=presents)
