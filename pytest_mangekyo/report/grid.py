"""How each test last ended on each card."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from ..backend import APIS
from ..history.runs import NOT_RUN, CaseOutcome, Run
from ..history.values import moment_text
from ..measure.key import ScoreKey
from ..measure.titles import parts_of
from ..qualify.findings import FAIL, PASS, WARN, worst
from .cards import Card, CardDevice, Cards
from .standings import Standing

#: A skip that follows a failure does not show that it was mended.
UNPROVEN = "skipped since it failed"
_SLOWER = "slower"
#: The worst first.
_VERDICTS = {"failed": FAIL, NOT_RUN: FAIL, "warned": WARN, UNPROVEN: WARN, _SLOWER: WARN, "passed": PASS}
_WITHOUT_VERDICT = ("skipped", "xfailed")
_VARIED = re.compile(r"-(\w+):(.*?)(?=-\w+:|$)")
_MOST_REASONS = 5
_MOST_UNFOLDED = 10

#: With its test and its parameters.
_Case = tuple[CardDevice, str, str]


class LastOutcome(NamedTuple):
    device: CardDevice
    case: CaseOutcome
    moment: datetime
    #: The last other outcome that it had, and when.
    earlier: tuple[str, datetime] | None = None

    @property
    def api(self) -> str:
        """Blank if the card has run on no other, or if the case may be the PTX timer's, from before it said so."""
        if self.case.api in APIS:
            return APIS[self.case.api]
        devices = self.device.card.devices
        return self.device.api * (len(devices) > 1 and sum(each.id == self.device.id for each in devices) == 1)

    @property
    def past(self) -> str:
        return f"{self.earlier[0]} on {moment_text(self.earlier[1])}" if self.earlier else ""


class Cell(NamedTuple):
    #: Blank where nothing passed or failed.
    verdict: str
    text: str
    details: Sequence[str] = ()


@dataclass(frozen=True)
class Grid:
    cards: list[Card]
    #: By test, a cell for each card that ran it. The worst come first.
    tests: dict[str, list[Cell | None]]
    #: Likewise those without trouble, where they are so many that they would bury the others, and their sums.
    folded: dict[str, list[Cell | None]]
    sums: list[Cell | None]


def verdict_of(outcome: str) -> str:
    """Blank for a skip. A case that never ended, or whose outcome is damaged, is no pass."""
    return _VERDICTS.get(outcome, "" if outcome in _WITHOUT_VERDICT else WARN)


def last_endings(runs: Iterable[Run], cards: Cards) -> list[LastOutcome]:
    """A case counts as it last ended, so a later run of other cases does not hide its failure."""
    newest: dict[_Case, list[LastOutcome]] = {}
    #: By host. One that was lost or had no device leaves cases under none, which no later case would replace.
    lost: dict[str, set[_Case]] = defaultdict(set)
    deviceless: dict[str, set[_Case]] = defaultdict(set)
    for run in (each for each in runs if each.outcomes):
        own_host = cards.hosts.of_run(run)
        places = dict.fromkeys((case.host, case.device) for case in run.outcomes)
        devices = {(host, name): cards.device(host or own_host, name, run.moment) for host, name in places}
        for device in devices.values():
            host = device.card.host
            for key in (*lost.pop(host, ()), *(deviceless.pop(host, ()) if device.id else ())):
                newest.pop(key, None)
        # Files of one name in two folders give their tests one name, and a pass must not hide a failure.
        ended: dict[_Case, list[LastOutcome]] = defaultdict(list)
        for case in run.outcomes:
            key = devices[case.host, case.device], case.test, case.case
            ended[key].append(ending := _after(newest.get(key, ()), key[0], case, run.moment))
            if not case.device and ending.case.is_of_lost_host:
                lost[key[0].card.host].add(key)
            elif case.lacked_a_device:
                deviceless[key[0].card.host].add(key)
        newest |= ended
    return [ending for endings in newest.values() for ending in endings]


def _after(before: Sequence[LastOutcome], device: CardDevice, case: CaseOutcome, moment: datetime) -> LastOutcome:
    last = next((each for each in before if each.case.outcome in ("failed", UNPROVEN)), None)
    if last and case.outcome == "skipped":
        case = case._replace(outcome=UNPROVEN)
    elif last and (case.is_of_lost_host or case.outcome not in ("passed", "failed", "xfailed")):
        return last
    if len(before) != 1:
        return LastOutcome(device, case, moment)
    (last,) = before
    return LastOutcome(
        device, case, moment, last.earlier if case.outcome == last.case.outcome else (last.case.outcome, last.moment)
    )


