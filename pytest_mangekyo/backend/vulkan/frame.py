"""A job's steps bound to their pipelines and buffers, ready to be recorded."""

import itertools
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from ...job.plan import Copy, Dispatch, Draw, Step
from ...play.slices import Slice, boxes
from .commands import BETWEEN_DISPATCHES, FULL_BARRIER, Stopwatch
from .logical import LogicalDevice
from .memory import Memory
from .pipelines import Pipelines
from .steps import Copying, Dispatching, Drawing


class Frame:
    def __init__(
        self, device: LogicalDevice, owner: ExitStack, pipelines: Pipelines, memory: Memory, dispatches: Sequence[Step]
    ) -> None:
        tested = {step.image for step in dispatches if isinstance(step, Draw) and step.depth}

        def recorder(step: Step) -> Copying | Dispatching | Drawing:
            if isinstance(step, Copy):
                return Copying(memory, step)
            if isinstance(step, Draw):
                if step.clear is not None and (step.image in tested or memory.image(step.image).has_depth):
                    step = replace(step, clears_depth=True)
                return Drawing(device, owner, memory, step, pipelines.get(step))
            return Dispatching(device, owner, memory, step, pipelines.get(step))

        self.dispatches = dispatches
        self.name = " + ".join(dict.fromkeys(step.name for step in dispatches))
        self.queue = dispatches[0].queue
        self.only_copies = all(isinstance(step, Copy) for step in dispatches)
        self._recorders = [recorder(step) for step in dispatches]
        self._parts = [step.part for step in dispatches]
        self._barrier = BETWEEN_DISPATCHES if all(isinstance(step, Dispatch) for step in dispatches) else FULL_BARRIER

    def laps(self, parts: Sequence[Slice], repeats: int) -> list[str]:
        """What each stretch between two timestamps does. A frame that is all compute is not told apart."""
        if set(self._parts) == {"compute"}:
            return []
        return [part for part, _ in itertools.groupby([self._parts[one.dispatch] for one in parts] * repeats)]

    def record(self, parts: Sequence[Slice], repeats: int, commands: Any, stopwatch: Stopwatch | None = None) -> None:
        """Every step waits for the one before it, across passes and across frames."""
        calls = [
            (part.dispatch, first, extent)
            for part in parts
            for first, extent in boxes(part.start, part.stop, self.dispatches[part.dispatch].groups)
        ]
        bound = None
        for number, first, extent in calls * repeats:
            if bound is not None:
                if stopwatch and self._parts[number] != self._parts[bound]:
                    stopwatch.mark(commands)
                self._barrier.record(commands)
            if number != bound:
                self._recorders[number].bind(commands)
                bound = number
            self._recorders[number].record(commands, first, extent)
