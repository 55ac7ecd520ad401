"""Puts a buffer on a device."""

import itertools
from dataclasses import dataclass

import numpy as np

from ..errors import explains_itself
from ..job.job import Job
from ..job.packing import Packing
from ..job.plan import TRANSFER_BYTES
from ..job.resources import Buffer
from .connection import Connection

__tracebackhide__ = explains_itself


@dataclass(frozen=True, eq=False)
class Placement:
    """A buffer as it starts. It does not hold the Buffer, whose life decides when the device's copy is freed."""

    id: int
    name: str
    layout: Packing
    on_host: bool
    #: Width, height and dtype, for an image.
    image: tuple[int, int, str] | None
    initial: np.ndarray | None

    @classmethod
    def of(cls, buffer: Buffer, job: Job) -> "Placement":
        image = (buffer.shape[1], buffer.shape[0], buffer.dtype.name) if buffer._is_image else None
        return cls(buffer._id, _name(buffer, job), buffer._layout, buffer._on_host, image, buffer._initial)

    def allocate(self, link: Connection) -> None:
        link.call("memory", "allocate", self.id, self.layout.nbytes, self.on_host)
        if self.image:
            link.call("memory", "add_image", self.id, *self.image)
        if link.settings.renderdoc:
            link.call("memory", "name", self.id, self.name)

    def fill(self, link: Connection) -> None:
        if self.initial is None:
            link.call("memory", "clear", self.id)
            return
        memory = self.layout.pack(self.initial)
        for offset in range(0, memory.size, TRANSFER_BYTES):
            link.call("memory", "write", self.id, offset, memory[offset : offset + TRANSFER_BYTES].tobytes())


def _name(buffer: Buffer, job: Job) -> str:
    """What the first shader to bind it calls it, or else the result."""
    names = (block.names[0] for step in job._passes for block, one in step.arguments.buffers.items() if one is buffer)
    outputs = (name for name, (one, _) in job._outputs.items() if one is buffer)
    return next(itertools.chain(names, outputs), "image" if buffer._is_image else "buffer")
