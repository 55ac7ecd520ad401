"""A table for each workload: the newest score of each size on each device, on one scale, with the charts behind it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..history.values import moment_text, positive
from ..measure.rates import is_latency
from ..measure.record import ScoreRecord
from ..measure.titles import family_title, main_score_title, parts_of, shared_parts, words_of
from ..text import printable
from ..units import noise_text
from .cards import Card
from .charts import Chart, Line, Point, linear_axis
from .curves import CurveLayout, curve_charts
from .palette import LIGHT
from .standings import Standing, speed
from .timelines import Plotted, exact, frame_times, over_time

#: In all the charts over time together, which keeps a page under 10 MB.
_MOST_POINTS = 60_000
_LEAST_POINTS_A_LINE = 20
#: With more lines than this, the charts would bury the scores.
_MOST_UNFOLDED = 6
HEADS = ("parameters", "device", "score", "noise", "of limit", "against before", "API ratio", "notes")


class ScoreLine(NamedTuple):
    #: One for each of the HEADS.
    cells: tuple[str, ...]
    colour: int
    #: Of the highest score with its unit in the table; 0 if it is the only one.
    share: float
    #: The heads of the cells that need attention.
    flagged: Sequence[str]


@dataclass(frozen=True)
class ScoreTable:
    title: str
    #: The parameters that all its lines share, and how to read them.
    subtitle: str
    is_formal: bool
    lines: list[ScoreLine]
    #: A sweep's curves, and the history of what got slower.
    charts: list[Chart]
    folded: list[Chart]

    @property
    def heads(self) -> list[str]:
        """Of the columns that are not empty."""
        return [head for at, head in enumerate(HEADS) if any(line.cells[at] for line in self.lines)]


def comparisons_of(standings: Sequence[Standing], layout: CurveLayout) -> Iterator[ScoreTable]:
    most_points = max(_LEAST_POINTS_A_LINE, _MOST_POINTS // max(1, len(standings)))
    families: dict[tuple[str, str], dict[tuple[str, str], list[Standing]]] = defaultdict(lambda: defaultdict(list))
    for standing in sorted(standings, key=lambda each: (naturally(each.newest), each.device.order)):
        key = standing.newest.key
        families[key.title, key.tier][key.case, standing.newest.unit].append(standing)
    is_crowded = len(standings) > _MOST_UNFOLDED
    for family in families.values():
        yield _comparison(list(family.values()), layout, most_points, is_crowded)


def naturally(score: ScoreRecord) -> list[str]:
    """So that 65536 comes before 1048576."""
    key = score.key.workload, score.key.title, score.key.tier, score.key.case, score.unit
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in key]


def _comparison(cases: Sequence[Sequence[Standing]], layout: CurveLayout, points: int, is_crowded: bool) -> ScoreTable:
    scores = [each.newest for case in cases for each in case]
    key, shared = scores[0].key, shared_parts(score.key for score in scores)
    longest = {score.unit: score.score for score in sorted(scores, key=lambda each: each.score)}
    units = Counter(score.unit for score in scores)
    lines: list[ScoreLine] = []
    charts: list[Chart] = []
    folded: list[Chart] = []
    for case in cases:
        words = words_of([part for part in parts_of(case[0].newest.key) if part not in shared])
        label = ", ".join(words) or main_score_title(key) * (len(cases) > 1)
        sources = dict(zip(_sources(case), case, strict=True))
        firsts: dict[Card, Standing] = {}
        for source, each in sources.items():
            first, score = firsts.setdefault(each.device.card, each), each.newest
            cells = (label, source.label, *_figures(each), _ratio(each, first), _notes(each))
            share = score.score / longest[score.unit] * (units[score.unit] > 1)
            flagged = ["against before"] * each.is_slower + ["notes"] * bool(score.review or each.lag)
            lines.append(ScoreLine(cells, source.colour, share, flagged))
            charts += _named(label, [*curve_charts(score, source.label, layout), *_per_core(score, source)])
        # Beside faster and slower cards, a step of a fifth would hardly show.
        slower = {source: each.history for source, each in sources.items() if each.is_slower}
        charts += _named(label, [over_time(slower, points)])
        history = over_time({source: each.history for source, each in sources.items()}, points)
        frames = frame_times({source: each.newest for source, each in sources.items()})
        (folded if is_crowded else charts).extend(_named(label, [history if len(slower) < len(case) else None, frames]))
    remarks = (
        key.title * (not key.is_test),
        "quick tier" * (key.tier == "quick"),
        ", ".join(words_of(shared, is_brief=True)),
        *(f"in {unit}, lower is better" for unit in longest if is_latency(unit)),
    )
    return ScoreTable(family_title(key), "; ".join(filter(None, remarks)), key.tier == "formal", lines, charts, folded)


def _named(label: str, charts: Iterable[Chart | None]) -> list[Chart]:
    return [replace(chart, title=chart.title + f" ({label})" * bool(label)) for chart in charts if chart]


def _sources(case: Iterable[Standing]) -> Iterator[Plotted]:
    """A device gives up its card's colour if another in the chart has it, while any is free."""
    free = list(range(len(LIGHT)))
    for standing in case:
        own = standing.device.card.colour
        colour = own if own in free or not free else free[0]
        free = [each for each in free if each != colour]
        yield Plotted(standing.device.title, colour)


def _figures(standing: Standing) -> tuple[str, ...]:
    score = standing.newest
    noise = None if score.counts else score.times.noise if score.noise is None else score.noise
    limit = f"{score.limit.share:.0%} {score.limit.name}".strip() if score.limit else ""
    return score.score_text, "" if noise is None else noise_text(noise), limit, str(standing.trend or "")


def _ratio(standing: Standing, first: Standing) -> str:
    """Against its card's first API."""
    if standing is first or standing.newest.counts:
        return ""
    ratio = speed(standing.newest) / speed(first.newest)
    return f"{ratio:{'.2f' if ratio >= 0.1 else '.2g'}}x {first.device.api}"


def _notes(standing: Standing) -> str:
    score = standing.newest
    is_old = moment_text(score.moment, "%Y-%m-%d") != moment_text(standing.device.card.last_run, "%Y-%m-%d")
    notes = (
        *(f"review: {reason}" for reason in score.review),
        f"{standing.lag[1].amount} than its twins" if standing.lag else "",
        printable(", ".join(f"{name} {value}" for name, value in score.info.items())),
        f"measured {moment_text(score.moment, '%Y-%m-%d')}" * is_old,
    )
    return "; ".join(filter(None, notes))


def _per_core(score: ScoreRecord, source: Plotted) -> Iterator[Chart]:
    for key, noun in (("perCore", "CPU"), ("workerScores", "thread")):
        cells = (cell.rpartition(":") for cell in str(score.facts.get(key, "")).split(","))
        found = [(printable(name.strip()) or str(at), positive(value)) for at, (name, _, value) in enumerate(cells)]
        points = [
            Point(at, value, exact(value, score.unit), f"{noun} {name}")
            for at, (name, value) in enumerate(found)
            if value
        ]
        if points:
            x_axis = linear_axis(-0.5, len(found) - 0.5)
            ticks = [(x, found[int(x)][0]) for x, _ in x_axis.ticks if x == int(x)]
            y_axis = linear_axis(0, 1.1 * max(point.y for point in points))
            title = f"Score of each {noun}, {score.unit}"
            yield Chart(title, replace(x_axis, ticks=ticks), y_axis, [Line(source.label, source.colour, points)])
