"""Moves a resource's contents to a device and back."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..errors import GpuError, explains_itself
from ..job.packing import Packing
from ..job.plan import TRANSFER_BYTES, Link, Resource, addresses, exchanged
from ..job.resources import Buffer, DataBuffer
from ..process.copying import copy_bytes
from .connection import Connection

__tracebackhide__ = explains_itself

#: So little costs less to send along with a run, or to bring back with it unasked, than a message of its own would.
_LITTLE_BYTES, _MOST_UNASKED = 32 << 10, 4


@dataclass(frozen=True, eq=False)
class Placement:
    """A resource as it starts. It does not hold the Buffer, whose life decides when the device's copy is freed."""

    resource: Resource
    layout: Packing
    initial: np.ndarray | None
    #: The addresses in it.
    links: tuple[Link, ...] = ()

    @classmethod
    def of(cls, buffer: Buffer, label: str, contents: np.ndarray | None) -> "Placement":
        return cls(buffer._described(label), buffer._layout, contents, buffer._sent_links)

    def fill(self, connection: Connection) -> None:
        memory = connection.session.backend.memory
        if self.initial is None:
            connection.later.backend.memory.clear(self.resource.id)
            return
        packed = self.layout.pack(self.initial)
        if self.links:
            packed = np.frombuffer(exchanged(packed.tobytes(), addresses(self.links, memory.address)), np.uint8)
        if 0 < packed.size <= _LITTLE_BYTES:
            connection.later.backend.memory.write(self.resource.id, 0, packed.tobytes())
            return
        for offset in range(0, packed.size, TRANSFER_BYTES):
            memory.write(self.resource.id, offset, np.ascontiguousarray(packed[offset : offset + TRANSFER_BYTES]).data)


def stored_bytes(connection: Connection, buffer: Buffer) -> np.ndarray:
    if buffer._scratch and not isinstance(buffer, DataBuffer):
        raise GpuError("pytest-mangekyo cannot read a depth of several samples: fetch them in a shader")
    packed = np.empty(buffer._layout.nbytes, np.uint8)
    for offset in range(0, packed.size, TRANSFER_BYTES):
        part = packed[offset : offset + TRANSFER_BYTES]
        copy_bytes(part.data, connection.session.backend.memory.read(buffer._id, offset, part.size))
    return packed


def little_outputs(connection: Connection, written: Collection[Buffer]) -> dict[int, bytes]:
    """The stored bytes of those that are cheap to bring, by their ids."""
    sizes = {one._id: one._layout.nbytes for one in written if isinstance(one, DataBuffer) and not one._scratch}
    little = {number: nbytes for number, nbytes in sizes.items() if nbytes <= _LITTLE_BYTES}
    return connection.session.contents(little if len(little) <= _MOST_UNASKED else {})


def fetched(connection: Connection, buffer: Buffer, brought: bytes | None = None) -> np.ndarray:
    packed = stored_bytes(connection, buffer) if brought is None else np.frombuffer(bytearray(brought), np.uint8)
    if buffer._sent_links:
        pairs = addresses(buffer._sent_links, connection.session.backend.memory.address)
        packed = np.frombuffer(exchanged(packed.tobytes(), (pair[::-1] for pair in pairs)), np.uint8).copy()
    contents = buffer._layout.unpack(packed, buffer.shape, buffer.dtype)
    if buffer._initial is not None:
        buffer._layout.keep_surplus(contents, buffer._initial)
    return contents
