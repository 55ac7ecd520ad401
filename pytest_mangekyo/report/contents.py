"""What a report says, before it is a page or Markdown."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..history.rows import NOT_RUN, Row
from ..history.saved import History
from ..history.twins import Straggler, stragglers
from ..history.values import UNDATED, moment_text, positive
from ..measure.rates import is_latency, rate_text
from ..text import counted, printable
from .captures import Capture, captures_in
from .charts import Bar, Bars, Chart
from .curves import curve_charts
from .devices import Device, devices_of, merged, told_apart
from .gates import Gates, gates_of
from .pictures import Picture, pictures_in
from .timelines import circumstances, exact, frame_times, over_time

#: In all the charts over time together, which keeps a page under 10 MB.
_MOST_POINTS = 60_000
_LEAST_POINTS_A_LINE = 20


class Finding(NamedTuple):
    kind: str
    what: str
    device: str
    why: str


@dataclass(frozen=True)
class Card:
    """One thing that was measured, on every device."""

    workload: str
    case: str
    #: Blank for a test that has none.
    contract: str
    best: Bars
    figures: list[Bars | Chart]


@dataclass(frozen=True)
class Part:
    title: str
    remark: str
    #: By workload.
    cards: dict[str, list[Card]]


@dataclass(frozen=True)
class Contents:
    summary: str
    findings: list[Finding]
    #: Formal scores, then previews. A part without scores is left out.
    parts: list[Part]
    gates: Gates | None
    pictures: list[Picture]
    captures: list[Capture]
    problems: list[str]


def rows_of(history: History) -> list[Row]:
    return sorted(merged([row for run in history.runs for row in run.rows]), key=lambda row: row.moment)


def contents_of(history: History, artifacts: Path, captures: Path | None = None) -> Contents:
    rows = rows_of(history)
    devices = devices_of(rows)
    measures: dict[tuple[str, ...], dict[Device, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        measures[row.workload, row.title, row.tier, row.case, row.unit][devices[row.place]].append(row)
    newest = [each[-1] for histories in measures.values() for each in histories.values()]
    current = set(newest)
    runs = (run for run in history.runs if len(run.rows) > 1 and not current.isdisjoint(run.rows))
    slow = {found.row: found for run in runs for found in stragglers(run.rows) if found.row in current}
    most_points = max(_LEAST_POINTS_A_LINE, _MOST_POINTS // max(1, len(newest)))
    formal = Part("Formal scores", "Measured to a versioned contract. Only scores under one heading compare.", {})
    previews = Part("Previews", "Short, overridden or without a contract. They never rank with formal scores.", {})
    for key in sorted(measures, key=_naturally):
        row = next(iter(measures[key].values()))[-1]
        part = formal if row.tier == "formal" else previews
        part.cards.setdefault(row.workload, []).append(_card(row, measures[key], slow, most_points))
    gates = gates_of(history.runs, devices)
    labels = {case.device: case.device for run in history.runs for case in run.outcomes if case.device}
    labels |= {row.device: row.device if row.in_fleet else devices[row.place].label for row in newest if row.device}
    problems = list(history.problems)
    return Contents(
        summary=_summary(history, rows, len(devices)),
        findings=[*_troubles(gates), *_doubts(newest, slow, devices)],
        parts=[part for part in (formal, previews) if part.cards],
        gates=gates,
        pictures=list(pictures_in(artifacts, labels, problems)),
        captures=list(captures_in(captures, problems)) if captures else [],
        problems=problems,
    )


def _naturally(key: Sequence[str]) -> list[str]:
    """So that 65536 comes before 1048576."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in key]


def _summary(history: History, rows: Sequence[Row], devices: int) -> str:
    files = counted(len({run.source for run in history.runs}), "file")
    days = [moment_text(run.moment, "%Y-%m-%d") for run in history.runs if run.moment != UNDATED]
    span = "".join(f", {' to '.join(dict.fromkeys((days[0], days[-1])))}" for _ in days[:1])
    return f"{counted(len(rows), 'score')} on {counted(devices, 'device')}, from {files}{span}"


