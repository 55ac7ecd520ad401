"""The verdicts on a set of scores, for a terminal and for a pull request."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from ..measure.key import ScoreKey
from ..measure.record import ScoreRecord
from ..measure.titles import tier_remark, titles_of
from ..text import counted, paragraph, table, under_headings
from . import markdown
from .runs import NOT_RUN, UNFINISHED, CaseOutcome, Run
from .verdicts import FASTER, SAME, SLOWER, UNDECIDED, Verdict, differences

_WORST_FIRST = (SLOWER, UNDECIDED, FASTER, SAME)
_HEADS = ("device", "verdict", "score", "before", "after", "time", "interval", "notes")
_RIGHT = {"before", "after", "time"}
_MOST_BASELINES_NAMED = 3


@dataclass
class Comparison:
    threshold: float
    verdicts: list[Verdict] = field(default_factory=list)
    #: The scores without a baseline.
    unmatched: list[ScoreRecord] = field(default_factory=list)
    #: The baselines without a score.
    missing: Sequence[ScoreRecord] = ()
    #: The cases that fail, and did not in the baseline.
    broken: Sequence[CaseOutcome] = ()

    def add(self, score: ScoreRecord, verdict: Verdict | None) -> None:
        if verdict:
            self.verdicts.append(verdict)
        else:
            self.unmatched.append(score)

    @property
    def fails(self) -> bool:
        return bool(self.broken) or not self.verdicts or any(verdict.word == SLOWER for verdict in self.verdicts)

    @property
    def headline(self) -> str:
        total = len(self.verdicts) + len(self.unmatched)
        compared = f"compared {len(self.verdicts)} of {total} scores with a saved run"
        words = Counter(verdict.word for verdict in self.verdicts)
        counts = ", ".join(f"{words[word]} {word}" for word in _WORST_FIRST if words[word])
        compared += f": {counts}, at a threshold of {100 * self.threshold:g}%" * bool(counts)
        return compared + f"; {counted(len(self.broken), 'case')} newly failing" * bool(self.broken)

    @property
    def blind_spot(self) -> str | None:
        """What the scores that passed as undecided could have hidden."""
        undecided = [verdict for verdict in self.verdicts if verdict.word == UNDECIDED]
        if timed := sorted(verdict.least_slowdown(self.threshold) for verdict in undecided if not verdict.work):
            least, most = (f"{share:.1%}" if share < 0.1 else f"{share:.0%}" for share in (timed[0], timed[-1]))
            return (
                f"{counted(len(timed), 'score')} passed as undecided. The smallest slowdown that this run could have "
                f"caught there is {least}{f', and {most} for the noisiest' * (most != least)}. "
                "--gpu-count compares counted work, which has no noise."
            )
        return f"{counted(len(undecided), 'score')} passed unjudged, because the count varies." if undecided else None

    def lines(self, indent: str = "") -> Iterator[str]:
        """The device with the worst verdict comes first."""
        rows = under_headings((place and f"on {place}", row) for place, *row in self._rows())
        yield from table(_HEADS[1:], rows, _RIGHT, indent)
        yield from (paragraph(note, indent) for note in self._notes())

    def markdown(self) -> Iterator[str]:
        yield f"### {'Failed' if self.fails else 'Passed'}: {self.headline}\n"
        yield from markdown.table(_HEADS, self._rows(), _RIGHT)
        yield ""
        yield from (f"- {markdown.escaped(note)}" for note in self._notes())
        if self.blind_spot:
            yield f"\n{markdown.escaped(self.blind_spot)}"

    def _changed(self, verdict: Verdict) -> list[str]:
        return [f"{name} {how}" for name, how in differences(verdict.before, verdict.after).items()]

    def _changed_for_all(self) -> list[str]:
        each = [self._changed(verdict) for verdict in self.verdicts]
        return [what for what in each[0] if all(what in other for other in each)] if each else []

    def _keys(self) -> list[ScoreKey]:
        return [score.key for score in (*(each.after for each in self.verdicts), *self.unmatched, *self.missing)]

    def _rows(self) -> Iterator[tuple[str, ...]]:
        common, titles = self._changed_for_all(), titles_of(self._keys())
        for verdict in sorted(self.verdicts, key=lambda verdict: _WORST_FIRST.index(verdict.word)):
            score, own = verdict.after, "; ".join(what for what in self._changed(verdict) if what not in common)
            notes = "; ".join(filter(None, (verdict.work, own and f"also changed: {own}")))
            figures = *verdict.figures, verdict.time_text, verdict.interval_text
            yield score.place, verdict.word, titles[score.key.measure], *figures, notes
        for score in self.unmatched:
            yield score.place, "no baseline", titles[score.key.measure], "", score.score_text, "", "", ""
        for score in self.missing:
            yield score.place, "no score", titles[score.key.measure], score.score_text, "", "", "", ""

    def _notes(self) -> Iterator[str]:
        for case in self.broken:
            place = "@".join(filter(None, (case.device, case.host)))
            name = case.test + f"[{case.case}]" * bool(case.case) + f" on {place}" * bool(place)
            yield f"{case.outcome}: {name}" + f" - {case.reason}" * bool(case.reason)
        titles, has_places = titles_of(self._keys()), len({each.after.place for each in self.verdicts}) > 1
        for verdict in sorted(self.verdicts, key=lambda verdict: _WORST_FIRST.index(verdict.word)):
            name = titles[verdict.after.key.measure] + f" on {verdict.after.place}" * has_places
            yield from (f"{name}: {reason}" for reason in verdict.reasons)
        yield from filter(None, [tier_remark(self._keys())])
        if common := self._changed_for_all():
            yield f"also changed: {'; '.join(common)}"
        sources = sorted({PurePath(verdict.before.source).name for verdict in self.verdicts})
        if sources:
            named = ", ".join(sources) if len(sources) <= _MOST_BASELINES_NAMED else counted(len(sources), "saved run")
            yield f"baseline: {named}"


def newly_failing(before: Iterable[Run], after: Iterable[Run]) -> list[CaseOutcome]:
    """Each case counts as it last ended. One that was only too slow is left to the verdict on its score."""

    def failing(runs: Iterable[Run]) -> dict[tuple[str, ...], CaseOutcome]:
        last: dict[tuple[str, ...], CaseOutcome | None] = {}
        for run in runs:
            last |= {case[:4]: None for case in run.outcomes}
            # Files of one name in two folders give their tests one name, and a pass must not hide a failure.
            last |= {case[:4]: case for case in run.outcomes if case.outcome in ("failed", NOT_RUN, UNFINISHED)}
        return {name: case for name, case in last.items() if case and not case.reason.startswith(f"{SLOWER}: ")}

    known = failing(before)
    return [case for name, case in failing(after).items() if name not in known]
