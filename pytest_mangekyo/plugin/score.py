"""What the `score` fixture gives a test."""

import inspect
import math
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pytest

from ..errors import explains_itself
from ..measure.counted_score import work_ratio
from ..measure.declared import check_part, declare
from ..measure.schedule import MOST_FLIGHTS, Schedule
from ..measure.variants import Contender, point_text, points_of
from ..measure.versus import LEAST_ROUNDS, speed_ratio
from .api.lacks import skips_on_a_lack
from .benchmark import is_disabled, settings
from .cases import Case
from .items import CASE, parameters
from .options import Options
from .pending import PendingScores
from .runtime import RUNTIME

if TYPE_CHECKING:
    from ..device.pair import SharedJob
    from ..instruments.cpu.timed import Timed
    from ..instruments.ptx.table import Part
    from ..job.job import Job
    from ..job.result import Result, Versus
    from .tuning import Tuned

__tracebackhide__ = explains_itself

FORMAL_SECONDS, FORMAL_WARMUP_SECONDS = 15.0, 2.0
_PRECISION = 0.005
_QUICK = Schedule(seconds=0.1, precision=_PRECISION, warmup_seconds=0.02, round_seconds=0.002)
_USER_WARMUP_SECONDS = 0.1
_LONGEST_FINAL_SECONDS = 1.0


def _window(total_seconds: float) -> Schedule:
    warmup = min(FORMAL_WARMUP_SECONDS, total_seconds / 4)
    window = total_seconds - warmup
    return Schedule(seconds=window, warmup_seconds=warmup, round_seconds=min(Schedule.round_seconds, window / 20))


