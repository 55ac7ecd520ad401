"""Finds the fastest of a job's variants that is right."""

import inspect
import statistics
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
import pytest

from ..device.executor import Executor
from ..errors import MangekyoError, Unsupported, explains_itself
from ..job.job import Job
from ..job.resources import Buffer
from ..job.result import Result
from ..measure.declared import check_part, declare, plain
from ..measure.schedule import Schedule
from ..measure.variants import Contender, Point, against, point_text, survivors

__tracebackhide__ = explains_itself

#: Variants are held, and timed in turns, in heats of at most so many or so large.
_HEAT_JOBS, _HEAT_BYTES = 12, 1 << 30
_HEAT_SECONDS, _HEAT_ROUNDS = 0.02, 2
_LONGEST_REASON = 200


@dataclass(frozen=True)
class Tuned:
    """The winning point, the `result` of its score, and why each `wrong` variant is, by its point as text."""

    best: Point
    result: Result
    wrong: dict[str, str]


class _AllWrong(MangekyoError, AssertionError):
    pass


class Entrant(NamedTuple):
    point: Point
    job: Job
    scale: float


def with_point(function: Callable[..., Any], point: Point, *first: Any) -> Any:
    """Calls it with those of the point's values that it names."""
    taken = list(inspect.signature(function).parameters.values())[len(first) :]
    takes_all = any(one.kind == one.VAR_KEYWORD for one in taken)
    names = {one.name for one in taken}
    return function(*first, **{name: value for name, value in point.items() if takes_all or name in names})


