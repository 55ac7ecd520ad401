"""Gathers one test's evidence on one device, and says what it proves of each score."""

import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..errors import explains_itself
from ..job.job import Job
from ..job.plan import Step
from ..job.resources import Buffer
from ..job.result import Cut, OnRead, Result
from ..measure.checks import Checks, Seen
from ..measure.measurement import Examine, Proof
from ..proof import drift
from ..proof.drift import NonFinite
from ..proof.scrutiny import Scrutiny
from ..proof.speed_up import faster_on_its_output
from ..proof.values import has_floats, value_size
from ..shader.access import Access
from ..text import counted
from .inputs import Inputs
from .leftovers import leftovers, suspects_of
from .placing import fetched
from .spares import MOST_BYTES, Spare, can_spare, spare_of

if TYPE_CHECKING:
    from .executor import Executor

__tracebackhide__ = explains_itself


@dataclass(frozen=True)
class _Ending:
    """What the timed frames left in a buffer, and what one frame from the input leaves, if that is known."""

    buffer: int
    name: str
    last: NonFinite
    first: NonFinite | None


class Examiner:
    def __init__(self, executor: "Executor", scrutiny: Scrutiny) -> None:
        self._executor, self._scrutiny = executor, scrutiny
        self._inputs = Inputs(executor)
        self.start_over()

    def start_over(self) -> None:
        self.checks = Checks()
        self._seen: dict[tuple[object, int], Seen] = {}
        self._non_finite: dict[Seen, NonFinite] = {}
        #: By buffer and job: the mask of the leftovers, or None if there are none.
        self._masks: weakref.WeakKeyDictionary[Buffer, dict[int, np.ndarray | None]] = weakref.WeakKeyDictionary()
        self._leftovers: dict[Seen, tuple[np.ndarray, int]] = {}

    def forget_copies(self) -> None:
        self._inputs.forget_copies()

    def before(self, job: Job, steps: Sequence[Step], *, is_timed: bool) -> Spare | None:
        """Call it once the job's buffers are in place. It returns what a fresh job starts each frame from."""
        suspects = suspects_of(job, self._inputs) if self._scrutiny.has_scores else []
        if any(job._bits not in self._masks.get(buffer, ()) for buffer in suspects):
            found = leftovers(self._executor, job, steps, suspects, self._inputs)
            for buffer in suspects:
                self._masks.setdefault(buffer, {}).setdefault(job._bits, found.get(buffer))
        self._inputs.note_run(job, is_timed)
        if lost := self._inputs.lost(job._restored):
            raise ValueError(
                f"fresh() cannot restore {job._labels[lost[0]]}, since no copy was kept of what an earlier job left "
                "there. Run that job again first, or join the two with then()."
            )
        return self._inputs.spare(job._restored) if job._restored else None

    def reader(self, job: Job) -> OnRead:
        """For the result of the run that has just ended: notes that the test has read a buffer, by some name."""
        run, ran, labels = object(), job._bits, job._labels
        made_by = {buffer: buffer._made_by for buffer in job._written}
        masks = {buffer: self._masks.get(buffer, {}).get(ran) for buffer in made_by}

        def note(buffer: Buffer, name: str | None, array: np.ndarray, cut: Cut) -> np.ndarray:
            rehearsal = self._scrutiny.rehearsal
            if buffer not in made_by or not (self._scrutiny.has_scores or rehearsal):
                return array
            if (seen := self._seen.get((run, buffer._id))) is None:
                seen = Seen(name or labels.get(buffer, "a buffer"), buffer._id, made_by[buffer], ran, run)
                self._seen[run, buffer._id] = seen
                self._non_finite[seen] = drift.non_finite(array)
                if (mask := masks[buffer]) is not None:
                    self._leftovers[seen] = (mask, value_size(buffer.dtype))
                if rehearsal:
                    rehearsal.note_read(job, buffer, seen, array, cut)
            shown = rehearsal.shown(seen, array) if rehearsal else array
            self.checks.note_read(seen, shown)
            return shown

        return note

    def examining(self, job: Job, steps: Sequence[Step] | None) -> Examine:
        """For the timed frames that have just ended. Without `steps`, the job is not run again."""
        stamp, checks = self._inputs.stamp(job), self.checks

        def examine(timed: Result) -> Callable[[], Proof]:
            is_as_it_ended = checks is self.checks and stamp == self._inputs.stamp(job)
            ended = {buffer: self._ended_with(timed, buffer) for buffer in job._written}
            last = {buffer: found for buffer, found in ended.items() if any(found)}
            ratio, first = self._try_again(job, steps, timed, last) if steps and is_as_it_ended else (None, {})
            labels = job._labels
            endings = [_Ending(one._id, labels.get(one, "a buffer"), last[one], first.get(one)) for one in last]
            doubts = [faster_on_its_output(job._name, ratio)] if ratio else []
            return lambda: self._proof(job, [*self._left_over(job), *self._drifted(job, endings), *doubts])

        return examine

    def _proof(self, job: Job, doubts: list[str]) -> Proof:
        return Proof(self.checks.is_compared(job._bits), self.checks.failure(job._bits), [*dict.fromkeys(doubts)])

    def _left_over(self, job: Job) -> Iterator[str]:
        counts: dict[str, int] = {}
        for seen, (mask, size) in self._leftovers.items():
            if not job._bits & ~seen.ran:
                counts[seen.name] = max(counts.get(seen.name, 0), seen.checked_among(mask, size))
        for name, count in counts.items():
            if count:
                yield (
                    f"leftovers: an earlier job left {counted(count, 'checked value')} in {name} that {job._name} "
                    "does not write; give each job a buffer of its own, or join them with then()"
                )

    def _drifted(self, job: Job, endings: Sequence[_Ending]) -> Iterator[str]:
        for ending in endings:
            reads = {seen: found for seen, found in self._non_finite.items() if seen.buffer == ending.buffer}
            # The test may have printed the timed frames' output, which makes no checked run of them.
            checked = [found for seen, found in reads.items() if seen.ran & job._bits and seen.is_checked]
            before = checked or [found for found in [ending.first] if found]
            if reason := drift.new_non_finite(ending.name, ending.last, before, not job._carried - job._restored):
                yield reason

    def _ended_with(self, timed: Result, buffer: Buffer) -> NonFinite:
        if buffer._scratch or not has_floats(buffer.dtype):
            return NonFinite()
        if buffer.nbytes <= drift.WHOLE_BYTES or timed._arrays[buffer] is not None:
            return drift.non_finite(timed._fetch(buffer))
        return self._holds(buffer)

    def _holds(self, buffer: Buffer) -> NonFinite:
        connection, size = self._executor.connection, buffer.dtype.itemsize
        is_plain = buffer._layout.is_plain
        if buffer.nbytes > drift.WHOLE_BYTES and is_plain:
            read, windows = connection.session.backend.memory.read, drift.windows(buffer.nbytes // size, size)
            parts = (read(buffer._id, one.start * size, (one.stop - one.start) * size) for one in windows)
            return drift.non_finite_in(np.frombuffer(part, buffer.dtype) for part in parts)
        return drift.non_finite(fetched(connection, buffer)) if buffer.nbytes <= MOST_BYTES else NonFinite()

    def _try_again(
        self, job: Job, steps: Sequence[Step], timed: Result, non_finite: Mapping[Buffer, NonFinite]
    ) -> tuple[float | None, dict[Buffer, NonFinite]]:
        """For a job in place: how much faster the timed frames were than one on the input, and what that leaves."""
        executor, carried, measurement = self._executor, job._carried, timed._measurement
        works_in_place = any(Access.READ in job._first_uses[buffer] for buffer in carried - job._restored)
        if not works_in_place or self._inputs.lost(carried) or not can_spare(executor, job._written):
            return None, {}
        assert measurement
        session, start, end = executor.connection.session, self._inputs.spare(carried), spare_of(executor, job._written)
        first, ratio = {}, None
        if non_finite:
            session.run(steps, 1, start.restore)
            first = {buffer: self._holds(buffer) for buffer in non_finite}
        # A period says that the frames are meant to differ.
        if not measurement.schedule.period:
            ratio = session.speed_up(steps, start.restore, end.restore, measurement.timing.median)
        session.restore(end.restore)
        return ratio, first
