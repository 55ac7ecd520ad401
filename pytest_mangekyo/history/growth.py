"""What differs between two counted scores, and on which lines."""

import difflib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from ..measure.counts import COUNTS, CountedLine, Counts
from ..measure.record import ScoreRecord

_MOST_LINES_NAMED = 3


class Growth(NamedTuple):
    """Of one count, for the work that the later score declares."""

    name: str
    before: float
    after: float

    @property
    def share(self) -> float:
        return (self.after - self.before) / self.before if self.before else float("inf")

    def __str__(self) -> str:
        return f"{COUNTS[self.name]} {f'{self.share:+z.1%}' if self.before else 'new'}"


def has_counts(score: ScoreRecord) -> bool:
    return bool(score.counts and any(score.counts.totals.get(name, 0) > 0 for name in COUNTS))


def _counts(score: ScoreRecord) -> Counts:
    assert score.counts
    return score.counts


def _factor(before: ScoreRecord, after: ScoreRecord) -> float:
    """Brings the earlier counts to the later score's declared work."""
    is_alike = before.work and after.work and next(iter(before.rates)) == next(iter(after.rates))
    then, now = ((score.scale * ((is_alike and score.work) or 1)) for score in (before, after))
    return now / then


def growths(before: ScoreRecord, after: ScoreRecord) -> list[Growth]:
    """For each count that either has."""
    factor, then, now = _factor(before, after), _counts(before).totals, _counts(after).totals
    found = (Growth(name, factor * max(0, then.get(name, 0)), max(0, now.get(name, 0))) for name in COUNTS)
    return [growth for growth in found if growth.before or growth.after]


def explained(growth: Growth, before: ScoreRecord, after: ScoreRecord) -> str:
    """With the lines that have most to do with it."""
    factor, direction = _factor(before, after), 1 if growth.after > growth.before else -1
    changes = []
    for then, now in _matched(_counts(before).lines, _counts(after).lines):
        old, new = (sum(line.counts.get(growth.name, 0) for line in lines) for lines in (then, now))
        if direction * (change := round(new - factor * old)) > 0:
            changes.append((change, _place(now) if now else f"what was {_place(then)}"))
    changes.sort(key=lambda each: -abs(each[0]))
    named = [f"{place} {change:+,}" for change, place in changes[:_MOST_LINES_NAMED]]
    named += [f"and {len(changes) - len(named)} more"] * (len(changes) > len(named))
    return f"{growth} ({growth.before:,.0f} -> {growth.after:,.0f})" + f": {', '.join(named)}" * bool(named)


def _place(lines: Sequence[CountedLine]) -> str:
    first, last = lines[0], lines[-1]
    return first.file + f":{first.number}" * bool(first.number) + f"-{last.number}" * (last is not first)


def _matched(
    before: Sequence[CountedLine], after: Sequence[CountedLine]
) -> Iterator[tuple[Sequence[CountedLine], Sequence[CountedLine]]]:
    """Each line with its earlier self. Lines that were rewritten into more or fewer are taken together."""
    files: dict[tuple[str, bool], tuple[list[CountedLine], list[CountedLine]]] = defaultdict(lambda: ([], []))
    in_both = {line.file for line in before} & {line.file for line in after}
    for side, lines in enumerate((before, after)):
        for line in lines:
            # A file that has moved is known by its name.
            files[line.file if line.file in in_both else PurePath(line.file).name, line.number > 0][side].append(line)
    for then, now in files.values():
        earlier, later = ([line.mark or str(line.number) for line in lines] for lines in (then, now))
        matcher = difflib.SequenceMatcher(None, earlier, later, autojunk=False)
        for _, start, stop, new_start, new_stop in matcher.get_opcodes():
            old, new = then[start:stop], now[new_start:new_stop]
            if not old or not new:
                yield from (([line] * bool(old), [line] * bool(new)) for line in old + new)
            elif len(old) == len(new):
                yield from (([one], [other]) for one, other in zip(old, new, strict=True))
            else:
                yield old, new
