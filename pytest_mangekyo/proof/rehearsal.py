"""A run of a test whose outcome is not reported: with its work as it is, or with one damage."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from ..job.job import MADE_AT, Job
from ..job.passes import Pass
from ..job.plan import Draw, Step
from ..job.resources import Buffer
from ..job.result import Cut
from ..measure.checks import Seen
from ..measure.schedule import Schedule
from ..measure.statements import Stack
from .damage import change, places_to_change, shortened

#: The shares of a grid that are left out, each only if the last made no difference to what the test read.
_SHARES = {1 / 8: "the last eighth", 1 / 2: "the last half", 1.0: "all but the start"}


class Origin(NamedTuple):
    """Tells a pass from the others, and is the same in each run of the test."""

    name: str
    shader_hash: str | None
    made_at: Stack

    def __str__(self) -> str:
        calls = " > ".join(dict.fromkeys(map(str, reversed(self.made_at))))
        return f"{self.name} ({calls})" if calls else self.name


def _origin(step: Pass) -> Origin:
    return Origin(step.name, step.shader_hash, MADE_AT.get(step, ()))


@dataclass(frozen=True)
class Damage:
    kind: Literal["pass", "grid", "value"]
    origin: Origin
    #: Of the grid, or of the values that a comparison lets be wrong.
    share: float = 0
    output: str = ""


class Rehearsal:
    def __init__(self, damage: Damage | None = None) -> None:
        self._damage = damage
        #: What was done, if the damage found its work.
        self.done: str | None = None
        #: Of all that the test read.
        self.checksum = 0
        self._ran: dict[Origin, list[Pass]] = defaultdict(list)
        #: The passes that the test answers for even if it reads nothing, and those that only serve a canary.
        self._answered_for = self._watched = 0
        self._outputs: dict[tuple[Origin, str], list[Seen]] = defaultdict(list)
        self._changed: dict[Seen, np.ndarray] = {}

    @staticmethod
    def shortest(schedule: Schedule) -> Schedule:
        """The same frames every time, so that two runs can be compared."""
        return replace(schedule, seconds=0, frames=2, precision=None, warmup_seconds=0, round_seconds=0, period=None)

    def steps_of(self, job: Job) -> list[Step]:
        return [step for each in job._passes for step in self._steps_of(each)]

    def note_run(self, job: Job, *, is_only_timed: bool) -> None:
        for step in dict.fromkeys(job._passes):
            self._ran[_origin(step)].append(step)
        readable = (step for step in job._passes if not all(buffer._scratch for buffer in step.written))
        self._answered_for |= 0 if is_only_timed else sum({1 << step.id for step in readable})

    def note_canary(self, canary: Job) -> None:
        for buffer in canary._buffers:
            self._watched |= buffer._made_by

    def note_read(self, job: Job, buffer: Buffer, seen: Seen, array: np.ndarray, cut: Cut) -> None:
        """Of the first reading."""
        self.checksum = zlib.crc32(array.tobytes(), self.checksum)
        writer = next(step for step in reversed(job._passes) if buffer in step.written)
        output = (_origin(writer), job._labels.get(buffer, seen.name))
        self._outputs[output].append(seen)
        if (damage := self._damage) and (damage.origin, damage.output) == output:
            self._changed[seen] = np.array(array, order="C")
            part, start = cut(self._changed[seen]), buffer._initial
            is_alike = start is not None and (start.shape, start.dtype) == (array.shape, array.dtype)
            places = places_to_change(part, cut(np.array(start, order="C")) if is_alike else None, damage.share)
            change(part, places)
            first = f"{seen.name}[{', '.join(map(str, np.unravel_index(places[0], part.shape)))}]"
            what = first if len(places) == 1 else f"{len(places):,} values of {seen.name}, too many for outliers=,"
            self.done = f"{what} changed after {damage.origin}"

    def shown(self, seen: Seen, array: np.ndarray) -> np.ndarray:
        return self._changed.get(seen, array)

    def damages(self) -> Iterator[list[Damage]]:
        """What can be done to the work of this run. Those of one list grow, and one that shows is enough."""
        reads = [seen for each in self._outputs.values() for seen in each]
        for origin, passes in self._ran.items():
            own = sum({1 << step.id for step in passes})
            depending = [seen for seen in reads if seen.made_by & own]
            if not (any(step.steps for step in passes) and (depending or own & self._answered_for & ~self._watched)):
                continue
            yield [Damage("pass", origin)]
            outliers = max((seen.outliers for seen in depending), default=1)
            yield [Damage("grid", origin, share) for share in _SHARES if share > 4 * outliers]
        for (origin, output), each in self._outputs.items():
            yield [Damage("value", origin, max(seen.outliers for seen in each), output)]

    def _steps_of(self, each: Pass) -> tuple[Step, ...]:
        damage = self._damage
        if not damage or damage.kind == "value" or _origin(each) != damage.origin:
            return each.steps
        if damage.kind == "pass":
            self.done = f"{damage.origin} left out"
            return ()
        if (steps := tuple(shortened(step, damage.share) for step in each.steps)) != each.steps:
            part = "what it draws" if isinstance(steps[0], Draw) else "its grid"
            self.done = f"{damage.origin} with {_SHARES[damage.share]} of {part} left out"
        return steps
