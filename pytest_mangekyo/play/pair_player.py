"""Frames that two devices draw between them. The second's rows cross through the host, and the first composes."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..backend.vulkan.api import ffi
from ..backend.vulkan.commands import BEFORE_HOST_READ, FULL_BARRIER, Submission, execute
from ..backend.vulkan.images import DeviceImage
from ..backend.vulkan.logical import LogicalDevice
from ..backend.vulkan.memory import Memory
from ..job.plan import Draw
from ..job.viewing import Sharing
from ..measure.clock import Clock, Reading
from ..measure.schedule import Schedule, Timing
from ..measure.timed_run import TimedRun
from .observers import Observers
from .rounds import Pace
from .slices import Slice


@dataclass(frozen=True)
class Member:
    device: LogicalDevice
    memory: Memory
    pace: Pace


def _within(pace: Pace, rows: range) -> list[list[Slice]]:
    """The frame's submissions with its draws cut down to `rows`. Its other passes stay whole."""

    def cut(part: Slice) -> Slice:
        if not isinstance(pace.frame.dispatches[part.dispatch], Draw):
            return part
        return part._replace(start=max(part.start, rows.start), stop=min(part.stop, rows.stop))

    batches = ([part for part in map(cut, batch) if part.start < part.stop] for batch in pace.batches)
    return [batch for batch in batches if batch]


class _Slot:
    """All that one frame in flight needs."""

    def __init__(self, owner: ExitStack, members: Sequence[Member], sharing: Sharing, number: int) -> None:
        self._first = first = members[0]
        self._draws: list[Submission] = []
        #: Buffers of the first device, with the rows that each holds.
        self._bands: list[tuple[Any, range]] = []
        self._crossing: tuple[Any, Any, int] | None = None
        self._is_composing = False
        for seat, member in enumerate(members):
            rows = sharing.rows(seat, number)
            steps = [partial(member.pace.frame.record, batch, 1) for batch in _within(member.pace, rows)]
            if rows:
                band = self._band(owner, member, rows, len(rows) * sharing.composed.size[0] * sharing.pixel_bytes)
                steps[-1] = partial(_draw_and_read, steps[-1], member.memory.image(sharing.drawn[seat]), band, rows)
            self._draws += [Submission(member.device, owner, member.pace.frame.name, step) for step in steps]
        composed = first.memory.image(sharing.composed.buffer)
        self._composing = Submission(first.device, owner, "composing", partial(self._record, composed))

    def start(self) -> None:
        for submission in self._draws:
            submission.submit()

    def compose(self) -> None:
        for submission in self._draws:
            submission.wait()
        self.settle()
        if self._crossing:
            ffi.memmove(*self._crossing)
        self._composing.submit()
        self._is_composing = True

    def settle(self) -> None:
        if self._is_composing:
            self._composing.wait()
            self._is_composing = False

    def compose_again(self, image: DeviceImage) -> None:
        execute(self._first.device, "composing", partial(self._record, image))

    def _band(self, owner: ExitStack, member: Member, rows: range, nbytes: int) -> Any:
        """The buffer in which the member leaves its rows."""
        if member is self._first:
            band = arrived = member.device.buffer(owner, nbytes, 0, "device")[0]
        else:
            (band, source), (arrived, target) = (
                each.device.mapped_buffer(owner, nbytes) for each in (member, self._first)
            )
            # Recycled memory could hold an earlier run's rows, which would pass for delivered ones.
            for address in (source, target):
                ffi.buffer(address, nbytes)[:] = bytes(nbytes)
            self._crossing = (target, source, nbytes)
        self._bands.append((arrived, rows))
        return band

    def _record(self, image: DeviceImage, commands: Any) -> None:
        for buffer, rows in self._bands:
            image.record_write(commands, buffer, rows)


def _draw_and_read(draw: Callable[[Any], None], image: DeviceImage, buffer: Any, rows: range, commands: Any) -> None:
    draw(commands)
    FULL_BARRIER.record(commands)
    image.record_read(commands, buffer, rows)
    BEFORE_HOST_READ.record(commands)


class PairPlayer:
    """One thread feeds both queues, and never waits for one while a frame could be started."""

    def __init__(self, owner: ExitStack, members: Sequence[Member], sharing: Sharing, flights: int) -> None:
        self._flights = flights
        # An even number, so that a slot's frames all fall to one device.
        self._slots = [_Slot(owner, members, sharing, number) for number in range(flights + flights % 2)]
        self._flying: deque[tuple[_Slot, float, int]] = deque()
        self._frame_seconds = max(member.pace.frame_seconds for member in members) / 2
        self.frames_played = 0

    def play(self, schedule: Schedule, stage: Observers, report: Callable[[float | None], None]) -> Timing:
        schedule = schedule.in_whole_periods(self._frame_seconds)
        clock = Clock(0, 0, "two devices share no clock")
        # Alternate frames arrive in twos.
        round_frames = 2 * max(1, int(schedule.round_seconds / self._frame_seconds / 2))
        window = TimedRun(schedule, clock, round_frames, self._frame_seconds)
        first_frame = self.frames_played
        stage.next_phase()

        def land(leaving: int) -> None:
            while len(self._flying) > leaving:
                slot, started, completed = self._flying.popleft()
                slot.compose()
                stage.present()
                for each in () if self._flying else self._slots:
                    each.settle()
                window.add(Reading(started, None, time.perf_counter(), None), completed)
                report(window.share)

        while True:
            if stage.wants_pause:
                land(0)
                stage.pause()
                clock.resume()
            if (stage.is_closed and self.frames_played > first_frame) or not (frames := window.start_round()):
                break
            for number in range(1, frames + 1):
                land(self._flights - 1)
                slot = self._slots[self.frames_played % len(self._slots)]
                self._flying.append((slot, time.perf_counter(), frames * (number == frames)))
                slot.start()
                self.frames_played += 1
        land(0)
        timing = window.timing()
        self._frame_seconds = timing.wall_seconds / timing.frames
        return timing

    def leave_previous(self, image: DeviceImage) -> None:
        """The frame before the last, from the rows that were delivered for it."""
        self._slots[(self.frames_played - 2) % len(self._slots)].compose_again(image)
