"""Whether a score is faster, slower or the same as its baseline, or whether that cannot be told."""

import argparse
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..measure.counts import COUNTS
from ..measure.rates import is_count
from ..measure.record import ScoreRecord
from .change import TimeChange, change, clocks_of
from .growth import Growth, explained, growths, has_counts
from .merging import of_one_history, without_file
from .runs import Run

USUAL_THRESHOLD = 0.03
FASTER, SLOWER, SAME, UNDECIDED = WORDS = ("faster", "slower", "same", "undecided")
#: The spread between runs comes from this many of the newest.
_RECENT_RUNS = 20
_LEAST_CLOCK_CHANGE = 0.01
_NOTABLE_OTHERS_CPU = 0.2
_WIDE_INTERVAL = 0.1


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
    before: ScoreRecord
    after: ScoreRecord
    word: str
    change: TimeChange
    #: Of counted scores: the counts that decided it, in short, and each with its lines.
    work: str = ""
    reasons: Sequence[str] = ()
    #: The first of those counts.
    growth: Growth | None = None

    @property
    def figures(self) -> tuple[str, str]:
        """Before and after. The score counts instructions, and another count may have decided."""
        if (growth := self.growth) and growth.name != "instructions":
            return f"{growth.before:,.0f}", f"{growth.after:,.0f} {COUNTS[growth.name]}"
        return self.before.score_text.removesuffix(f" {self.after.unit}"), self.after.score_text

    @property
    def time_text(self) -> str:
        return "" if self.work else self._percent(self.change.estimate)

    @property
    def interval_text(self) -> str:
        return "" if self.work else f"{self._percent(self.change.low)} to {self._percent(self.change.high)}"

    def _percent(self, share: float) -> str:
        """A wide interval supports no decimal, but near zero, where the threshold is."""
        is_rough = self.change.high - self.change.low >= _WIDE_INTERVAL and abs(share) >= 0.1
        return f"{share:+z.{0 if is_rough else 1}%}"

    def least_slowdown(self, threshold: float) -> float:
        """That would have made it slower, with an interval as wide as this one."""
        return max(threshold, (1 + self.change.estimate) / max(1 + self.change.low, 1e-9) - 1)

    def __str__(self) -> str:
        scores = f"{self.before.score_text} -> {self.after.score_text}"
        if self.work:
            return f"{self.word}: {self.work}" + f", {scores}" * (self.before.score != self.after.score)
        return f"{self.word}: time {self.time_text} ({self.interval_text}), {scores}"


def _counted_verdict(before: ScoreRecord, after: ScoreRecord, threshold: float) -> Verdict:
    """No count makes up for another, since what each costs depends on the card."""
    found = growths(before, after)
    change = TimeChange(*[found[0].share] * 3)
    if varies := [score.counts.varies for score in (after, before) if score.counts and score.counts.varies]:
        return Verdict(before, after, UNDECIDED, change, f"{found[0]}, but it varies", varies[:1])
    words = [word_for(TimeChange(*[growth.share] * 3), threshold) for growth in found]
    word = next((word for word in (SLOWER, FASTER) if word in words), SAME)
    if word == SAME:
        return Verdict(before, after, word, change, str(found[0]))
    deciding = [growth for growth, own in zip(found, words, strict=True) if own == word]
    reasons = [explained(growth, before, after) for growth in deciding]
    return Verdict(before, after, word, change, ", ".join(map(str, deciding)), reasons, deciding[0])


def differences(before: ScoreRecord, after: ScoreRecord) -> dict[str, str]:
    """What else changed, by name. What one side did not record is not known to have changed."""
    return {name: f"{one} -> {other}" for name, one, other in _circumstances(before, after) if one != other}


def _circumstances(before: ScoreRecord, after: ScoreRecord) -> Iterator[tuple[str, str, str]]:
    for name, one, other in (
        ("driver", before.driver_text, after.driver_text),
        ("shader", before.shader_hash, after.shader_hash),
        ("host", before.host * (before.from_results_json == after.from_results_json), after.host),
        ("commit", before.commit, after.commit),
    ):
        if one and other:
            yield name, one, other
    if before.key.device and after.key.device:
        yield "features", before.features or "(none)", after.features or "(none)"
    for name, then, now in clocks_of(before, after):
        if not math.isclose(then, now, rel_tol=_LEAST_CLOCK_CHANGE):
            yield name, f"{then:,.0f}", f"{now:,.0f} MHz"
    then, now = before.others_cpu or 0, after.others_cpu or 0
    if after.shares_cpu and not after.counts and abs(now - then) >= _NOTABLE_OTHERS_CPU:
        yield "other programs' CPU", f"{then:.0%}", f"{now:.0%}"
    if before.work and after.work:
        yield "declared work", f"{before.work:,.12g}", f"{after.work:,.12g}"
        yield "unit", before.unit, after.unit
        yield "statistic", before.statistic, after.statistic


class Baselines:
    def __init__(self, runs: Iterable[Run], chosen: Iterable[Run] | None = None) -> None:
        """Runs come oldest first. Given `chosen`, a baseline is one of those, and `runs` only show the spread."""
        # Otherwise a run that failed the gate would pass it when run again.
        self._saved = _by_key(score for run in runs for score in run.scores if not score.regression)
        self._eligible = self._saved if chosen is None else _by_key(score for run in chosen for score in run.scores)

    def judge(self, score: ScoreRecord, threshold: float) -> Verdict | None:
        if not (eligible := _comparable(_history_of(self._eligible, score), score)):
            return None
        newest = eligible[-1]
        # A fleet's run has the key once for each host.
        before = next((each for each in eligible if each.moment == newest.moment and each.host == score.host), newest)
        if has_counts(score):
            return _counted_verdict(before, score, threshold)
        earlier = [
            each
            for each in _history_of(self._saved, score)
            if each.moment <= before.moment and each.key.host == before.key.host and each.moment != score.moment
        ]
        neighbours = [pair for pair in itertools.pairwise(earlier[-_RECENT_RUNS:]) if are_alike(*pair)]
        found = change(before, score, neighbours)
        return Verdict(before, score, word_for(found, threshold), found)


def _by_key(scores: Iterable[ScoreRecord]) -> dict[str, list[ScoreRecord]]:
    found = defaultdict(list)
    for score in scores:
        found[without_file(score.key)].append(score)
    return found


def _history_of(saved: dict[str, list[ScoreRecord]], score: ScoreRecord) -> Sequence[ScoreRecord]:
    """Different GPUs can share an id. A score that names no chip may be of any."""
    same_key = of_one_history(saved.get(without_file(score.key), []), score.key)
    return [each for each in same_key if not (each.chip and score.chip) or each.chip == score.chip]


def _comparable(saved: Sequence[ScoreRecord], score: ScoreRecord) -> Sequence[ScoreRecord]:
    """A card of a fleet is held against its own past, once it has one."""
    # A damaged file may have lost its counts.
    saved = [each for each in saved if has_counts(each) == has_counts(score) == is_count(score.unit)]
    return [each for each in saved if each.host == score.host and score.key.host] or saved


def are_alike(one: ScoreRecord, other: ScoreRecord) -> bool:
    """Load is allowed for run by run, so a busy past need not blind a quiet present."""
    was_busy = one.shares_cpu and max(one.others_cpu or 0, other.others_cpu or 0) >= _NOTABLE_OTHERS_CPU
    return not was_busy and len({(each.driver_text, each.shader_hash, each.features) for each in (one, other)}) == 1
