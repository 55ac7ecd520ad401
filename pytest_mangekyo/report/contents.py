"""What a report says, before it is a page or Markdown."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..device.ratios import Ratios, ratios_of
from ..history.runs import NOT_RUN
from ..history.saved import History
from ..history.twins import Straggler, stragglers
from ..history.values import moment_text
from ..measure.record import UNDATED, ScoreRecord
from ..text import counted
from .captures import Capture, captures_in
from .cards import Card, cards_of, naturally
from .curves import CurveLayout
from .devices import DeviceLabel, devices_of
from .gates import Gates, gates_of
from .pictures import Thumbnail, pictures_in

_FORMAL = "The best of each device, measured to a versioned contract. Only the scores of one case compare."
_PREVIEW = "Short, overridden or without a contract. They never rank with formal scores."
#: By whether they are formal, and of the CPU.
_PARTS = {
    (True, False): ("Formal scores", _FORMAL),
    (True, True): ("Formal CPU scores", _FORMAL),
    (False, False): ("Previews", _PREVIEW),
    (False, True): ("CPU previews", _PREVIEW),
}


class Notice(NamedTuple):
    kind: str
    what: str
    device: str
    why: str


@dataclass(frozen=True)
class Section:
    title: str
    remark: str
    #: By workload.
    cards: dict[str, list[Card]]


@dataclass(frozen=True)
class Report:
    summary: str
    findings: list[Notice]
    #: A part without scores is left out.
    parts: list[Section]
    ratios: Ratios | None
    gates: Gates | None
    pictures: list[Thumbnail]
    captures: list[Capture]
    problems: list[str]


def contents_of(
    history: History, artifacts: Path, captures: Path | None = None, layout: CurveLayout | None = None
) -> Report:
    rows = history.scores()
    devices = devices_of(rows)
    measures: dict[tuple[str, ...], dict[DeviceLabel, list[ScoreRecord]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        measures[row.key.workload, row.key.title, row.key.tier, row.key.case, row.unit][devices[row.place]].append(row)
    newest = [each[-1] for histories in measures.values() for each in histories.values()]
    current = set(newest)
    runs = (run for run in history.runs if len(run.scores) > 1 and not current.isdisjoint(run.scores))
    slow = {found.score: found for run in runs for found in stragglers(run.scores) if found.score in current}
    cards = list(cards_of(list(measures.values()), slow, layout or CurveLayout()))
    gates = gates_of(history.runs, devices)
    labels = {case.device: case.device for run in history.runs for case in run.outcomes if case.device}
    labels |= {
        row.key.device: row.key.device if row.key.host else devices[row.place].label for row in newest if row.key.device
    }
    problems = list(history.problems)
    return Report(
        summary=_summary(history, rows, len(devices)),
        findings=[*_troubles(gates), *_doubts(cards, slow, devices)],
        parts=_parts(cards),
        ratios=ratios_of(sorted(rows, key=lambda row: (row.key.tier != "formal", naturally(row)))),
        gates=gates,
        pictures=list(pictures_in(artifacts, labels, problems)),
        captures=list(captures_in(captures, problems)) if captures else [],
        problems=problems,
    )


def _parts(cards: Sequence[Card]) -> list[Section]:
    parts = {key: Section(title, remark, {}) for key, (title, remark) in _PARTS.items()}
    for card in cards:
        parts[card.is_formal, card.is_of_cpu].cards.setdefault(card.workload, []).append(card)
    return [part for part in parts.values() if part.cards]


def _summary(history: History, rows: Sequence[ScoreRecord], devices: int) -> str:
    files = counted(len({run.source for run in history.runs}), "file")
    days = [moment_text(run.moment, "%Y-%m-%d") for run in history.runs if run.moment != UNDATED]
    span = "".join(f", {' to '.join(dict.fromkeys((days[0], days[-1])))}" for _ in days[:1])
    return f"{counted(len(rows), 'score')} on {counted(devices, 'device')}, from {files}{span}"


def _troubles(gates: Gates | None) -> Iterator[Notice]:
    not_run: dict[tuple[str, str], int] = defaultdict(int)
    for device, case in gates.troubles if gates else ():
        if case.outcome == NOT_RUN:
            not_run[device, case.reason] += 1
        else:
            yield Notice("failed", case.test + f"[{case.case}]" * bool(case.case), device, case.reason)
    for (device, reason), count in not_run.items():
        yield Notice(NOT_RUN, counted(count, "case"), device, reason)


def _doubts(
    cards: Sequence[Card], slow: Mapping[ScoreRecord, Straggler], devices: Mapping[str, DeviceLabel]
) -> Iterator[Notice]:
    for row, found in slow.items():
        yield Notice("slow card", row.key.measure, devices[row.place].label, str(found))
    # One line for a reason that many of a workload's scores share.
    reviews: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for card in cards:
        workload = card.workload + " (preview)" * (not card.is_formal)
        for label, row in ((case.label, row) for case in card.cases for row in case.newest):
            for reason in row.review:
                reviews[workload, reason].append((label, devices[row.place].label))
    for (workload, reason), scores in reviews.items():
        what = f"{workload} {scores[0][0]}" if len(scores) == 1 else f"{workload}, {len(scores):,} scores"
        yield Notice("review", what.strip(), "; ".join(dict.fromkeys(device for _, device in scores)), reason)
