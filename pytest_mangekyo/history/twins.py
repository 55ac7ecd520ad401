"""Finds the cards that are slower than others of their model in the same run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..measure.rates import is_latency
from ..measure.record import ScoreRecord
from .change import TimeChange, change
from .verdicts import SLOWER, differences, word_for

#: Sound cards of one model differ by a few percent.
THRESHOLD = 0.05


class Straggler(NamedTuple):
    score: ScoreRecord
    #: The middle one of its twins.
    twin: ScoreRecord
    change: TimeChange

    def __str__(self) -> str:
        score, twin = self.score, self.twin
        apart = [f"{name} {how}" for name, how in differences(twin, score).items() if name != "host"]
        scores = f"{score.score_text} against {twin.score_text} on {twin.place}"
        return "; ".join([f"takes {self.change.estimate:.1%} longer than its twins: {scores}", *apart])


def _model(score: ScoreRecord) -> tuple[str | None, ...]:
    """A software device is nothing but its driver, so two versions of that are two models. So are two APIs."""
    driver = score.driver_text if score.device_kind == "software" else ""
    return score.device_name, driver, score.api or "vulkan", score.route, score.chip


def stragglers(scores: Iterable[ScoreRecord]) -> Iterator[Straggler]:
    """Each is beyond doubt slower than at least half of its twins."""
    families = defaultdict(list)
    for score in (each for each in scores if not each.counts):
        families[score.key.measure, score.unit, _model(score)].append(score)
    for (_, unit, _), family in families.items():
        family.sort(key=lambda each: each.score, reverse=not is_latency(unit))
        for score in family:
            if twins := [other for other in family if other.place != score.place]:
                middle = twins[(len(twins) - 1) // 2]
                # Low clocks are the commonest reason, and no excuse.
                found = change(middle, score, excuse_clocks=False)
                if word_for(found, THRESHOLD) == SLOWER:
                    yield Straggler(score, middle, found)
