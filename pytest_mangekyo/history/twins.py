"""Finds the cards that are slower than others of their model in the same run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..measure.rates import is_latency
from .change import TimeChange, change
from .rows import Row
from .verdicts import SLOWER, differences, word_for

#: Sound cards of one model differ by a few percent.
THRESHOLD = 0.05


class Straggler(NamedTuple):
    row: Row
    #: The middle one of its twins.
    twin: Row
    change: TimeChange

    def __str__(self) -> str:
        row, twin = self.row, self.twin
        apart = [f"{name} {how}" for name, how in differences(twin, row).items() if name != "host"]
        scores = f"{row.score_text} against {twin.score_text} on {twin.place}"
        return "; ".join([f"takes {self.change.estimate:.1%} longer than its twins: {scores}", *apart])


def _model(row: Row) -> tuple[str, str]:
    """A software device is nothing but its driver, so two versions of that are two models."""
    return row.device_name, row.driver if row.device_kind == "software" else ""


def stragglers(rows: Iterable[Row]) -> Iterator[Straggler]:
    """Each is beyond doubt slower than at least half of its twins."""
    families = defaultdict(list)
    for row in rows:
        families[row.measure, row.unit, _model(row)].append(row)
    for (_, unit, _), family in families.items():
        family.sort(key=lambda row: row.score, reverse=not is_latency(unit))
        for row in family:
            if twins := [other for other in family if other.place != row.place]:
                middle = twins[(len(twins) - 1) // 2]
                # Low clocks are the commonest reason, and no excuse.
                found = change(middle, row, excuse_clocks=False)
                if word_for(found, THRESHOLD) == SLOWER:
                    yield Straggler(row, middle, found)
