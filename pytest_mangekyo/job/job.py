"""What a test holds: one frame of work, made of one or more passes."""

import copy
import operator
import weakref
from collections.abc import Sequence
from functools import cached_property, partial, reduce
from typing import Protocol

from ..errors import explains_itself
from ..info import DeviceInfo
from ..measure.schedule import Schedule
from ..measure.statements import Stack, stack
from ..shader.access import Access
from .addresses import Addresses
from .arguments import Output
from .chain import PassChain
from .passes import Pass
from .plan import Draw, Step
from .raster import changed_raster
from .resources import Buffer
from .result import Result

__tracebackhide__ = explains_itself

#: Where in the test each pass was made.
MADE_AT: weakref.WeakKeyDictionary[Pass, Stack] = weakref.WeakKeyDictionary()


class JobRunner(Protocol):
    info: DeviceInfo

    def run(self, job: "Job", frames: int) -> Result: ...

    def measure(self, jobs: Sequence["Job"], schedule: Schedule, canary: "Job | None" = None) -> list[Result]: ...


class Job:
    """Made by `gpu.job`. Array arguments start every run afresh; a `gpu.buffer` carries on."""

    def __init__(self, executor: JobRunner, passes: tuple[Pass, ...] | PassChain) -> None:
        self._executor = executor
        self._chain = passes if isinstance(passes, PassChain) else PassChain(passes)
        for step in passes if isinstance(passes, tuple) else ():
            MADE_AT.setdefault(step, stack())
        #: Those that get their input back before each frame.
        self._restored: frozenset[Buffer] = frozenset()
        self._is_fresh = False

    def run(self, frames: int = 1) -> Result:
        """Runs the job `frames` times over, each frame seeing the last one's output."""
        if operator.index(frames) < 1:
            raise ValueError(f"frames must be at least 1, not {frames}")
        return self._executor.run(self, int(frames))

    def time(self, seconds: float = 0.05, *, rounds: int = 1) -> Result:
        """Times about `seconds` of frames, in at least `rounds` rounds. It is recorded only if given to `score`."""
        if not 0 <= seconds < float("inf"):
            raise ValueError(f"seconds must be finite and not negative, not {seconds}")
        if operator.index(rounds) < 1:
            raise ValueError(f"rounds must be at least 1, not {rounds}")
        round_seconds = seconds / max(10, rounds)
        warmup = 3 * round_seconds
        return self._measure(Schedule(seconds, warmup_seconds=warmup, round_seconds=round_seconds, least_rounds=rounds))

    def then(self, *others: "Job") -> "Job":
        """One frame of this job's passes and then the others', each seeing all that came before."""
        if any(not isinstance(other, Job) or other._executor is not self._executor for other in others):
            raise TypeError("then() takes jobs made by the same gpu")
        joined = Job(self._executor, reduce(PassChain.then, (other._chain for other in others), self._chain))
        joined._restored = self._restored.union(*(other._restored for other in others))
        joined._is_fresh = any(job._is_fresh for job in (self, *others))
        return joined

    def fresh(self) -> "Job":
        """The same work, but what it changes in place gets its input back before each frame, outside the clock."""
        job = copy.copy(self)
        job._restored, job._is_fresh = self._carried, True
        return job

    def raster(
        self,
        *,
        cull: str | None = None,
        front: str | None = None,
        viewport: Sequence[float] | None = None,
        scissor: Sequence[int] | None = None,
    ) -> "Job":
        """This job with other raster state in each of its draws.

        `cull` is "none", "front" or "back", and `front` is "ccw" or "cw". A `viewport` or `scissor` is left, top,
        width and height, in pixels.
        """
        if not any(isinstance(step, Draw) for step in self._steps):
            raise TypeError(f"raster() changes draws, and {self._name} has none")
        change = partial(changed_raster, cull=cull, front=front, viewport=viewport, scissor=scissor)
        job = Job(self._executor, tuple(step.with_raster(change) for step in self._chain.passes))
        return job.fresh() if self._is_fresh else job

    def __repr__(self) -> str:
        return f"<Job {self._name}>"

    def _measure(self, schedule: Schedule) -> Result:
        return self._executor.measure([self], schedule)[0]

    def _measure_watched(self, schedule: Schedule, canary: "Job") -> Result:
        self._check_apart(canary, "a job and its canary")
        return self._executor.measure([self], schedule, canary)[0]

    def _measure_against(self, rival: "Job", schedule: Schedule) -> list[Result]:
        self._check_apart(rival, "the two jobs of versus()")
        return self._executor.measure([self, rival], schedule)

    def _check_apart(self, other: "Job", both: str) -> None:
        if not isinstance(other, Job) or other._executor is not self._executor:
            raise TypeError(f"{both} must be jobs made by the same gpu")
        # Otherwise the output of one could pass for the other's.
        if self._written & set(other._buffers) or other._written & set(self._buffers):
            raise ValueError(f"{both} may share only buffers that neither writes")

    def _follow_addresses(self) -> None:
        """The host may have written other addresses to its buffers since it was made."""
        for part, fields in (table for step in self._passes for table in step.arguments.tables):
            if part._root._edits:
                Addresses(Access.NONE).follow(part, fields)

    def _note_run(self, frames: int) -> None:
        """Brings up to date which passes each buffer's contents depend on."""
        # Passes of one job may each fill a part, but another job's output is taken to be overwritten.
        for buffer in self._written.difference(*(step.read for step in self._passes)):
            buffer._made_by = 0
        # In a second frame, the first passes see what the last ones wrote.
        for step in self._passes * min(frames, 2):
            step.note_run()

    @property
    def _passes(self) -> tuple[Pass, ...]:
        passes = self._chain.passes
        return tuple(step.current for step in passes) if self._may_gain_depth else passes

    @cached_property
    def _may_gain_depth(self) -> bool:
        return any(step.clears_depth_of for step in self._chain.passes)

    @cached_property
    def _bits(self) -> int:
        """A bit for each pass."""
        return sum({1 << step.id for step in self._passes})

    @cached_property
    def _first_uses(self) -> dict[Buffer, Access]:
        """What the first pass to use each buffer does to it."""
        return {buffer: use for step in reversed(self._passes) for buffer, use in step.uses.items()}

    @cached_property
    def _carried(self) -> frozenset[Buffer]:
        """Those through which a frame may see the last one's output."""
        read = {buffer for step in self._passes for buffer in step.read}
        return frozenset(buffer for buffer in read & self._written if Access.WHOLE not in self._first_uses[buffer])

    @property
    def _steps(self) -> list[Step]:
        return [step for each in self._passes for step in each.steps]

    @property
    def _programs(self) -> dict[str, str]:
        """The hashes by file name. A file that was compiled in several ways has one for each, joined by +."""
        found: dict[str, set[str]] = {}
        for step in self._passes:
            if step.shader_hash:
                found.setdefault(step.name, set()).add(step.shader_hash)
        return {name: "+".join(sorted(hashes)) for name, hashes in found.items()}

    @property
    def _labels(self) -> dict[Buffer, str]:
        """What the first shader to bind each buffer calls it, or else the result."""
        labels = {buffer: name for name, (buffer, _) in self._outputs.items()}
        for step in reversed(self._passes):
            labels |= {buffer: block.names[0] for block, buffer in reversed(step.arguments.buffers.items())}
        return labels

    @property
    def _name(self) -> str:
        return " + ".join(dict.fromkeys(step.name for step in self._passes))

    @property
    def _buffers(self) -> list[Buffer]:
        found = dict.fromkeys(buffer for step in self._passes for buffer in step.uses)
        # One that holds an address cannot be put on the device without the other.
        waiting = [buffer for buffer in found if buffer._links]
        while waiting:
            linked = [part._root for part in waiting.pop()._links.values() if part._root not in found]
            found.update(dict.fromkeys(linked))
            waiting += linked
        return list(found)

    @property
    def _written(self) -> set[Buffer]:
        return {buffer for step in self._passes for buffer in step.written}

    @property
    def _outputs(self) -> dict[str, Output]:
        """Where passes use one name for different buffers, the last pass's counts."""
        return {name: output for step in self._passes for name, output in step.arguments.outputs.items()}
