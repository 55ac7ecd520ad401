"""--gpu-sanitize: tries a frame of each job in ways that should make no difference to its output."""

import re
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..errors import GpuError, explains_itself
from ..job.job import Job
from ..job.pieces import wgsl_piece
from ..job.plan import Dispatch, Step
from ..job.resources import Buffer, DataBuffer
from ..proof.differences import difference, newly_non_finite, poisoned, unequal
from ..shader.access import Access
from ..shader.probes.blanks import blanks_in
from ..shader.probes.bounds import may_vary
from ..shader.probes.grid import with_group_count
from .placing import fetched
from .probes import Poison, Probes, programs_of
from .spares import can_spare, put, spare_of

if TYPE_CHECKING:
    from .executor import Executor

__tracebackhide__ = explains_itself


class _Outcome(NamedTuple):
    arrays: dict[Buffer, np.ndarray]
    strays: list[str]


#: Atomics and clocks, in WGSL and in PTX.
_VARYING = re.compile(rb"atomic|\b(atom|red)\.|%clock|%globaltimer")


class Sanitizer:
    def __init__(self, executor: "Executor") -> None:
        self._executor = executor
        self._tried: set[int] = set()
        #: Of each buffer that has been written: the elements that still hold the zeros it was made with, if any do.
        self._unwritten: weakref.WeakKeyDictionary[Buffer, np.ndarray | None] = weakref.WeakKeyDictionary()
        #: Reasons for review, which count only if the test reads that buffer.
        self.doubts: weakref.WeakKeyDictionary[Buffer, list[str]] = weakref.WeakKeyDictionary()

    def try_out(self, job: Job, steps: Sequence[Step], frames: int | None) -> list[str]:
        """Returns what is certainly wrong. It leaves the device as the job's next run needs it."""
        faults: list[str] = []
        left: dict[Buffer, np.ndarray] = {}
        if job._bits not in self._tried:
            self._tried.add(job._bits)
            unwritten = {buffer: mask for buffer in job._buffers if (mask := self._mask(job, buffer)) is not None}
            kept = {one for one in _written_by(job) if Access.WHOLE not in job._first_uses[one]} | unwritten.keys()
            if can_spare(self._executor, kept):
                trials = _Trials(self._executor, job, steps, kept)
                faults = trials.faults()
                left = {} if faults else trials.try_zeros(unwritten)
                for buffer, doubt in trials.doubts:
                    self.doubts.setdefault(buffer, []).append(doubt)
            else:
                self._executor.scrutiny.doubt(f"only the bounds of {job._name} were checked: its output has no copy")
        for buffer in job._written:
            # What later frames write is not known.
            self._unwritten[buffer] = left.get(buffer) if frames == 1 else None
        return faults

    def _mask(self, job: Job, buffer: Buffer) -> np.ndarray | None:
        if not isinstance(buffer, DataBuffer) or buffer._initial is not None or buffer._restarts:
            return None
        # What a job carries on from frame to frame, such as a counter or a sum, starts from zero by its nature.
        if buffer in job._written and Access.READ in job._first_uses[buffer]:
            return None
        # A view, so that it takes no room until the buffer is known to be small enough.
        return self._unwritten.get(buffer, np.broadcast_to(True, buffer.shape))


def _written_by(job: Job) -> set[Buffer]:
    """Not the picture that a pair composes, whose pass has no steps."""
    return {buffer for each in job._passes if each.steps for buffer in each.written}


def _may_vary(steps: Sequence[Step]) -> bool:
    texts = (one.code for step in steps for one in programs_of(step).values() if one.language != "SPIR-V")
    return any(map(may_vary, _codes(steps))) or any(map(_VARYING.search, texts))


def _codes(steps: Sequence[Step]) -> dict[bytes, str]:
    """Those in SPIR-V. WGSL starts all of its variables as zeros."""
    return {one.code: step.name for step in steps for one in programs_of(step).values() if one.language == "SPIR-V"}


def _divisible(step: Step) -> Step:
    if not isinstance(step, Dispatch) or step.divisible or step.indirect or step.program.language == "PTX":
        return step
    if step.program.language == "WGSL":
        return replace(step, program=wgsl_piece(step.program, (0, 0, 0), step.groups), divisible=True)
    program = replace(step.program, code=with_group_count(step.program.code, step.groups))
    return replace(step, program=program, divisible=True)