def _card(sample: Row, histories: Mapping[Device, list[Row]], slow: Mapping[Row, Straggler], most_points: int) -> Card:
    histories = dict(zip(told_apart(histories), histories.values(), strict=True))
    newest = {device: rows[-1] for device, rows in histories.items()}
    figures = [over_time(histories, most_points), frame_times(newest)]
    details: list[Bars | Chart] = [figure for figure in figures if figure]
    for device, row in newest.items():
        details += [*curve_charts(row, device.label), *_per_core(row, device)]
    contract = sample.title * (sample.title != sample.workload) + ", quick tier" * (sample.tier == "quick")
    return Card(sample.workload, sample.case, contract.lstrip(", "), _best(histories, sample.unit, slow), details)


def _best(histories: Mapping[Device, list[Row]], unit: str, slow: Mapping[Row, Straggler]) -> Bars:
    def worth(row: Row) -> float:
        return -row.score if is_latency(unit) else row.score

    best = {device: max(rows, key=worth) for device, rows in histories.items()}
    longest = max(row.score for row in best.values())
    bars = []
    for device, row in sorted(best.items(), key=lambda pair: -worth(pair[1])):
        rows = histories[device]
        newest = rows[-1]
        notes = [
            row.limit and " ".join(filter(None, (f"{row.limit.share:.0%} of the", row.limit.of, "limit"))),
            row.review and "needs review",
            newest.score_text != row.score_text and f"newest {newest.score_text}" + " (review)" * bool(newest.review),
            newest in slow and "slower than its twins",
        ]
        details = "\n".join([exact(row), f"the best of {counted(len(rows), 'run')}", circumstances(row), *row.review])
        note, is_flagged = ", ".join(str(note) for note in notes if note), bool(row.review) or newest in slow
        bars.append(Bar(device.label, device.colour, row.score / longest, row.score_text, note, details, is_flagged))
    return Bars("Best score" + ", lower is better" * is_latency(unit), bars)


def _per_core(row: Row, device: Device) -> Iterator[Bars]:
    for key, title, noun in (("perCore", "Each processor", "CPU"), ("workerScores", "Each thread", "thread")):
        cells = (cell.rpartition(":") for cell in str(row.facts.get(key, "")).split(","))
        scores = {
            printable(f"{noun} {name.strip() or number}"): score
            for number, (name, _, value) in enumerate(cells)
            if (score := positive(value))
        }
        if scores:
            longest = max(scores.values())
            bars = [
                Bar(
                    name, device.colour, score / longest, rate_text("", score, row.unit), "", f"{score:,.9g} {row.unit}"
                )
                for name, score in scores.items()
            ]
            yield Bars(f"{title}: {device.label}", bars)


def _troubles(gates: Gates | None) -> Iterator[Finding]:
    not_run: dict[tuple[str, str], int] = defaultdict(int)
    for device, case in gates.troubles if gates else ():
        if case.outcome == NOT_RUN:
            not_run[device, case.reason] += 1
        else:
            yield Finding("failed", case.test + f"[{case.case}]" * bool(case.case), device, case.reason)
    for (device, reason), count in not_run.items():
        yield Finding(NOT_RUN, counted(count, "case"), device, reason)


def _doubts(newest: Sequence[Row], slow: Mapping[Row, Straggler], devices: Mapping[str, Device]) -> Iterator[Finding]:
    for row, found in slow.items():
        yield Finding("slow card", row.measure, devices[row.place].label, str(found))
    # One line for a reason that many of a workload's scores share.
    reviews: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in newest:
        for reason in row.review:
            reviews[row.workload + " (preview)" * (row.tier != "formal"), reason].append(row)
    for (workload, reason), rows in reviews.items():
        what = f"{workload} {rows[0].case}" if len(rows) == 1 else f"{workload}, {len(rows):,} scores"
        labels = dict.fromkeys(devices[row.place].label for row in rows)
        yield Finding("review", what.strip(), "; ".join(labels), reason)
