"""A card for each contract: a line for each of its cases, with every device's best score and the charts behind it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..history.twins import Straggler
from ..history.values import positive
from ..measure.rates import is_latency, rate_text
from ..measure.record import ScoreRecord
from ..text import counted, printable
from .charts import Bar, Bars, Chart
from .curves import CurveLayout, curve_charts
from .devices import DeviceLabel, told_apart
from .timelines import circumstances, exact, frame_times, over_time

#: In all the charts over time together, which keeps a page under 10 MB.
_MOST_POINTS = 60_000
_LEAST_POINTS_A_LINE = 20
#: With more cases than this, the charts would bury the scores.
_MOST_UNFOLDED = 6

#: The scores of one case, the oldest first.
Histories = Mapping[DeviceLabel, Sequence[ScoreRecord]]


@dataclass(frozen=True)
class CardLine:
    """One thing that was measured, on every device."""

    #: What sets it apart from the card's other cases.
    label: str
    newest: list[ScoreRecord]
    best: list[Bar]
    figures: list[Bars | Chart]
    is_folded: bool


@dataclass(frozen=True)
class Card:
    workload: str
    #: The contract, the parameters that all its cases share, and how to read them.
    subtitle: str
    is_formal: bool
    is_of_cpu: bool
    cases: list[CardLine]


def cards_of(
    measures: Sequence[Histories], slow: Mapping[ScoreRecord, Straggler], layout: CurveLayout
) -> Iterator[Card]:
    most_points = max(_LEAST_POINTS_A_LINE, _MOST_POINTS // max(1, sum(map(len, measures))))
    by_card: dict[tuple[object, ...], list[Histories]] = defaultdict(list)
    for histories in sorted(measures, key=lambda each: naturally(_sample(each))):
        row = _sample(histories)
        by_card[row.key.workload, row.key.title, row.key.tier, row.device_kind == "cpu", is_latency(row.unit)].append(
            histories
        )
    for cases in by_card.values():
        row = _sample(cases[0])
        shared, labels = _labels([_sample(each).key.case for each in cases])
        remarks = (
            row.key.title * (row.key.title != row.key.workload),
            "quick tier" * (row.key.tier == "quick"),
            shared,
            "lower is better" * is_latency(row.unit),
        )
        made = [
            _case(label, histories, slow, layout, most_points, is_crowded=len(measures) > _MOST_UNFOLDED)
            for label, histories in zip(labels, cases, strict=True)
        ]
        yield Card(
            row.key.workload, "; ".join(filter(None, remarks)), row.key.tier == "formal", row.device_kind == "cpu", made
        )


def _sample(histories: Histories) -> ScoreRecord:
    return next(iter(histories.values()))[-1]


def naturally(row: ScoreRecord) -> list[str]:
    """So that 65536 comes before 1048576."""
    key = row.key.workload, row.key.title, row.key.tier, row.key.case, row.unit
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in key]


def _labels(cases: Sequence[str]) -> tuple[str, list[str]]:
    """The parameters that all the cases share, and what is left of each. A lone case keeps its own."""
    each = [re.split(", ?", case) if case else [] for case in cases]
    if len(each) == 1:
        return "", [", ".join(each[0])]
    shared = [part for part in each[0] if all(part in other for other in each)]
    return ", ".join(shared), [", ".join(part for part in own if part not in shared) or "main score" for own in each]


def _case(
    label: str,
    histories: Histories,
    slow: Mapping[ScoreRecord, Straggler],
    layout: CurveLayout,
    most_points: int,
    *,
    is_crowded: bool,
) -> CardLine:
    histories = dict(zip(told_apart(histories), histories.values(), strict=True))
    newest = {device: rows[-1] for device, rows in histories.items()}
    figures: list[Bars | Chart] = [*filter(None, (over_time(histories, most_points), frame_times(newest)))]
    for device, row in newest.items():
        figures += [*curve_charts(row, device.label, layout), *_per_core(row, device)]
    # A sweep's result is its curves.
    is_folded = is_crowded and not any(row.curves for row in newest.values())
    return CardLine(label, list(newest.values()), list(_best(histories, slow)), figures, is_folded)


def _best(histories: Histories, slow: Mapping[ScoreRecord, Straggler]) -> Iterator[Bar]:
    def worth(row: ScoreRecord) -> float:
        return -row.score if is_latency(row.unit) else row.score

    best = {device: max(rows, key=worth) for device, rows in histories.items()}
    longest = max(row.score for row in best.values())
    for device, row in sorted(best.items(), key=lambda pair: -worth(pair[1])):
        rows = histories[device]
        newest = rows[-1]
        notes = [
            row.limit and " ".join(filter(None, (f"{row.limit.share:.0%} of the", row.limit.name, "limit"))),
            row.review and "needs review",
            newest.score_text != row.score_text and f"newest {newest.score_text}" + " (review)" * bool(newest.review),
            newest in slow and "slower than its twins",
        ]
        details = "\n".join([exact(row), f"the best of {counted(len(rows), 'run')}", circumstances(row), *row.review])
        info = printable(", ".join(f"{name} {value}" for name, value in row.info.items()))
        note = "; ".join(filter(None, (", ".join(str(note) for note in notes if note), info)))
        is_flagged = bool(row.review) or newest in slow
        yield Bar(device.label, device.colour, row.score / longest, row.score_text, note, details, is_flagged)


def _per_core(row: ScoreRecord, device: DeviceLabel) -> Iterator[Bars]:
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
