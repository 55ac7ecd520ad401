"""A sweep's curves on log-log axes, with the cache levels that it found."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..history.values import positive
from ..measure.record import ScoreRecord
from ..units import size_text
from .charts import Axis, Band, Chart, Line, Point, log_axis, thinned

KIB = 1 << 10
_LEVEL = re.compile(r"(?:(.+)_)?([^_]+)_fromKiB")


class CurvePlace(NamedTuple):
    #: Curves of one family and unit share a chart, whose title says this of them.
    family: str
    title: str
    label: str
    #: In one step of its x, if that is a size.
    x_bytes: int | None
    unit: str


class CurveLayout:
    """Where `details` give levels, x is in KiB."""

    def place(self, score: ScoreRecord, name: str) -> CurvePlace:
        return CurvePlace("", "", name, KIB if any(map(_LEVEL.fullmatch, score.facts)) else None, score.unit)

    def levels(self, score: ScoreRecord, family: str, last: float) -> Iterator[Band]:
        """`last` is the chart's largest x."""
        facts = score.facts
        for level in filter(None, map(_LEVEL.fullmatch, facts)):
            if (level[1] or "") == family:
                low, high = (positive(facts.get(level[0].replace("_fromKiB", end))) for end in ("_fromKiB", "_toKiB"))
                yield Band(KIB * (low or 0), KIB * (high or 0), level[2])


def _size_axis(low: float, high: float) -> Axis:
    powers = [2.0**power for power in range(math.ceil(math.log2(low)), math.floor(math.log2(high)) + 1)]
    ticks = [(tick, size_text(int(tick))) for tick in thinned(powers, 4) or [low]]
    return Axis(low / 1.2, high * 1.2, ticks, is_log=True)


def _title(mode: str, unit: str, is_size: bool) -> str:
    what = {"GB/s": "Bandwidth", "ns": "Latency"}.get(unit if unit == "GB/s" else unit.partition("/")[0], "Curves")
    return ", ".join(filter(None, (f"{what}{' by size' * is_size}", mode, unit if is_size else "")))


def curve_charts(row: ScoreRecord, device: str, layout: CurveLayout) -> Iterator[Chart]:
    families: dict[tuple[str, str, str, bool], list[Line]] = defaultdict(list)
    for name, curve in row.curves.items():
        family, title, label, factor, unit = layout.place(row, name)
        points = [
            Point(x * (factor or 1), y, f"{y:,.7g} {unit if factor else ''}".strip(), f"at {_x_text(x, factor)}")
            for x, y in curve
        ]
        if points:
            lines = families[family, title, unit, bool(factor)]
            lines.append(Line(label, len(lines), points))
    for (family, title, unit, is_size), lines in families.items():
        xs, ys = zip(*((point.x, point.y) for line in lines for point in line.points), strict=True)
        x_axis, y_axis = (_size_axis if is_size else log_axis)(min(xs), max(xs)), log_axis(min(ys), max(ys))
        bands = [band for band in layout.levels(row, family, max(xs)) if 0 < band.low <= band.high]
        yield Chart(f"{_title(title, unit, is_size)}: {device}", x_axis, y_axis, lines, bands=bands)


def _x_text(x: float, factor: int | None) -> str:
    return size_text(round(x * factor)) if factor else f"{x:,.9g}"
