"""The calls of a copy or a dispatch, whole or a range of its groups."""

import struct
from contextlib import ExitStack

from ...job.plan import COPY_BLOCK_BYTES, Copy, Dispatch, Triple
from .api import Call, State, gl
from .bindings import barrier_bits, bound
from .khronos import GL
from .memory import OpenGlMemory
from .programs import Programs

#: A call that does work, and the state that it needs.
Action = tuple[State, Call]


class OpenGlCopying:
    def __init__(self, memory: OpenGlMemory, copy: Copy) -> None:
        self._copy, self._buffers = copy, (memory.buffer(copy.source), memory.buffer(copy.target))
        self.barrier: Call = (gl.MemoryBarrier, GL.BUFFER_UPDATE_BARRIER_BIT)

    def actions(self, owner: ExitStack, first: Triple, extent: Triple) -> list[Action]:
        offset = first[0] * COPY_BLOCK_BYTES
        size = min(extent[0] * COPY_BLOCK_BYTES, self._copy.nbytes - offset)
        starts = (start + offset for start in self._copy.offsets)
        return [({}, (gl.CopyNamedBufferSubData, *self._buffers, *starts, size))]


class OpenGlDispatching:
    def __init__(self, owner: ExitStack, programs: Programs, memory: OpenGlMemory, step: Dispatch) -> None:
        self._programs, self._memory, self._step = programs, memory, step
        self._state = bound(owner, memory, step, programs.get(step))
        self.barrier: Call = (gl.MemoryBarrier, barrier_bits(step))

    def actions(self, owner: ExitStack, first: Triple, extent: Triple) -> list[Action]:
        if place := self._step.indirect:
            commands = (gl.BindBuffer, GL.DISPATCH_INDIRECT_BUFFER, self._memory.buffer(place.buffer))
            return [(self._state | {"groups": commands}, (gl.DispatchComputeIndirect, place.offset))]
        state = self._state
        if any(first):
            # A whole dispatch does not pay for this.
            program = self._programs.get(self._step, is_shifted=True)
            state = bound(owner, self._memory, self._step, program, struct.pack("3I", *first))
        return [(state, (gl.DispatchCompute, *extent))]
