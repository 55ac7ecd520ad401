"""Each device's newest score of each thing, held against its own past and against its twins."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import NamedTuple

from ..history.change import change
from ..history.runs import Run
from ..history.twins import stragglers
from ..history.verdicts import FASTER, SLOWER, UNDECIDED, USUAL_THRESHOLD, Baselines, are_alike, word_for
from ..measure.rates import is_latency
from ..measure.record import ScoreRecord
from .cards import CardDevice, Cards

#: A slowdown stays in the report until it has lasted for half as many runs.
_RECENT_RUNS = 20
#: Comparing twins is quadratic, and a CI service gives each run a host of its own.
_MOST_TWINS = 64
#: Noise may explain a drop of this much, but that is no reason to call the card sound.
_SUSPECT_DROP = 0.1
_PREVIEW_COUNTS_FOR = timedelta(days=1)


def speed(score: ScoreRecord) -> float:
    return 1 / score.score if is_latency(score.unit) else score.score


class Trend(NamedTuple):
    #: One of a verdict's words.
    word: str
    before: ScoreRecord
    #: Of the earlier speed: -0.2 is 20% slower.
    share: float
    #: Of a counted score: what grew or shrank.
    work: str = ""

    @property
    def amount(self) -> str:
        size = abs(self.share)
        return f"{size:.{int(size < 0.095)}%} {FASTER if self.share > 0 else SLOWER}"

    def __str__(self) -> str:
        if self.word in (FASTER, SLOWER):
            return self.work or self.amount
        return f"{self.share:+z.0%}, within noise" if self.word == UNDECIDED else self.word


@dataclass(eq=False)
class Standing:
    device: CardDevice
    #: The oldest first.
    history: list[ScoreRecord]
    trend: Trend | None = None
    #: If it is slower than its twins: the middle one of them, and by how much.
    lag: tuple[CardDevice, Trend] | None = None

    @property
    def newest(self) -> ScoreRecord:
        return self.history[-1]

    @property
    def is_current(self) -> bool:
        """A workload's preview is often tried once, and would otherwise be held against the card for good."""
        key, age = self.newest.key, self.device.card.last_run - self.newest.moment
        return key.tier == "formal" or key.is_test or age < _PREVIEW_COUNTS_FOR

    @property
    def is_slower(self) -> bool:
        return bool(self.trend and _is_drop(self.trend, self.newest))


def _is_drop(trend: Trend, score: ScoreRecord) -> bool:
    """Short runs, and previews that share the CPU, often swing by more than a suspect drop."""
    is_steady = score.key.tier == "formal" or not (score.key.tier == "quick" or score.shares_cpu or score.counts)
    return trend.word == SLOWER or (trend.word == UNDECIDED and is_steady and trend.share <= -_SUSPECT_DROP)


def standings_of(scores: Iterable[ScoreRecord], cards: Cards) -> list[Standing]:
    histories = defaultdict(list)
    for score in scores:
        key = score.key
        histories[cards.of_score(score), key.title, key.tier, key.case, score.unit].append(score)
    found = [Standing(key[0], history, _trend(history)) for key, history in histories.items()]
    _mark_lags(found)
    return found


def _trend(history: Sequence[ScoreRecord]) -> Trend | None:
    """Against the run before, and against the median of the recent ones, so that a second slow run is no cure."""
    *earlier, newest = history[-_RECENT_RUNS - 1 :]
    if not (earlier := [each for each in earlier if not each.review] or earlier):
        return None
    usual = sorted(earlier, key=speed)[len(earlier) // 2]
    neighbours = [pair for pair in itertools.pairwise(earlier) if are_alike(*pair)]
    trends = [trend for before in (earlier[-1], usual) if (trend := _against(before, newest, neighbours))]
    return min(trends, key=lambda trend: (trend.word != SLOWER, not _is_drop(trend, newest)), default=None)


def _against(
    before: ScoreRecord, after: ScoreRecord, neighbours: Sequence[tuple[ScoreRecord, ScoreRecord]]
) -> Trend | None:
    if before.counts or after.counts:
        baselines = Baselines([Run("", before.moment, [replace(before, regression="")])])
        if not (verdict := baselines.judge(after, USUAL_THRESHOLD)):
            return None
        return Trend(verdict.word, before, _speed_change(verdict.change.estimate), verdict.work)
    # Low clocks excuse a commit, but not a card.
    found = change(before, after, neighbours, excuse_clocks=False)
    return Trend(word_for(found, USUAL_THRESHOLD), before, _speed_change(found.estimate))


def _speed_change(longer: float) -> float:
    return 1 / max(1 + longer, 1e-9) - 1


def _mark_lags(standings: Iterable[Standing]) -> None:
    groups = defaultdict(list)
    for standing in sorted(standings, key=lambda each: each.newest.moment):
        score = standing.newest
        # Such a device is as fast as its host's CPU, so only a fleet's hosts are taken to be alike.
        run = score.source if score.device_kind == "software" or not score.key.device else ""
        groups[score.key.measure, score.device_name, score.shader_hash, score.features, run].append(standing)
    for group in (each[-_MOST_TWINS:] for each in groups.values() if len(each) > 1):
        placed = {
            replace(each.newest, key=replace(each.newest.key, host=each.device.card.host)): each for each in group
        }
        for score, twin, found in stragglers(placed):
            placed[score].lag = placed[twin].device, Trend(SLOWER, twin, _speed_change(found.estimate))
