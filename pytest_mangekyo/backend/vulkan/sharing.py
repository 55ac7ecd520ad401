"""Frames that two devices draw between them. The second's rows cross through the host, and the first composes."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...job.plan import Piece
from ...job.viewing import Sharing
from .api import ffi
from .commands import BEFORE_HOST_READ, FULL_BARRIER, VulkanSubmission, execute
from .frame import VulkanFrame
from .images import DeviceImage


@dataclass(frozen=True)
class VulkanSharedFrame:
    owner: ExitStack
    frames: Sequence[VulkanFrame]
    sharing: Sharing

    def slot(self, rows: Sequence[range], submissions: Sequence[Sequence[Sequence[Piece]]]) -> "VulkanSlot":
        return VulkanSlot(self, rows, submissions)


class VulkanSlot:
    def __init__(
        self, shared: VulkanSharedFrame, rows: Sequence[range], submissions: Sequence[Sequence[Sequence[Piece]]]
    ) -> None:
        owner, sharing = shared.owner, shared.sharing
        self._first = shared.frames[0]
        self._draws: list[VulkanSubmission] = []
        #: Buffers of the first device, with the rows that each holds.
        self._bands: list[tuple[Any, range]] = []
        self._crossing: tuple[Any, Any, int] | None = None
        self._is_composing = False
        for frame, drawn, own, batches in zip(shared.frames, sharing.drawn, rows, submissions, strict=True):
            records = [partial(frame.record_into, pieces) for pieces in batches]
            if own:
                band = self._band(owner, frame, own, len(own) * sharing.composed.size[0] * sharing.pixel_bytes)
                records[-1] = partial(_draw_and_read, records[-1], frame.memory.image(drawn), band, own)
            for pieces, record in zip(batches, records, strict=True):
                self._draws.append(VulkanSubmission(frame.device, owner, frame.name_of(pieces), record))
        composing = partial(self._record, sharing.composed.buffer)
        self._composing = VulkanSubmission(self._first.device, owner, "composing", composing)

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

    def compose_into(self, image: int) -> None:
        execute(self._first.device, "composing", partial(self._record, image))

    def _band(self, owner: ExitStack, frame: VulkanFrame, rows: range, nbytes: int) -> Any:
        """The buffer in which the frame's device leaves its rows."""
        if frame is self._first:
            band = arrived = frame.device.buffer(owner, nbytes, 0, "device")[0]
        else:
            (band, source), (arrived, target) = (
                each.device.mapped_buffer(owner, nbytes) for each in (frame, self._first)
            )
            # Recycled memory could hold an earlier run's rows, which would pass for delivered ones.
            for address in (source, target):
                ffi.buffer(address, nbytes)[:] = bytes(nbytes)
            self._crossing = (target, source, nbytes)
        self._bands.append((arrived, rows))
        return band

    def _record(self, image: int, commands: Any) -> None:
        for buffer, rows in self._bands:
            self._first.memory.image(image).record_write(commands, buffer, rows)


def _draw_and_read(draw: Callable[[Any], None], image: DeviceImage, buffer: Any, rows: range, commands: Any) -> None:
    draw(commands)
    FULL_BARRIER.record(commands)
    image.record_read(commands, buffer, rows)
    BEFORE_HOST_READ.record(commands)