class Score:
    def __init__(self, item: pytest.Item, options: Options, benchmark: Any) -> None:
        self._item = item
        self._options = options
        self._case: Case | None = parameters(item).get(CASE)
        self._pending = PendingScores(item, options, benchmark)
        #: Of the score that `tune` is taking.
        self._variants: Sequence[Contender] = ()

    @skips_on_a_lack
    def __call__(
        self,
        job: "Job | SharedJob | Result | Timed | Part",
        /,
        *,
        name: str | None = None,
        scale: float = 1,
        alone: bool = False,
        cold: bool = False,
        flights: int | None = None,
        canary: "Job | None" = None,
        period: int | None = None,
        per_pass: bool = False,
        by: str | None = None,
        unit: str | None = None,
        limit: str | None = None,
        info: Mapping[str, Any] | None = None,
        details: Mapping[str, Any] | None = None,
        curves: Mapping[str, Iterable[tuple[float, float]]] | None = None,
        review: str | Iterable[str] = (),
        preview: str | None = None,
        **work: float,
    ) -> "Result":
        """Warms the job up, times it, and returns its buffers as the timed frames left them.

        Given the result of `job.time()` instead, it records that timing and runs nothing.

        `work` is what one frame does, such as `bytes=`, `flops=` or `ns_per_load=`; the first gives the score.
        A frame that holds that work several times over, or a part of it, says so with `scale`. `by` counts only
        the "compute" or the "render" passes' time, `unit` renames the score's unit and scales it by its prefix,
        and `limit` names the hardware limit that applies.

        With `alone`, each frame is submitted by itself and the round trip is timed. With `flights`, each is
        submitted by itself and that many are queued. With `cold`, the caches are emptied before each. A `canary`
        is a job that runs every few seconds meanwhile, and must write the same bits every time.

        A job whose frames differ and repeat gives their `period`, and is timed over whole periods. With `per_pass`,
        each shader's time is recorded too.

        `name` tells several scores of one test apart. `info` is shown beside the score, and is stored with
        `details` and `curves`. `review` gives reasons for a second look, and `preview` one why it is not formal.
        """
        given: Any = job
        is_timed = getattr(job, "_measurement", None) is not None
        if not is_timed and not hasattr(job, "_measure"):
            raise TypeError(
                f"score() takes a job from gpu.job() or cpu.job(), or the result of its time(), not {job!r}"
            )
        ways = [way for way, value in dict(alone=alone, cold=cold, flights=flights is not None).items() if value]
        if len(ways) > 1:
            raise TypeError(f"score(): give {ways[0]}= or {ways[1]}=, not both")
        extras = [extra for extra, value in dict(canary=canary, period=period, per_pass=per_pass).items() if value]
        if is_timed and (ways or extras):
            raise TypeError(f"score(): {[*ways, *extras][0]}= takes a job that is yet to be timed")
        # How it was timed, such as cold, would be missing from its key.
        if is_timed and given._measurement.schedule.is_scored:
            raise TypeError("score(): this result has been scored already; give the job, or the result of its time()")
        if flights is not None and flights not in range(1, MOST_FLIGHTS + 1):
            raise ValueError(f"score(): flights= must be from 1 to {MOST_FLIGHTS}, not {flights!r}")
        if period is not None and not (isinstance(period, numbers.Integral) and period >= 1):
            raise ValueError(f"score(): period= is a number of frames, at least 1, not {period!r}")
        if per_pass and by:
            raise TypeError("score(): give by= or per_pass=, not both")
        if period and cold:
            raise TypeError("score(): give cold= or period=, not both")
        name = self._pending.unused_name(name, cold, job)
        declared = declare(work, scale, by, unit, limit, info, details, curves, review, preview)
        if is_disabled(self._item.config):
            return given if is_timed else given.run()
        schedule = replace(self._schedule(), alone=alone, cold=cold, flights=flights and int(flights))
        schedule = replace(schedule, period=period and int(period), per_pass=per_pass, is_scored=True)
        timed = given if is_timed else given._measure_watched(schedule, canary) if canary else given._measure(schedule)
        # A fixed window is a contract about sustained work, so its slow stretches count.
        statistic = "median" if is_timed or timed._measurement.schedule.precision else "mean"
        self._pending.keep(name, timed, statistic, replace(declared, variants=self._variants))
        return timed

    @skips_on_a_lack
    def versus(
        self,
        first: "Job",
        second: "Job",
        /,
        *,
        names: tuple[str, str] = ("a", "b"),
        cold: bool = False,
        scale: float = 1,
        by: str | None = None,
        unit: str | None = None,
        info: Mapping[str, Any] | None = None,
        details: Mapping[str, Any] | None = None,
        **work: float,
    ) -> "Versus":
        """Scores two jobs that do the same `work` in rounds that take turns, so that drift cancels in their ratio."""
        from ..job.result import Versus

        if not hasattr(first, "_measure_against"):
            raise TypeError("the two jobs of versus() must be jobs made by the same gpu, or by cpu.job()")
        if not isinstance(names, tuple | list) or len(names) != 2 or str(names[0]) == str(names[1]):
            raise ValueError(f"versus(): names= takes two different names, not {names!r}")
        labels = [self._pending.unused_name(name, cold, job) for name, job in zip(names, (first, second), strict=True)]
        if options := work.keys() & inspect.signature(self.__call__).parameters.keys() - {"job", "work"}:
            raise TypeError(f"versus() has no {min(options)}=, which would be taken for work done in each frame")
        declared = declare(work, scale, by, unit, info=info, details=details)
        if is_disabled(self._item.config):
            return Versus(first.run(), second.run(), math.nan, 0.0, math.inf)
        usual = self._schedule()
        rounds = max(LEAST_ROUNDS, usual.least_rounds)
        schedule = replace(usual, cold=cold, precision=None, least_rounds=rounds, is_scored=True)
        results = first._measure_against(second, schedule)
        one, other = (result._measurement for result in results if result._measurement)
        for each in (one, other):
            check_part(by, each)
        ratio, low, high = speed_ratio(*(each.timing.part(by).rounds for each in (one, other)))
        if one.counts:
            ratio = low = high = work_ratio(one, other, by)
        statistic = "median" if usual.precision else "mean"
        self._pending.keep(labels[0], results[0], statistic, declared)
        # JSON has no infinity.
        interval = {"low": low, "high": high} if low else {}
        span = f"{low:.3f} to {high:.3f}" if low else "too few rounds for an interval"
        info, details = {"speed": f"{ratio:.3f}x {names[0]} ({span})"}, {"ratio": ratio, **interval}
        if one.counts:
            info = {"work": f"{1 / ratio:.3f}x {names[0]}"}
        compared = replace(declared, info=declared.info | info, details=declared.details | details)
        self._pending.keep(labels[1], results[1], statistic, compared)
        return Versus(results[0], results[1], ratio, low, high)

    @skips_on_a_lack
    def tune(
        self,
        make: "Callable[..., Job | None]",
        space: Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]],
        *,
        check: Callable[..., object],
        scale: float | Callable[..., float] = 1,
        seconds: float | None = None,
        **scoring: Any,
    ) -> "Tuned":
        """Scores the fastest of the jobs `make(**point)` whose result passes `check`, which asserts or returns a bool.

        `space` has the values for each name, or is a list of points. `check`, and a `scale` that is a function, also
        get those of a point's values that they name. With `seconds`, the winner is timed as by `job.time(seconds)`.
        The other keywords are those of `score`.
        """
        from .tuning import Contest, Tuned

        if not callable(make) or not callable(check):
            raise TypeError("tune() takes a function that makes a job, and in check= one that checks its result")
        points = points_of(space)
        ways: dict[str, Any] = {way: scoring[way] for way in ("alone", "cold", "flights", "period") if way in scoring}
        aside = {*ways, "name", "canary", "per_pass"}
        told = {key: value for key, value in scoring.items() if key not in aside}
        notes = {key: told.pop(key) for key in list(told) if key in inspect.signature(declare).parameters}
        declared = declare(told, **notes)
        contest = Contest(make, check, scale, self._final(ways), declared.by)
        point, job, own_scale = contest.winner(points)
        wrong = {point_text(one.point): one.reason for one in contest.variants if one.outcome == "wrong"}
        reviews = [f"wrong output from {len(wrong)} of the variants, such as {each}" for each in list(wrong)[:1]]
        scoring |= {"info": point | declared.info, "review": declared.review + reviews}
        self._variants = contest.variants
        try:
            result = self(job if seconds is None else job.time(seconds, rounds=5), scale=own_scale, **scoring)
        finally:
            self._variants = ()
        return Tuned(point, result, wrong)

    def _final(self, ways: Mapping[str, Any]) -> Schedule | None:
        """How the last of the variants are timed against each other, if this run keeps scores."""
        config, usual = self._item.config, self._schedule()
        if is_disabled(config) or self._options.sanitize or config.stash[RUNTIME].scrutiny.rehearsal:
            return None
        return Schedule(
            seconds=min(usual.seconds, _LONGEST_FINAL_SECONDS),
            warmup_seconds=min(usual.warmup_seconds, _USER_WARMUP_SECONDS),
            round_seconds=_QUICK.round_seconds,
            # Whoever limits the time would rather do without the intervals.
            least_rounds=2 if self._options.seconds else LEAST_ROUNDS,
            **ways,
        )

    def _schedule(self) -> Schedule:
        options = self._options
        if options.seconds:
            return _window(options.seconds)
        if self._case and self._case.tier == "formal":
            schedule = _window(FORMAL_SECONDS)
        elif self._case:
            schedule = _QUICK
        else:
            given = settings(self._item)
            schedule = Schedule(
                seconds=float(given["max_time"]),
                precision=float(given.get("precision") or _PRECISION),
                warmup_seconds=_USER_WARMUP_SECONDS,
                round_seconds=max(_QUICK.round_seconds, float(given["min_time"])),
                least_rounds=max(1, int(given["min_rounds"])),
            )
        return replace(schedule, frames=options.frames, precision=None) if options.frames else schedule
