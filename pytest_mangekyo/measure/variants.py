"""The variants that `score.tune` tried, and how they are ranked by rounds in which they took turns."""

import itertools
import math
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..text import counted, table
from .versus import speed_ratio

MOST_POINTS = 4096
#: A variant is dropped if even its best round takes so many times the leader's usual one.
_SLOWER = 1.25
_MOST_FINALISTS = 6
_ROWS_OF_A_KIND = 8
#: In the order of the table.
OUTCOMES = ("winner", "tied", "slower", "dropped", "wrong", "left out")

Point = dict[str, Any]


@dataclass(frozen=True)
class Contender:
    point: Mapping[str, Any] = field(default_factory=dict)
    outcome: str = ""
    #: Over the winner's, with its 95% interval.
    speed: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str = ""


def point_text(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in point.items())


def points_of(space: Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]]) -> list[Point]:
    points: Iterable[Any] = space
    if isinstance(space, Mapping):
        axes = {name: _values(name, values) for name, values in space.items()}
        points = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
    found = _first(points) if isinstance(points, Iterable) else [points]
    if not all(isinstance(one, Mapping) and one and all(isinstance(name, str) for name in one) for one in found):
        raise TypeError("tune(): the space is a dict of names, each with its values, or a list of such points")
    if not 1 <= len(found) <= MOST_POINTS:
        raise ValueError(f"tune(): the space has {f'over {MOST_POINTS:,}' if found else 'no'} points")
    return [dict(point) for point in found]


def _first(items: Iterable[Any]) -> list[Any]:
    return list(itertools.islice(items, MOST_POINTS + 1))


def _values(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"tune(): {name} takes a list of values, such as [{values!r}]")
    return _first(values)


def survivors(rounds: Sequence[Sequence[float]]) -> list[int]:
    """Of variants with these seconds for the same work, those that may yet win, the fastest first."""
    usual = list(map(statistics.median, rounds))
    ranked = sorted(range(len(rounds)), key=usual.__getitem__)
    return [one for one in ranked if min(rounds[one]) <= _SLOWER * usual[ranked[0]]][:_MOST_FINALISTS]


def against(winner: Sequence[float], rounds: Sequence[float], point: Mapping[str, Any]) -> Contender:
    speed, low, high = speed_ratio(winner, rounds)
    if math.isinf(high):
        return Contender(point, "dropped" if min(rounds) > _SLOWER * statistics.median(winner) else "tied", speed)
    return Contender(point, "slower" if high < 1 else "tied", speed, low, high)


def variant_table(variants: Sequence[Contender], indent: str = "") -> Iterator[str]:
    rows: list[tuple[str, ...]] = []
    more = []
    for outcome in OUTCOMES:
        alike = sorted((one for one in variants if one.outcome == outcome), key=lambda one: -(one.speed or 0))
        rows += map(_row, alike[:_ROWS_OF_A_KIND])
        more += [f"{len(alike) - _ROWS_OF_A_KIND:,} more {outcome}"] * (len(alike) > _ROWS_OF_A_KIND)
    yield from table(("variant", "speed", "95% interval", "outcome"), rows, {"speed"}, indent)
    if more:
        yield f"{indent}... and {', '.join(more)}, of {counted(len(variants), 'variant')}"


def _row(variant: Contender) -> tuple[str, ...]:
    words = {"tied": "cannot be told from the winner", "dropped": "dropped early", "wrong": "WRONG"}
    interval = f"{variant.low:.3f} to {variant.high:.3f}" if variant.low and variant.high else ""
    return (
        point_text(variant.point),
        f"{variant.speed:.3f}x" if variant.speed else "",
        interval or "too few rounds" * (variant.outcome == "tied"),
        ": ".join(filter(None, (words.get(variant.outcome, variant.outcome), variant.reason))),
    )
