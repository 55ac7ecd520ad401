"""Whether a score is faster, slower or the same as its baseline, or whether that cannot be told."""

import argparse
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from .change import TimeChange, change
from .rows import Row, Run

USUAL_THRESHOLD = 0.03
FASTER, SLOWER, SAME, UNDECIDED = WORDS = ("faster", "slower", "same", "undecided")
#: The spread between runs comes from this many of the newest.
_RECENT_RUNS = 20
_LEAST_CLOCK_CHANGE = 0.01
_NOTABLE_OTHERS_CPU = 0.2


def parse_threshold(text: str) -> float:
    """The sign is required, since 0.5 could mean either half a percent or half."""
    given = re.fullmatch(r"\s*\+?(\d{1,6}(?:[.,]\d{0,2}|\.\d+)?|\.\d+)\s*%\s*", text, re.ASCII)
    if not given:
        raise argparse.ArgumentTypeError(f"expected a percentage such as 3% or 2.5%, not {text!r}")
    return float(given[1].replace(",", ".")) / 100


def word_for(found: TimeChange, threshold: float) -> str:
    """A change counts if it is beyond the threshold, and its interval leaves no doubt of its direction."""
    if found.estimate > threshold and found.low > 0:
        return SLOWER
    # So that swapping the two scores swaps faster and slower.
    least = 1 / (1 + threshold) - 1
    if found.estimate < least and found.high < 0:
        return FASTER
    return SAME if least <= found.low and found.high <= threshold else UNDECIDED


@dataclass(frozen=True)
class Verdict:
    before: Row
    after: Row
    word: str
    change: TimeChange

    @property
    def interval_text(self) -> str:
        return f"{self.change.low:+z.1%} to {self.change.high:+z.1%}"

    def __str__(self) -> str:
        scores = f"{self.before.score_text} -> {self.after.score_text}"
        return f"{self.word}: time {self.change.estimate:+z.1%} ({self.interval_text}), {scores}"


def differences(before: Row, after: Row) -> dict[str, str]:
    """What else changed, by name. What one side did not record is not known to have changed."""
    return {name: f"{one} -> {other}" for name, one, other in _circumstances(before, after) if one != other}


def _circumstances(before: Row, after: Row) -> Iterator[tuple[str, str, str]]:
    # A record names its host by the model, and a saved run by the name.
    for name in ("driver", "shader", *["host"] * (before.is_record == after.is_record), "commit"):
        if (one := getattr(before, name)) and (other := getattr(after, name)):
            yield name, one, other
    if before.device and after.device:
        yield "features", before.features or "(none)", after.features or "(none)"
    for name, then, now in (
        ("core clock", before.core_mhz, after.core_mhz),
        ("memory clock", before.memory_mhz, after.memory_mhz),
    ):
        if then and now and not math.isclose(then, now, rel_tol=_LEAST_CLOCK_CHANGE):
            yield name, f"{then:,.0f}", f"{now:,.0f} MHz"
    if after.shares_cpu and abs(after.others_cpu - before.others_cpu) >= _NOTABLE_OTHERS_CPU:
        yield "other programs' CPU", f"{before.others_cpu:.0%}", f"{after.others_cpu:.0%}"
    if before.work and after.work:
        yield "declared work", f"{before.work:,.12g}", f"{after.work:,.12g}"
        yield "unit", before.unit, after.unit
        yield "statistic", before.statistic, after.statistic


class Baselines:
    def __init__(self, runs: Iterable[Run], chosen: Iterable[Run] | None = None) -> None:
        """Runs come oldest first. Given `chosen`, a baseline is one of those, and `runs` only show the spread."""
        # Otherwise a run that failed the gate would pass it when run again.
        self._saved = _by_key(row for run in runs for row in run.rows if not row.regression)
        self._eligible = self._saved if chosen is None else _by_key(row for run in chosen for row in run.rows)

    def judge(self, row: Row, threshold: float) -> Verdict | None:
        if not (eligible := _comparable(self._eligible.get(row.key, []), row)):
            return None
        newest = eligible[-1]
        # A fleet's run has the key once for each host.
        before = next((each for each in eligible if each.moment == newest.moment and each.host == row.host), newest)
        earlier = [
            each
            for each in self._saved.get(row.key, [])
            if each.moment <= before.moment and each.place == before.place and each.moment != row.moment
        ]
        neighbours = [pair for pair in itertools.pairwise(earlier[-_RECENT_RUNS:]) if _are_alike(*pair)]
        found = change(before, row, neighbours)
        return Verdict(before, row, word_for(found, threshold), found)


def _by_key(rows: Iterable[Row]) -> dict[str, list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[row.key].append(row)
    return found


def _comparable(saved: Sequence[Row], row: Row) -> Sequence[Row]:
    """A card of a fleet is held against its own past, once it has one."""
    return [each for each in saved if each.host == row.host and row.in_fleet] or saved


def _are_alike(one: Row, other: Row) -> bool:
    """Load is allowed for run by run, so a busy past need not blind a quiet present."""
    was_busy = one.shares_cpu and max(one.others_cpu, other.others_cpu) >= _NOTABLE_OTHERS_CPU
    return not was_busy and (one.driver, one.shader, one.features) == (other.driver, other.shader, other.features)
