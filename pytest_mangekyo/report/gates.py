"""How each test last ended on each device."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..history.runs import NOT_RUN, CaseOutcome, Run
from ..history.values import moment_text
from .devices import DeviceLabel

_WORST_FIRST = ("failed", NOT_RUN, "xfailed", "passed", "skipped")
_MOST_REASONS = 5
_MOST_UNFOLDED = 12


class Cell(NamedTuple):
    #: The outcome that matters most among the test's cases.
    outcome: str
    text: str
    details: str
    has_passed_wholly: bool


@dataclass(frozen=True)
class Gates:
    devices: list[str]
    #: By test, a cell for each device that ran it.
    tests: dict[str, list[Cell | None]]
    #: Likewise, those that passed everywhere, where they are so many that they would bury the others.
    folded: dict[str, list[Cell | None]]
    totals: str
    #: The cases that failed or were not run, each with its device.
    troubles: list[tuple[str, CaseOutcome]]


def _counts(cases: Iterable[CaseOutcome]) -> list[tuple[str, int]]:
    counts = Counter(case.outcome for case in cases)
    return sorted(counts.items(), key=lambda pair: _WORST_FIRST.index(pair[0]) if pair[0] in _WORST_FIRST else 2)


def _text(cases: Iterable[CaseOutcome]) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in _counts(cases))


def _last_endings(runs: Iterable[Run]) -> list[tuple[CaseOutcome, Run]]:
    """A case counts as it last ended, so a later run of other cases does not hide its failure."""
    newest: dict[tuple[str, str, str, str], list[tuple[CaseOutcome, Run]]] = {}
    for run in runs:
        # A host that was lost or had no device leaves cases under none, which no later case would replace.
        firsts = (endings[0][0] for endings in newest.values())
        if without_device := [case for case in firsts if case.host and not case.device]:
            hosts = {case.host for case in run.outcomes}
            for case in without_device:
                if case.host in hosts and case.outcome in _WORST_FIRST[:2]:
                    del newest[case[:4]]
        # Files of one name in two folders give their tests one name, and a pass must not hide a failure.
        ended = defaultdict(list)
        for case in run.outcomes:
            ended[case[:4]].append((case, run))
        newest |= ended
    return [ending for endings in newest.values() for ending in endings]


def gates_of(runs: Iterable[Run], devices: Mapping[str, DeviceLabel]) -> Gates | None:
    endings = _last_endings(runs)
    by_test: dict[str, dict[str, list[tuple[CaseOutcome, Run]]]] = {}
    troubles = []
    for case, run in endings:
        place = f"{case.device}@{case.host}" if case.host else case.device
        label = devices[place].label if case.device and place in devices else place.lstrip("@") or "the host"
        by_test.setdefault(case.test, {}).setdefault(label, []).append((case, run))
        if case.outcome in _WORST_FIRST[:2]:
            troubles.append((label, case))
    if not by_test:
        return None
    labels = list(dict.fromkeys(label for cells in by_test.values() for label in cells))
    tests = {test: [_cell(cells.get(label)) for label in labels] for test, cells in sorted(by_test.items())}
    passed = [test for test, cells in tests.items() if all(cell.has_passed_wholly for cell in cells if cell)]
    folded = {test: tests.pop(test) for test in passed} if len(passed) > _MOST_UNFOLDED else {}
    return Gates(labels, tests, folded, _text(case for case, _ in endings), troubles)


def _cell(found: list[tuple[CaseOutcome, Run]] | None) -> Cell | None:
    if not found:
        return None
    cases = [case for case, _ in found]
    reasons = [": ".join(filter(None, (case.case, case.reason))) for case in cases if case.reason]
    when = moment_text(max(run.moment for _, run in found))
    details = "\n".join([when, *reasons[:_MOST_REASONS]])
    return Cell(_counts(cases)[0][0], _text(cases), details, all(case.outcome == "passed" for case in cases))