class Contest:
    def __init__(
        self,
        make: Callable[..., Job | None],
        check: Callable[..., object],
        scale: float | Callable[..., float],
        final: Schedule | None,
        by: str | None,
    ) -> None:
        """With no `final`, nothing is timed, and the first variant that is right wins."""
        self._make, self._check, self._scale, self._final, self._by = make, check, scale, final, by
        self._executor: Executor | None = None
        self._used: weakref.WeakSet[Buffer] = weakref.WeakSet()
        self._written: weakref.WeakSet[Buffer] = weakref.WeakSet()
        #: Every one that has been settled.
        self.variants: list[Contender] = []

    def winner(self, points: Sequence[Point]) -> Entrant:
        heat: list[Entrant] = []
        for point in points:
            if entrant := self._entered(point):
                heat.append(entrant)
            own = {buffer for one in heat for buffer in one.job._buffers}
            if len(heat) >= _HEAT_JOBS or sum(buffer.nbytes for buffer in own) > _HEAT_BYTES:
                heat = self._after_a_heat(heat)
        if not heat:
            self._give_up()
        # A final of few rounds costs no more than a heat.
        is_brief = self._final and self._final.least_rounds <= _HEAT_ROUNDS
        return self._after_the_final(heat if is_brief else self._after_a_heat(heat))

    def _entered(self, point: Point) -> Entrant | None:
        try:
            with _about(point):
                if (job := self._make(**point)) is None:
                    return None
                self._keep_apart(job)
                reason = self._fault(job, point)
        except (pytest.skip.Exception, Unsupported) as lack:
            self.variants.append(Contender(plain(point), "left out", reason=str(lack)))
            return None
        if reason:
            self.variants.append(Contender(plain(point), "wrong", reason=reason))
            return None
        scale = with_point(self._scale, point) if callable(self._scale) else self._scale
        return Entrant(point, job, declare({}, scale).scale)

    def _keep_apart(self, job: Job) -> None:
        if not isinstance(job, Job) or job._executor is not (self._executor or job._executor):
            raise TypeError(f"tune(): each variant is a job of the same gpu, or None to leave a point out, not {job!r}")
        self._executor = cast(Executor, job._executor)
        # Otherwise a wrong one could pass on another's output.
        if any(one in self._used for one in job._written) or any(one in self._written for one in job._buffers):
            raise ValueError(
                "tune(): variants may share only buffers that none of them writes; "
                "give each an array, or make its gpu.buffer along with it"
            )
        self._used.update(job._buffers)
        self._written.update(job._written)

    def _fault(self, job: Job, point: Point) -> str | None:
        """Why its output is wrong, if it is."""
        assert self._executor
        reason: str | None
        result, rehearsal = job.run(), self._executor.scrutiny.rehearsal
        try:
            answer = with_point(self._check, point, result)
        except (AssertionError, pytest.fail.Exception) as failure:
            reason = self._executor.examiner.checks.objection(job._bits) or _first_words(str(failure))
        else:
            if answer is not None and np.asarray(answer).dtype != bool:
                raise TypeError(f"tune(): check= asserts, or returns True or False, not a {type(answer).__name__}")
            reason = self._executor.examiner.checks.objection(job._bits)
            if not reason and answer is not None and not (np.size(answer) and np.all(cast(Any, answer))):
                reason = "the check returned False"
            if not reason and not self._executor.output_was_read(job):
                pytest.fail(f"no score without proof: check= never looked at what {job._name} wrote", pytrace=False)
        if reason and rehearsal and rehearsal.done:
            pytest.fail(f"check= has noticed the damage: {reason}")
        return reason

    def _after_a_heat(self, heat: list[Entrant]) -> list[Entrant]:
        if not self._final or len(heat) < 2:
            return heat[:1]
        brief = replace(self._final, seconds=_HEAT_SECONDS, least_rounds=_HEAT_ROUNDS)
        rounds = self._rounds(heat, brief)
        kept = survivors(rounds)
        usual = list(map(statistics.median, rounds))
        # The first is the last heat's leader, to whom those dropped so far are compared.
        self._rescale(usual[kept[0]] / usual[0])
        for number, entrant in enumerate(heat):
            if number not in kept:
                self.variants.append(Contender(plain(entrant.point), "dropped", usual[kept[0]] / usual[number]))
        return [heat[number] for number in kept]

    def _after_the_final(self, finalists: list[Entrant]) -> Entrant:
        best = 0
        if self._final and len(finalists) > 1:
            rounds = self._rounds(finalists, replace(self._final, seconds=self._final.seconds / len(finalists)))
            usual = list(map(statistics.median, rounds))
            best = usual.index(min(usual))
            self._rescale(usual[best] / usual[0])
            for number, entrant in enumerate(finalists):
                if number != best:
                    variant = against(rounds[best], rounds[number], plain(entrant.point))
                    self.variants.append(_exact(variant) if self._is_counted else variant)
        self.variants.append(Contender(plain(finalists[best].point), "winner", 1.0))
        return finalists[best]

    @property
    def _is_counted(self) -> bool:
        return bool(self._executor and self._executor.scrutiny.counts)

    def _rounds(self, entrants: Sequence[Entrant], schedule: Schedule) -> list[list[float]]:
        """What each one's rounds cost, for the same work."""
        assert self._executor
        # A count is taken as a score's is, with no timing beside it.
        results = self._executor.measure([one.job for one in entrants], replace(schedule, is_scored=self._is_counted))
        costs = []
        for entrant, result in zip(entrants, results, strict=True):
            measurement = result._measurement
            assert measurement
            check_part(self._by, measurement)
            counts = measurement.counts.get(self._by or "")
            own = [max(1, counts.totals.get("instructions", 0))] if counts else measurement.timing.part(self._by).rounds
            costs.append([cost / entrant.scale for cost in own])
        return costs

    def _rescale(self, factor: float) -> None:
        self.variants = [replace(one, speed=one.speed * factor) if one.speed else one for one in self.variants]

    def _give_up(self) -> None:
        if wrong := [one for one in self.variants if one.outcome == "wrong"]:
            reasons = (f"\n  {point_text(one.point)}: {one.reason}" for one in wrong[:_HEAT_JOBS])
            raise _AllWrong(f"tune(): every variant that ran is wrong{''.join(reasons)}")
        if self.variants:
            raise Unsupported(f"no variant can run: {self.variants[0].reason}")
        raise ValueError("tune(): there is no job for any point; the function that makes one must return it")


def _exact(variant: Contender) -> Contender:
    """A count has no noise."""
    return replace(variant, outcome="tied" if variant.speed == 1 else "slower", low=variant.speed, high=variant.speed)


def _first_words(message: str) -> str:
    text = " ".join(message.split()) or "an assert failed"
    return text if len(text) <= _LONGEST_REASON else f"{text[:_LONGEST_REASON]}..."


@contextmanager
def _about(point: Point) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"in the variant {point_text(point)}")
        raise
