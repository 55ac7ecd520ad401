"""A job's steps bound to their pipelines and buffers, ready to be recorded."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from ...job.plan import Copy, Dispatch, Draw, Piece, Step, name_of
from .commands import BETWEEN_DISPATCHES, FULL_BARRIER, Stopwatch, VulkanSubmission
from .logical import LogicalDevice
from .memory import VulkanMemory
from .pipelines import Pipelines
from .steps import Copying, Dispatching, Drawing


class VulkanFrame:
    def __init__(
        self, device: LogicalDevice, owner: ExitStack, pipelines: Pipelines, memory: VulkanMemory, steps: Sequence[Step]
    ) -> None:
        def recorder(step: Step) -> Copying | Dispatching | Drawing:
            if isinstance(step, Copy):
                return Copying(memory, step)
            if isinstance(step, Draw):
                return Drawing(device, owner, memory, step, pipelines.get(step, memory))
            return Dispatching(device, owner, memory, step, pipelines.get(step, memory))

        self.device, self.memory, self._steps = device, memory, steps
        self._recorders = [recorder(step) for step in steps]
        is_compute = all(isinstance(step, Dispatch) and not step.indirect for step in steps)
        self._barrier = BETWEEN_DISPATCHES if is_compute else FULL_BARRIER

    def record(self, owner: ExitStack, pieces: Sequence[Piece], *, timed: bool) -> VulkanSubmission:
        stopwatch = Stopwatch(self.device, owner, 1 + sum(piece.starts_lap for piece in pieces)) if timed else None
        record = partial(self.record_into, pieces, stopwatch=stopwatch)
        return VulkanSubmission(self.device, owner, self.name_of(pieces), record, stopwatch, self._steps[0].queue)

    def name_of(self, pieces: Sequence[Piece]) -> str:
        return name_of(self._steps[piece.step] for piece in pieces)

    def record_into(self, pieces: Sequence[Piece], commands: Any, stopwatch: Stopwatch | None = None) -> None:
        bound = None
        for number, first, extent, starts_lap in pieces:
            if stopwatch and starts_lap:
                stopwatch.mark(commands)
            if bound is not None:
                self._barrier.record(commands)
            if number != bound:
                self._recorders[number].bind(commands)
                bound = number
            self._recorders[number].record(commands, first, extent)
