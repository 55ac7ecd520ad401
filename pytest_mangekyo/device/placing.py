"""Moves a resource's contents to a device and back."""

from dataclasses import dataclass

import numpy as np

from ..errors import explains_itself
from ..job.packing import Packing
from ..job.plan import TRANSFER_BYTES, Resource
from ..job.resources import Buffer
from .connection import Connection

__tracebackhide__ = explains_itself


@dataclass(frozen=True, eq=False)
class Placement:
    """A resource as it starts. It does not hold the Buffer, whose life decides when the device's copy is freed."""

    resource: Resource
    layout: Packing
    initial: np.ndarray | None

    def fill(self, connection: Connection) -> None:
        memory = connection.session.backend.memory
        if self.initial is None:
            memory.clear(self.resource.id)
            return
        packed = self.layout.pack(self.initial)
        for offset in range(0, packed.size, TRANSFER_BYTES):
            memory.write(self.resource.id, offset, packed[offset : offset + TRANSFER_BYTES].tobytes())


def fetched(connection: Connection, buffer: Buffer) -> np.ndarray:
    packed = np.empty(buffer._layout.nbytes, np.uint8)
    for offset in range(0, packed.size, TRANSFER_BYTES):
        part = packed[offset : offset + TRANSFER_BYTES]
        part[:] = np.frombuffer(connection.session.backend.memory.read(buffer._id, offset, part.size), np.uint8)
    return buffer._layout.unpack(packed, buffer.shape, buffer.dtype)
