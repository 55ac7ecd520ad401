"""Keeps a queue full of timed rounds, of one frame or of several in turn, until a schedule is met."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

from ..backend.vulkan.commands import Stopwatch, Submission
from ..backend.vulkan.frame import Frame
from ..backend.vulkan.logical import LogicalDevice
from ..measure.clock import Clock
from ..measure.schedule import Schedule, Timing
from ..measure.timed_run import TimedRun
from .canary import Canary
from .observers import Observers
from .slices import Slice


@dataclass(frozen=True)
class Pace:
    """A frame, with what is known of how to submit it."""

    frame: Frame
    batches: list[list[Slice]]
    frame_seconds: float
    round_frames: int


#: A submission, the window that its time goes to, and the number of frames that it completes.
_Entry = tuple[Submission, TimedRun, int]


class _Lane:
    def __init__(self, device: LogicalDevice, owner: ExitStack, pace: Pace, schedule: Schedule, clock: Clock) -> None:
        self.window = window = TimedRun(schedule, clock, pace.round_frames, pace.frame_seconds)

        def timed(batch: list[Slice], frames: int) -> Submission:
            stopwatch = None if clock.fault else Stopwatch(device, owner, pace.frame.laps(batch, frames))
            record = partial(pace.frame.record, batch, frames, stopwatch=stopwatch)
            return Submission(device, owner, pace.frame.name, record, stopwatch, pace.frame.queue)

        def recorded(frames: int) -> list[_Entry]:
            return [(timed(batch, frames), window, frames * (batch is pace.batches[-1])) for batch in pace.batches]

        self._ring = itertools.cycle(
            [recorded(window.round_frames) for _ in range(math.ceil(schedule.in_flight / len(pace.batches)))]
        )
        self._short_round = recorded(window.last_frames) if window.last_frames else []

    def next_round(self, *, is_short: bool = False) -> list[_Entry]:
        return self._short_round if is_short else next(self._ring)


def stream(
    device: LogicalDevice,
    paces: Sequence[Pace],
    between: Pace | None,
    canary: Canary | None,
    stage: Observers,
    schedule: Schedule,
    report: Callable[[float | None], None],
) -> list[Timing]:
    """Every frame of `paces` gets the same number of rounds. `between` runs before each of those, untimed."""
    one_by_one = schedule.alone or schedule.flights or between
    if one_by_one or schedule.frames:
        alike = 1 if one_by_one else min(pace.round_frames for pace in paces)
        paces = [replace(pace, round_frames=alike) for pace in paces]
    owner, clock = ExitStack(), _clock(device, [pace.frame for pace in paces], schedule, stage)
    lanes = [_Lane(device, owner, pace, schedule, clock) for pace in paces]
    interludes = [_Lane(device, owner, replace(between, round_frames=1), schedule, clock)] if between else []
    lead = lanes[0].window

    # The canary's frames are work too. Those count that lie between two of the window's submissions.
    paused = unbooked = 0.0
    in_flight: deque[_Entry] = deque()
    stage.next_phase()

    def collect() -> None:
        nonlocal paused, unbooked
        report(lead.share)
        paused, unbooked = paused + unbooked * clock.is_running, 0.0
        submission, window, frames = in_flight.popleft()
        window.add(submission.wait(), frames)

    def feed() -> Iterator[_Entry]:
        # A B B A, so that a steady drift, and any cost of coming second, falls on both alike.
        for number, order in enumerate(itertools.cycle((lanes, lanes[::-1]))):
            if stage.wants_pause:
                while in_flight:
                    collect()
                stage.pause()
                clock.resume()
            if (number and stage.is_closed) or not (frames := lead.start_round()):
                return
            for lane in order:
                for interlude in interludes:
                    yield from interlude.next_round()
                yield from lane.next_round(is_short=frames != lead.round_frames)
            stage.present()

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
    if canary:
        canary.check()

    timings = [
        replace(lane.window.timing(), canary_checks=canary.checks if canary else None) for lane in lanes + interludes
    ]
    # Each has its share of the window, so that the others' turns do not count as its idle time.
    # A window that is closed within the first period leaves no time at all, and no score.
    total = sum(timing.seconds for timing in timings) or math.inf
    return [
        replace(one, wall_seconds=(one.wall_seconds - paused) * (one.seconds / total)) for one in timings[: len(lanes)]
    ]


def _clock(device: LogicalDevice, frames: Sequence[Frame], schedule: Schedule, stage: Observers) -> Clock:
    physical = device.physical
    unusable = None
    if schedule.alone:
        unusable = "a round trip is the host's to time"
    elif any(frame.only_copies for frame in frames):
        # A transfer queue can neither reset timestamps nor copy them out, and all queues should compare.
        unusable = "a job of copies is timed by the host"
    elif not physical.timestamp_bits:
        unusable = "the queue has no timestamps"
    elif physical.info.translated:
        unusable = f"{physical.info.translated} emulates timestamps"
    return Clock(physical.tick_seconds, physical.timestamp_bits, unusable, has_gaps=stage.presents)
