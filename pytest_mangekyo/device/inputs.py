"""Who wrote each buffer, and what it held before a job began to work on it in place."""

import weakref
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ..job.job import Job
from ..job.passes import Pass
from ..job.plan import Dispatch
from ..job.resources import Buffer
from .spares import Spare, can_spare, spare_holding, spare_of

if TYPE_CHECKING:
    from .executor import Executor

#: Jobs that take turns on a buffer would otherwise pay for a copy at every turn.
_MOST_UNASKED_COPIES = 4
_MOST_UNASKED_BYTES = 256 << 20


@dataclass
class _Past:
    #: What the test put there. None stands for zeros.
    start: np.ndarray | None
    #: The passes that have written it since, a bit for each, and the number of their runs.
    writers: int = 0
    runs: int = 0
    last_work: set[Hashable] = field(default_factory=set)
    #: The input of that work is `start` unless another job has written it. Then it is the copy, if one was made.
    is_made: bool = False
    copy: Spare | None = None
    copies: Counter[Hashable] = field(default_factory=Counter)


def _work(step: Pass) -> Hashable:
    """Alike for passes that were made by the same call."""
    programs = tuple(each.program for each in step.steps if isinstance(each, Dispatch))
    return step.name, step.shader_hash, step.arguments.push, programs


class Inputs:
    def __init__(self, executor: "Executor") -> None:
        self._executor = executor
        self._pasts: weakref.WeakKeyDictionary[Buffer, _Past] = weakref.WeakKeyDictionary()

    def start_of(self, buffer: Buffer) -> np.ndarray | None:
        return self._past(buffer).start

    def has_other_writer(self, buffer: Buffer, job: Job) -> bool:
        return bool(self._past(buffer).writers & ~job._bits)

    def stamp(self, job: Job) -> list[tuple[int, int]]:
        """Changes whenever any of its buffers does."""
        return [(self._pasts[one].runs if one in self._pasts else 0, id(one._initial)) for one in job._buffers]

    def note_run(self, job: Job, is_timed: bool) -> None:
        """Call it just before the job runs."""
        writing: dict[Buffer, list[Pass]] = {}
        for step in job._passes:
            for buffer in step.written:
                writing.setdefault(buffer, []).append(step)
        for buffer, passes in writing.items():
            past, work = self._past(buffer), set(map(_work, passes))
            self._pasts[buffer] = past
            if past.last_work - work:
                past.is_made, past.copy = True, None
                past.copies[frozenset(work)] += 1
                is_due = is_timed or past.copies[frozenset(work)] <= _MOST_UNASKED_COPIES
                if (buffer in job._restored and can_spare(self._executor, [buffer], None)) or (
                    is_due and buffer in job._carried and can_spare(self._executor, [buffer], _MOST_UNASKED_BYTES)
                ):
                    past.copy = spare_of(self._executor, [buffer])
            past.last_work = work
            past.writers |= sum({1 << step.id for step in passes})
            past.runs += 1

    def lost(self, buffers: Iterable[Buffer]) -> list[Buffer]:
        return [buffer for buffer in buffers if self._pasts[buffer].is_made and not self._pasts[buffer].copy]

    def spare(self, buffers: Iterable[Buffer]) -> Spare:
        """Of the input of the job that was last noted."""
        pasts = ((buffer, self._pasts[buffer]) for buffer in buffers)
        return sum((past.copy or spare_holding(self._executor, buffer, past.start) for buffer, past in pasts), Spare())

    def forget_copies(self) -> None:
        for past in self._pasts.values():
            past.copy = None
            past.copies.clear()

    def _past(self, buffer: Buffer) -> _Past:
        known = self._pasts.get(buffer)
        # Contents that depend on no pass have just come from the host.
        return known if known and buffer._made_by else _Past(buffer._initial, runs=known.runs if known else 0)
