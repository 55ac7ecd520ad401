"""Copies of what resources hold, so that a job can be run again from there."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ..job.plan import BufferSpec, Copy
from ..job.resources import Buffer, zeroed_buffer
from ..job.restoring import Restore
from .placing import Placement

if TYPE_CHECKING:
    from .executor import Executor

#: The most that is copied for a check that nobody asked for.
MOST_BYTES = 1 << 30
#: Any device has this to spare, so it is not asked.
_LITTLE_BYTES = 16 << 20


@dataclass(frozen=True)
class Spare:
    restore: Restore = field(default_factory=Restore)
    #: The device keeps the copies for as long as these live.
    holders: tuple[Buffer, ...] = ()

    def __add__(self, other: "Spare") -> "Spare":
        return Spare(self.restore + other.restore, self.holders + other.holders)


def can_spare(executor: "Executor", buffers: Collection[Buffer], most: int | None = MOST_BYTES) -> bool:
    """With room for a second copy, and for what the test has yet to allocate. With no `most`, it takes its chance."""
    nbytes = sum(buffer._layout.nbytes for buffer in buffers)
    fits = most is None or nbytes <= _LITTLE_BYTES or (nbytes <= most and 4 * nbytes <= executor.free_bytes(False))
    return fits and all(map(_is_memory, buffers))


def spare_of(executor: "Executor", buffers: Iterable[Buffer]) -> Spare:
    """Of what they hold now."""
    spare = sum((_room_for(executor, buffer) for buffer in buffers), Spare())
    saving = (Copy(copy.name, copy.target, copy.source, copy.nbytes, copy.queue) for copy in spare.restore.copies)
    executor.connection.session.restore(Restore(tuple(saving)))
    return spare


def spare_holding(executor: "Executor", buffer: Buffer, contents: np.ndarray | None) -> Spare:
    """None stands for zeros."""
    if not _is_memory(buffer):
        packed = None if contents is None else buffer._layout.pack(contents).tobytes()
        return Spare(Restore(uploads=((buffer._id, packed),)))
    spare = _room_for(executor, buffer)
    Placement(_described(spare.holders[0], buffer), buffer._layout, contents).fill(executor.connection)
    return spare


def put(executor: "Executor", buffer: Buffer, contents: np.ndarray | None) -> None:
    Placement(buffer._described(""), buffer._layout, contents).fill(executor.connection)


def _is_memory(buffer: Buffer) -> bool:
    return isinstance(buffer._described(""), BufferSpec)


def _described(holder: Buffer, original: Buffer) -> BufferSpec:
    return BufferSpec(holder._id, "a spare copy", original._layout.nbytes)


def _room_for(executor: "Executor", buffer: Buffer) -> Spare:
    holder = zeroed_buffer(1, np.uint8)
    executor.allocate(holder, room := _described(holder, buffer))
    return Spare(Restore((Copy("restoring a buffer", room.id, buffer._id, room.nbytes, "general"),)), (holder,))
