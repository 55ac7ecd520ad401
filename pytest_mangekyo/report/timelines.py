"""A score over its history, and its frame time over one run."""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ..history.values import moment_text
from ..measure.record import ScoreRecord
from ..units import number_text
from .charts import Axis, Chart, Line, Mark, Point, linear_axis, thinned, value_axis

#: The changes that get a line, and a letter on it. Commits are too many for that.
LETTERS = {"driver": "D", "features": "F", "shader": "S"}
_MOST_MARKS, _MOST_COMMITS, _MOST_NOTES = 40, 150, 8
#: As a share of the width.
_ROOM_FOR_LETTERS = 0.08
#: By the most hours that an axis spans.
_DATE_PATTERNS = ((0.25, "%H:%M:%S"), (4 * 24, "%b %d %H:%M"), (300 * 24, "%b %d"), (math.inf, "%Y-%m-%d"))
_when = lru_cache(4096)(moment_text)


class Plotted(NamedTuple):
    """A device, as a chart shows it."""

    label: str
    colour: int


def exact(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 1e7 else f"{value:,.7g} {unit}"


def _circumstances(row: ScoreRecord) -> str:
    commit, features = row.commit and f"commit {row.commit}", row.features and f"features {row.features}"
    proof = row.proof and f"proof: {row.proof}"
    return "\n".join(filter(None, (_when(row.moment, "%Y-%m-%d %H:%M:%S"), commit, features, row.driver_text, proof)))


def _changes(before: ScoreRecord, after: ScoreRecord) -> Iterator[tuple[str, str]]:
    marked = ((score.driver_text, score.features, score.shader_hash) for score in (before, after))
    for name, one, other in zip(LETTERS, *marked, strict=True):
        if one != other and (name == "features" or (one and other)):
            yield name, f"{name} {one or '(none)'} -> {other or '(none)'}"


def _extremes(rows: Sequence[ScoreRecord], most: int) -> Sequence[ScoreRecord]:
    """No more than about `most`, keeping the ends and every peak and dip that could be seen."""
    if len(rows) <= most:
        return rows
    length = 2 * len(rows) // most + 1
    kept = {0, len(rows) - 1}
    for start in range(0, len(rows), length):
        stretch = sorted(range(start, min(start + length, len(rows))), key=lambda at: rows[at].score)
        kept |= {stretch[0], stretch[-1]}
    return [rows[at] for at in sorted(kept)]


def _run_axis(moments: Sequence[datetime]) -> Axis:
    """Runs are evenly spaced, since they come in bursts."""
    last = len(moments) - 1
    hours = (moments[-1] - moments[0]).total_seconds() / 3600
    pattern = next(pattern for most, pattern in _DATE_PATTERNS if hours <= most)
    ticks = [(float(at), moment_text(moments[at], pattern)) for at in sorted({0, last // 2, last})]
    return Axis(-0.03 * last, 1.03 * last, ticks)


def _marks(changes: Sequence[tuple[int, str]], runs: int) -> list[Mark]:
    """Lines that stand close together share their letters."""
    letters: dict[int, set[str]] = {}
    first = None
    for at, letter in changes[-_MOST_MARKS:]:
        first = at if first is None or at - first > _ROOM_FOR_LETTERS * runs else first
        letters.setdefault(at, set())
        letters[first].add(letter)
    return [Mark(at, "".join(sorted(found))) for at, found in letters.items()]


def over_time(histories: Mapping[Plotted, Sequence[ScoreRecord]], most_points: int) -> Chart | None:
    if all(len(rows) < 2 for rows in histories.values()):
        return None
    moments = sorted({row.moment for rows in histories.values() for row in rows})
    if len(moments) < 2:
        return None
    place = {moment: at for at, moment in enumerate(moments)}
    lines, commits = [], set()
    changes: dict[tuple[datetime, str, str], list[str]] = {}
    for device, rows in histories.items():
        shown = _extremes(rows, most_points)
        notes = {row: _circumstances(row) for row in shown}
        for before, after in pairwise(rows):
            if before.commit != after.commit and before.commit and after.commit:
                commits.add(place[after.moment])
            for name, what in _changes(before, after):
                changes.setdefault((after.moment, name, what), []).append(device.label)
                if after in notes:
                    notes[after] += f"\nchanged: {what}"
        points = [Point(place[row.moment], row.score, exact(row.score, row.unit), notes[row]) for row in shown]
        lines.append(Line(device.label, device.colour, points))
    marks = _marks([(place[moment], LETTERS[name]) for moment, name, _ in sorted(changes)], len(moments))
    told = [
        f"{LETTERS[name]}  {moment_text(moment)}: {what}" + f", on {', '.join(labels)}" * (len(labels) < len(lines))
        for (moment, name, what), labels in sorted(changes.items())[-_MOST_NOTES:]
    ]
    if len(changes) > _MOST_NOTES:
        told.insert(0, f"The last {_MOST_NOTES} of {len(changes):,} changes:")
    newest = max((rows[-1] for rows in histories.values()), key=lambda row: row.moment)
    title = f"Score over time, {newest.unit}" + f" [{newest.features}]" * bool(newest.features)
    return Chart(
        title, _run_axis(moments), value_axis(lines), lines, marks, thinned(sorted(commits), _MOST_COMMITS), notes=told
    )


def frame_times(newest: Mapping[Plotted, ScoreRecord]) -> Chart | None:
    """A sweep's rounds are those of one size, and say as little as three rounds do."""
    traced = {device: row for device, row in newest.items() if len(row.times.trace) > 3 and not row.curves}
    if not traced:
        return None
    longest = max(row.times.mean * row.scale for row in traced.values())
    unit, factor = ("ms", 1e3) if longest >= 1e-3 else ("us", 1e6)
    lines = []
    for device, row in traced.items():
        step = (row.wall_seconds or 1) / len(row.times.trace)
        times = [(step * (at + 0.5), factor * row.scale * seconds) for at, seconds in enumerate(row.times.trace)]
        points = [Point(x, y, f"{y:,.6g} {unit}", f"{number_text(x)} s into the run") for x, y in times]
        lines.append(Line(device.label, device.colour, points))
    x_axis = linear_axis(0, max(row.wall_seconds or 1 for row in traced.values()), "{:.4g} s".format)
    part = next(iter(traced.values())).scored_part or ""
    return Chart(f"{part.capitalize() or 'Frame'} time over the newest run, {unit}", x_axis, value_axis(lines), lines)
