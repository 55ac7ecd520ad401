"""The verdicts on a set of scores, for a terminal and for a pull request."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from ..text import counted, printable, table
from . import markdown
from .rows import Row
from .verdicts import FASTER, SAME, SLOWER, UNDECIDED, Verdict, differences

_WORST_FIRST = (SLOWER, UNDECIDED, FASTER, SAME)
_HEADS = ("verdict", "score", "before", "after", "time", "interval", "also changed")
_RIGHT = {"before", "after", "time"}
_MOST_BASELINES_NAMED = 3


@dataclass
class Comparison:
    threshold: float
    verdicts: list[Verdict] = field(default_factory=list)
    #: The scores without a baseline.
    unmatched: list[Row] = field(default_factory=list)
    #: The baselines without a score.
    missing: Sequence[Row] = ()

    def add(self, row: Row, verdict: Verdict | None) -> None:
        if verdict:
            self.verdicts.append(verdict)
        else:
            self.unmatched.append(row)

    @property
    def fails(self) -> bool:
        return not self.verdicts or any(verdict.word == SLOWER for verdict in self.verdicts)

    @property
    def headline(self) -> str:
        total = len(self.verdicts) + len(self.unmatched)
        compared = f"compared {len(self.verdicts)} of {total} scores with a saved run"
        words = Counter(verdict.word for verdict in self.verdicts)
        counts = ", ".join(f"{words[word]} {word}" for word in _WORST_FIRST if words[word])
        return f"{compared}: {counts}, at a threshold of {100 * self.threshold:g}%" if counts else compared

    def lines(self) -> Iterator[str]:
        yield from table(_HEADS, self._rows(), _RIGHT)
        yield from map(printable, self._notes())

    def markdown(self) -> Iterator[str]:
        yield f"### {'Failed' if self.fails else 'Passed'}: {self.headline}\n"
        yield from markdown.table(_HEADS, self._rows(), _RIGHT)
        yield ""
        yield from (f"- {markdown.escaped(note)}" for note in self._notes())

    def _changed(self, verdict: Verdict) -> list[str]:
        return [f"{name} {how}" for name, how in differences(verdict.before, verdict.after).items()]

    def _changed_for_all(self) -> list[str]:
        each = [self._changed(verdict) for verdict in self.verdicts]
        return [what for what in each[0] if all(what in other for other in each)] if each else []

    def _rows(self) -> Iterator[tuple[str, ...]]:
        common = self._changed_for_all()
        for verdict in sorted(self.verdicts, key=lambda verdict: _WORST_FIRST.index(verdict.word)):
            scores = verdict.before.score_text, verdict.after.score_text
            own = "; ".join(what for what in self._changed(verdict) if what not in common)
            yield (
                verdict.word,
                verdict.after.name,
                *scores,
                f"{verdict.change.estimate:+z.1%}",
                verdict.interval_text,
                own,
            )
        for row in self.unmatched:
            yield "no baseline", row.name, "", row.score_text, "", "", ""
        for row in self.missing:
            yield "no score", row.name, row.score_text, "", "", "", ""

    def _notes(self) -> Iterator[str]:
        if common := self._changed_for_all():
            yield f"also changed: {'; '.join(common)}"
        sources = sorted({PurePath(verdict.before.source).name for verdict in self.verdicts})
        if sources:
            named = ", ".join(sources) if len(sources) <= _MOST_BASELINES_NAMED else counted(len(sources), "saved run")
            yield f"baseline: {named}"
