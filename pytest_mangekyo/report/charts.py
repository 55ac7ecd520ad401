"""Charts as plain data."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_MARGIN = 0.08
#: A steady score would otherwise be stretched until its noise looks like a cliff.
_LEAST_SPAN = 0.04
_MOST_TICKS = 5


class Point(NamedTuple):
    x: float
    y: float
    #: What a reader is told: the value, and where it belongs.
    value: str
    note: str


@dataclass(frozen=True)
class Line:
    label: str
    colour: int
    points: Sequence[Point]


class Mark(NamedTuple):
    """A vertical line, with letters above it."""

    x: float
    letters: str


class Band(NamedTuple):
    low: float
    high: float
    label: str


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    is_log: bool = False

    def share(self, value: float) -> float:
        """Where a value lies, from 0 to 1."""
        if self.is_log:
            return min(1, max(0, math.log(value / self.low) / math.log(self.high / self.low)))
        return min(1, max(0, (value - self.low) / (self.high - self.low)))


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    lines: Sequence[Line]
    marks: Sequence[Mark] = ()
    #: Places of short ticks at the foot.
    commits: Sequence[float] = ()
    bands: Sequence[Band] = ()
    notes: Sequence[str] = ()


def short_number(value: float) -> str:
    for suffix, factor in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(value) >= factor and abs(value) >= 1e4:
            return f"{value / factor:.5g}{suffix}"
    return f"{value:,.5g}"


def linear_axis(low: float, high: float, text: Callable[[float], str] = short_number) -> Axis:
    rough = (high - low) / (_MOST_TICKS + 1)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 2.5, 5, 10, 20) if power * factor >= rough)
    ticks = [step * number for number in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return Axis(low, high, [(tick, text(tick)) for tick in ticks])


def log_axis(low: float, high: float) -> Axis:
    low, high = low / 1.25, high * 1.25
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for factors in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = [tick for power in powers for factor in factors if low <= (tick := factor * 10.0**power) <= high]
        if len(ticks) <= _MOST_TICKS + 1:
            break
    return Axis(low, high, [(tick, short_number(tick)) for tick in thinned(ticks, _MOST_TICKS + 1)], is_log=True)


def value_axis(lines: Sequence[Line]) -> Axis:
    """Logarithmic once the values differ so much that a step in the lowest would not show."""
    values = [point.y for line in lines for point in line.points]
    low, high = min(values), max(values)
    if high > 5 * low:
        return log_axis(low, high)
    margin = max(_MARGIN * (high - low), (_LEAST_SPAN * high - (high - low)) / 2)
    return linear_axis(max(0, low - margin), high + margin)


def thinned(ticks: Sequence[float], most: int = _MOST_TICKS) -> Sequence[float]:
    return ticks[:: max(1, math.ceil(len(ticks) / most))]
