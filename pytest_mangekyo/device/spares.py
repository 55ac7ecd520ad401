"""Copies of what resources hold, so that a job can be run again from there."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from ..job.plan import BufferSpec, Copy, Resource
from ..job.resources import Buffer, zeroed_buffer
from ..job.restoring import Restore
from .placing import Placement, stored_bytes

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
    return fits and all(_can_be_copied(buffer._described(""), most is None) for buffer in buffers)


def spare_of(executor: "Executor", buffers: Iterable[Buffer]) -> Spare:
    """Of what they hold now."""
    spare = sum((_room_for(executor, one) if _is_memory(one) else _on_host(executor, one) for one in buffers), Spare())
    saving = (Copy(copy.name, copy.target, copy.source, copy.nbytes, copy.queue) for copy in spare.restore.copies)
    executor.connection.session.restore(Restore(tuple(saving)))
    return spare


def spare_holding(executor: "Executor", buffer: Buffer, contents: np.ndarray | None) -> Spare:
    """None stands for zeros."""
    if not _is_memory(buffer):
        packed = None if contents is None else buffer._layout.pack(contents).tobytes()
        return Spare(Restore(uploads=((buffer._id, packed),)))
    spare = _room_for(executor, buffer)
    replace(Placement.of(buffer, "", contents), resource=_described(spare.holders[0], buffer)).fill(executor.connection)
    return spare


def put(executor: "Executor", buffer: Buffer, contents: np.ndarray | None) -> None:
    Placement.of(buffer, "", contents).fill(executor.connection)


def _is_memory(buffer: Buffer) -> bool:
    return isinstance(buffer._described(""), BufferSpec)


def _can_be_copied(resource: Resource, is_asked_for: bool) -> bool:
    """An image's copy goes through the host, which is too dear for each that is only drawn into."""
    return isinstance(resource, BufferSpec) or (
        resource.geometry.samples == 1 and (is_asked_for or resource.is_storage)
    )


def _on_host(executor: "Executor", image: Buffer) -> Spare:
    return Spare(Restore(uploads=((image._id, stored_bytes(executor.connection, image).tobytes()),)))


def _described(holder: Buffer, original: Buffer) -> BufferSpec:
    return BufferSpec(holder._id, "a spare copy", original._layout.nbytes)


def _room_for(executor: "Executor", buffer: Buffer) -> Spare:
    holder = zeroed_buffer(1, np.uint8)
    executor.allocate(holder, room := _described(holder, buffer))
    return Spare(Restore((Copy("restoring a buffer", room.id, buffer._id, room.nbytes, "general"),)), (holder,))
