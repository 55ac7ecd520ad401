"""Plays frames that two devices draw between them."""

import time
from collections import deque
from collections.abc import Callable, Sequence

from ..backend.extras import SharedFrame, Slot
from ..job.plan import Draw, Piece
from ..job.viewing import Sharing
from ..measure.clock import Clock, Reading
from ..measure.schedule import Schedule, Timing
from ..measure.timed_run import TimedRun
from .observers import Observers
from .player import Player
from .pulses import Pulses
from .rounds import Pace
from .slices import Slice, pieces_of

#: A handful of short frames would be mostly latency, and flatter the pair.
_LEAST_SECONDS_ALONE = 0.1


def seconds_alone(player: Player, schedule: Schedule) -> float:
    """For a frame, over as long as the warm-up: offscreen, with nothing to compose, and by the pair's clock."""
    seconds = max(schedule.warmup_seconds, _LEAST_SECONDS_ALONE * schedule.is_scored)
    own = Schedule(seconds, warmup_seconds=seconds / 2, flights=schedule.flights)
    (timing,) = player.measure(own, [], None, None, Observers(lambda progress: None))
    return timing.wall_seconds / timing.frames


def _within(pace: Pace, rows: range) -> list[list[Piece]]:
    """The frame's submissions with its draws cut down to `rows`. Its other passes stay whole."""

    def cut(part: Slice) -> Slice:
        if not isinstance(pace.steps[part.step], Draw):
            return part
        return part._replace(start=max(part.start, rows.start), stop=min(part.stop, rows.stop))

    batches = ([part for part in map(cut, batch) if part.start < part.stop] for batch in pace.batches)
    return [pieces_of(pace.steps, batch) for batch in batches if batch]


class PairPlayer:
    """One thread feeds both queues, and never waits for one while a frame could be started."""

    def __init__(self, shared: SharedFrame, paces: Sequence[Pace], sharing: Sharing, flights: int) -> None:
        def slot(frame: int) -> Slot:
            rows = [sharing.rows(seat, frame) for seat in range(len(paces))]
            return shared.slot(rows, list(map(_within, paces, rows)))

        self._flights = flights
        # An even number, so that a slot's frames all fall to one device.
        self._slots = [slot(frame) for frame in range(flights + flights % 2)]
        self._flying: deque[tuple[Slot, float, int]] = deque()
        self._frame_seconds = max(pace.frame_seconds for pace in paces) / 2
        self.frames_played = 0

    def play(
        self, schedule: Schedule, observers: Observers, report: Callable[[float | None], None], pulses: Pulses
    ) -> Timing:
        schedule = schedule.in_whole_periods(self._frame_seconds)
        clock = Clock(0, 0, "two devices share no clock")
        # Alternate frames arrive in twos.
        round_frames = 2 * max(1, int(schedule.round_seconds / self._frame_seconds / 2))
        run = TimedRun(schedule, clock, round_frames, self._frame_seconds)
        first_frame = self.frames_played
        observers.next_phase()

        def land(leaving: int) -> None:
            while len(self._flying) > leaving:
                slot, started, completed = self._flying.popleft()
                slot.compose()
                observers.present()
                for each in () if self._flying else self._slots:
                    each.settle()
                run.add(Reading(started, None, time.perf_counter(), None), completed)
                if completed:
                    pulses.after_frames(run)
                report(run.share)

        while True:
            if observers.wants_pause:
                land(0)
                observers.pause()
                clock.resume()
            if (observers.is_closed and self.frames_played > first_frame) or not (frames := run.start_round()):
                break
            for number in range(1, frames + 1):
                land(self._flights - 1)
                slot = self._slots[self.frames_played % len(self._slots)]
                self._flying.append((slot, time.perf_counter(), frames * (number == frames)))
                slot.start()
                self.frames_played += 1
        land(0)
        pulses.end_phase(run)
        timing = run.timing()
        self._frame_seconds = timing.wall_seconds / timing.frames
        return timing

    def leave_previous(self, image: int) -> None:
        """The frame before the last, from the rows that were delivered for it."""
        self._slots[(self.frames_played - 2) % len(self._slots)].compose_into(image)
