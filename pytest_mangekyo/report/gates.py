"""How each test last ended on each device."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..history.rows import NOT_RUN, Outcome, Run
from ..history.values import moment_text
from .devices import Device

_WORST_FIRST = ("failed", NOT_RUN, "xfailed", "passed", "skipped")
_MOST_REASONS = 5


class Cell(NamedTuple):
    #: The outcome that matters most among the test's cases.
    outcome: str
    text: str
    details: str


@dataclass(frozen=True)
class Gates:
    devices: list[str]
    #: By test, a cell for each device that ran it.
    tests: dict[str, list[Cell | None]]
    totals: str
    #: The cases that failed or were not run, each with its device.
    troubles: list[tuple[str, Outcome]]


def _counts(cases: Iterable[Outcome]) -> list[tuple[str, int]]:
    counts = Counter(case.outcome for case in cases)
    return sorted(counts.items(), key=lambda pair: _WORST_FIRST.index(pair[0]) if pair[0] in _WORST_FIRST else 2)


def _text(cases: Iterable[Outcome]) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in _counts(cases))


def gates_of(runs: Iterable[Run], devices: Mapping[str, Device]) -> Gates | None:
    """A case counts as it last ended, so a later run of other cases does not hide its failure."""
    newest: dict[tuple[str, str, str, str], tuple[Outcome, Run]] = {}
    for run in runs:
        # A host that was lost or had no device leaves cases under none, which no later case would replace.
        if without_device := [key for key, (case, _) in newest.items() if case.host and not case.device]:
            hosts = {case.host for case in run.outcomes}
            for key in without_device:
                if key[3] in hosts and newest[key][0].outcome in _WORST_FIRST[:2]:
                    del newest[key]
        newest |= {case[:4]: (case, run) for case in run.outcomes}
    by_test: dict[str, dict[str, list[tuple[Outcome, Run]]]] = {}
    troubles = []
    for case, run in newest.values():
        place = f"{case.device}@{case.host}" if case.host else case.device
        label = devices[place].label if case.device and place in devices else place.lstrip("@") or "the host"
        by_test.setdefault(case.test, {}).setdefault(label, []).append((case, run))
        if case.outcome in _WORST_FIRST[:2]:
            troubles.append((label, case))
    if not by_test:
        return None
    labels = list(dict.fromkeys(label for cells in by_test.values() for label in cells))
    tests = {test: [_cell(cells.get(label)) for label in labels] for test, cells in sorted(by_test.items())}
    return Gates(labels, tests, _text(case for case, _ in newest.values()), troubles)


def _cell(found: list[tuple[Outcome, Run]] | None) -> Cell | None:
    if not found:
        return None
    cases = [case for case, _ in found]
    reasons = [": ".join(filter(None, (case.case, case.reason))) for case in cases if case.reason]
    when = moment_text(max(run.moment for _, run in found))
    return Cell(_counts(cases)[0][0], _text(cases), "\n".join([when, *reasons[:_MOST_REASONS]]))