def with_the_cpus(endings: Iterable[LastOutcome], standings: Iterable[Standing]) -> Iterator[LastOutcome]:
    """A CPU workload's case names no device, and its failure must not leave the CPU looking sound."""
    ordered = sorted(standings, key=lambda each: each.newest.moment)
    cpus = {each.device.card.host: each.device for each in ordered if each.device.card.kind == "cpu"}
    for ending in endings:
        case, cpu = ending.case, cpus.get(ending.device.card.host)
        if cpu and not (case.device or case.lacked_a_device or case.is_of_lost_host):
            cpu.card.moments.add(ending.moment)
            ending = ending._replace(device=cpu)
        yield ending


def grid_of(cards: Sequence[Card], endings: Iterable[LastOutcome], standings: Iterable[Standing]) -> Grid | None:
    slower = defaultdict(list)
    for standing in (each for each in standings if each.is_current and (each.is_slower or each.lag)):
        slower[standing.device].append(standing.newest.key)

    def outcome(ending: LastOutcome) -> str:
        case = ending.case
        is_slower = case.outcome == "passed" and any(_gave(case, key) for key in slower.get(ending.device, ()))
        return _SLOWER if is_slower else case.outcome

    by_test: dict[str, dict[Card, list[LastOutcome]]] = defaultdict(lambda: defaultdict(list))
    for ending in (each for each in endings if each.device.card in cards):
        marked = ending._replace(case=ending.case._replace(outcome=outcome(ending)))
        by_test[ending.case.test][ending.device.card].append(marked)
    if not by_test:
        return None
    shown = [card for card in cards if any(card in found for found in by_test.values())]
    rows = {test: [_cell(found.get(card, ())) for card in shown] for test, found in sorted(by_test.items())}
    verdicts = {test: worst(cell.verdict for cell in cells if cell and cell.verdict) for test, cells in rows.items()}
    tests = {test: rows[test] for verdict in (FAIL, WARN, PASS) for test in rows if verdicts[test] == verdict}
    sound = [test for test in tests if verdicts[test] == PASS]
    folded = {test: tests.pop(test) for test in sound} if len(sound) > _MOST_UNFOLDED else {}
    sums = [_counted([each for test in folded for each in by_test[test].get(card, ())]) for card in shown]
    return Grid(shown, tests, folded, sums)


def _gave(case: CaseOutcome, key: ScoreKey) -> bool:
    """A workload's case has its contract and tier in its id, and then each parameter that varies, as `name:value`."""
    if key.is_test:
        return f"/{key.title}".endswith(f"/{case.test}") and key.parameters == case.case
    _, found, varied = case.case.partition(f"{key.title}-{key.tier}")
    values = dict(part.partition("=")[::2] for part in parts_of(key))
    return bool(found) and all(values.get(name, value) == value for name, value in _VARIED.findall(varied))


def totals(endings: Iterable[LastOutcome]) -> Mapping[str, int]:
    """By outcome, the worst first."""
    counts = Counter(ending.case.outcome for ending in endings)
    known = (outcome for outcome in (*_VERDICTS, *counts) if counts[outcome])
    ordered = sorted(known, key=lambda outcome: (FAIL, WARN, PASS, "").index(verdict_of(outcome)))
    return {outcome: counts[outcome] for outcome in ordered}


def _counted(endings: Sequence[LastOutcome]) -> Cell | None:
    if not (counts := totals(endings)):
        return None
    text = ", ".join(f"{count:,} " * (len(endings) > 1) + outcome for outcome, count in counts.items())
    return Cell(verdict_of(next(iter(counts))), text)


def _cell(endings: Sequence[LastOutcome]) -> Cell | None:
    if not (cell := _counted(endings)):
        return None
    details = []
    for ending in sorted(endings, key=lambda each: each.case.outcome != "failed"):
        is_mended = ending.case.outcome == "passed" and ending.past.startswith("failed")
        if told := ending.case.reason or f"passes now, but {ending.past}" * is_mended:
            details.append(": ".join(filter(None, (ending.api, ending.case.case, told))))
    return cell._replace(details=details[:_MOST_REASONS])