class _Trials:
    def __init__(self, executor: "Executor", job: Job, steps: Sequence[Step], kept: set[Buffer]) -> None:
        self._executor, self._job, self._steps = executor, job, steps
        self._names, written = job._labels, _written_by(job)
        self._outputs = [buffer for buffer in job._buffers if buffer in written and not buffer._scratch]
        self._fetched = [buffer for buffer in job._buffers if buffer in self._outputs or buffer in kept & written]
        self._start = spare_of(executor, kept)
        self._seconds = 0.0
        self._usual = self._frame()
        self._unsteady: set[Buffer] = set()
        self.doubts: list[tuple[Buffer, str]] = []

    def faults(self) -> list[str]:
        return self._usual.strays or list(self._races()) or list(self._blanks())

    def _races(self) -> Iterator[str]:
        ways = {
            None: "from run to run",
            "first": "with the order of workgroups",
            "last": "with the order of workgroups",
        }
        has_groups = any(isinstance(step, Dispatch) and step.groups != (1, 1, 1) for step in self._steps)
        for order, how in ways.items() if has_groups else [(None, ways[None])]:
            other = self._frame(order=order)
            yield from other.strays
            for buffer in self._outputs:
                found = difference(unequal(self._usual.arrays[buffer], other.arrays[buffer]))
                if found and buffer not in self._unsteady:
                    self._unsteady.add(buffer)
                    what = f"the output of {self._job._name} differs {how}, in {found.text(self._name(buffer))}"
                    if _may_vary(self._steps):
                        self.doubts.append((buffer, f"{what}; it uses atomics or a clock, so that may be meant"))
                    else:
                        yield f"{what}: threads race for memory"

    def _blanks(self) -> Iterator[str]:
        codes = _codes(self._steps)
        suspects = [(code, blank) for code in codes for blank in blanks_in(code)]

        def effect(some: Sequence[tuple[bytes, int]]) -> str | None:
            poison = {code: frozenset(blank for own, blank in some if own is code) for code in codes}
            return next(iter(self._effects(lambda: self._frame(poison=poison)).values()), None)

        if not (suspects and (found := effect(suspects))):
            return
        while len(suspects) > 1:
            halves = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
            half, own = next(((half, own) for half in halves if (own := effect(half))), (None, None))
            if not (half and own):
                break
            suspects, found = half, own
        (code, blank), *others = suspects
        culprit = "variables" if others else blanks_in(code)[blank]
        yield f"{self._job._name if others else codes[code]} reads {culprit} where nothing wrote, which changes {found}"

    def try_zeros(self, unwritten: Mapping[Buffer, np.ndarray]) -> dict[Buffer, np.ndarray]:
        """Poisons the zeros that buffers were made with. Returns where the job leaves them unwritten."""
        if not unwritten:
            return {}
        connection, usual = self._executor.connection, self._usual.arrays
        now = {buffer: fetched(connection, buffer) for buffer in unwritten}
        poison = {buffer: poisoned(now[buffer], mask) for buffer, mask in unwritten.items()}
        after = self._frame(contents=poison).arrays
        left = {
            buffer: mask & ~unequal(after[buffer], poison[buffer]) & ~unequal(usual[buffer], now[buffer])
            for buffer, mask in unwritten.items()
            if buffer in after
        }
        readers = {buffer: step.name for step in reversed(self._job._passes) for buffer in step.read}
        for source in (buffer for buffer in unwritten if buffer in readers):
            effects = self._effects(lambda: self._frame(contents={source: poison[source]}), left)  # noqa: B023
            found = next(reversed(effects.values()), None)
            what = f"{readers[source]} reads {self._name(source)} where nothing wrote, which changes {found}"
            for buffer in effects:
                self.doubts.append((buffer, f"{what}; if zeros are meant, make the buffer from an array of zeros"))
        return {buffer: mask for buffer, mask in left.items() if mask.any()}

    def _effects(
        self, trial: Callable[[], _Outcome], ignored: Mapping[Buffer, np.ndarray] | None = None
    ) -> dict[Buffer, str]:
        """By output. It takes two runs that agree, and a usual one that does not, to rule out chance."""

        def changes(outcome: _Outcome, buffer: Buffer) -> np.ndarray:
            compare = newly_non_finite if buffer in self._unsteady else unequal
            return compare(self._usual.arrays[buffer], outcome.arrays[buffer]) & ~(ignored or {}).get(buffer, np.False_)

        first = trial()
        if first.strays:
            return dict.fromkeys(self._outputs, f"an index: {first.strays[0]}")
        if not (changed := [buffer for buffer in self._outputs if changes(first, buffer).any()]):
            return {}
        second, usual = trial(), self._frame()
        steady = (buffer for buffer in changed if not changes(usual, buffer).any())
        found = {buffer: difference(changes(first, buffer) & changes(second, buffer)) for buffer in steady}
        return {buffer: one.text(self._name(buffer)) for buffer, one in found.items() if one}

    def _frame(
        self,
        poison: Poison | None = None,
        contents: Mapping[Buffer, np.ndarray] | None = None,
        order: str | None = None,
    ) -> _Outcome:
        """`order` says which workgroups go first, a few at a time."""
        executor, session = self._executor, self._executor.connection.session
        for buffer, array in (contents or {}).items():
            put(executor, buffer, array)
        probes = Probes(executor, self._job, self._steps, False, poison or {})
        try:
            if order:
                session.run_in_order(list(map(_divisible, probes.steps)), order == "last", self._seconds)
            else:
                self._seconds = session.run(probes.steps, 1)
        except GpuError as error:
            if not (order or poison or contents):
                raise
            way = f"its workgroups in turn from the {order}" if order else "poison in memory that nothing wrote"
            raise GpuError(f"{error}, when --gpu-sanitize ran {self._job._name} with {way}") from None
        outcome = _Outcome({buffer: fetched(executor.connection, buffer) for buffer in self._fetched}, probes.strays())
        session.restore(self._start.restore)
        return outcome

    def _name(self, buffer: Buffer) -> str:
        return self._names.get(buffer, "a buffer")
