"""How long a case and a run have left, from their pace so far."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..measure.schedule import Progress
from ..text import counted
from ..units import duration_text

#: A device reports more often than this while it works, so after that the test's own code is running.
_STALE_SECONDS = 2.0
_SECONDS_FOR_A_PACE = 0.5
_CASES_FOR_A_PACE = 3
_WORTH_TELLING_SECONDS = 10.0
#: Of a case that has many steps, as a sweep has. A shorter step's share would only flicker.
_LONG_STEP_SECONDS = 5.0


class CaseClock:
    """What is known of one case's progress, as text."""

    def __init__(self, now: float) -> None:
        self.started = self._heard = now
        self._latest = Progress("running")
        #: When this phase was first heard of, and its share then.
        self._first = (now, 0.0)
        self._phases: set[str] = set()
        #: A phase has come round again, so its end is not the case's, and nobody knows how many more follow.
        self._has_steps = False

    def hear(self, progress: Progress, now: float) -> None:
        if progress.phase != self._latest.phase or (progress.share or 0) < (self._latest.share or 0):
            self._first = (now, progress.share or 0)
            self._has_steps |= progress.phase in self._phases
        if progress.share is not None and progress.phase != "running":
            self._phases.add(progress.phase)
        self._latest, self._heard = progress, now

    def text(self, now: float) -> str:
        progress, elapsed = self._latest, duration_text(now - self.started)
        if now - self._heard > _STALE_SECONDS and not progress.is_blocked and not self._has_time_left(now):
            progress = Progress("running")
        # At 100% it is waiting for its last round, however long that takes.
        is_short_step = self._has_steps and self._end - self._first[0] < _LONG_STEP_SECONDS
        if progress.share is None or progress.share >= 1 or is_short_step:
            return f"{progress.phase}, {elapsed}"
        left = f", {duration_text(max(1, self._end - now))} left" + " in this step" * self._has_steps
        return f"{progress.phase} {int(100 * progress.share)}%, {elapsed}" + left * self._has_time_left(now)

    def _has_time_left(self, now: float) -> bool:
        return self._end > now

    @property
    def _end(self) -> float:
        """When the phase ends, at its pace so far; 0 if that is not known."""
        (since, first), share = self._first, self._latest.share or 0
        if share <= first or self._heard - since < _SECONDS_FOR_A_PACE:
            return 0
        return self._heard + (self._heard - since) * (1 - share) / (share - first)


class Likeness(NamedTuple):
    """Cases of one test take about as long as each other, and so, more roughly, do those of one kind."""

    kind: str
    test: str


class RunClock:
    def __init__(self, cases: Iterable[Likeness]) -> None:
        self.waiting = Counter(cases)
        self._seconds: dict[Likeness, list[float]] = defaultdict(list)

    def begin(self, case: Likeness) -> None:
        self.waiting[case] -= 1
        if self.waiting[case] < 1:
            del self.waiting[case]

    def end(self, case: Likeness, seconds: float) -> None:
        self._seconds[case].append(seconds)

    def text(self, current: Likeness, spent: float, workers: int = 1) -> str:
        """Blank until enough cases have ended, and when little is left."""
        if not self.waiting or sum(map(len, self._seconds.values())) < _CASES_FOR_A_PACE:
            return ""
        # A test's first case may compile what the others use.
        usual = {case: statistics.median_low(seconds) for case, seconds in self._seconds.items()}
        kinds = {case.kind for case in usual}
        by_kind = {kind: statistics.fmean(usual[case] for case in usual if case.kind == kind) for kind in kinds}

        def seconds(case: Likeness) -> float:
            # Kinds differ a thousandfold, so one is no guide to another.
            return usual.get(case, by_kind.get(case.kind, 0))

        left = max(0, seconds(current) - spent) + sum(count * seconds(case) for case, count in self.waiting.items())
        if left / workers < _WORTH_TELLING_SECONDS:
            return ""
        unknown = sum(count for case, count in self.waiting.items() if case.kind not in kinds)
        besides = f", plus {counted(unknown, 'case')}" * bool(unknown)
        return f"the run: about {duration_text(left / workers)} left{besides}"
