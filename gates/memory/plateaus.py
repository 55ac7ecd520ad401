"""Reads levels off curves. The rules for bandwidth are Mangekyo's, so that its figures and ours mean the same."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

Curve = Sequence[tuple[float, float]]
_MEMORY_SPREAD, _CACHE_SPREAD, _ABOVE_MEMORY = 1.2, 1.3, 1.2
#: Latency climbs a little within a level, as address translation begins to miss.
_LATENCY_SPREAD, _NEXT_LEVEL = 1.3, 1.4
_LEAST_POINTS = 3


@dataclass(frozen=True)
class Plateau:
    #: The median of its points.
    value: float
    first: float
    last: float


def _plateau(points: Curve) -> Plateau:
    return Plateau(statistics.median(y for _, y in points), points[0][0], points[-1][0])


def _smoothed(curve: Curve) -> list[float]:
    values = [y for _, y in curve]
    inner = range(1, len(values) - 1)
    return [statistics.median(values[n - 1 : n + 2]) if n in inner else value for n, value in enumerate(values)]


def _flat_runs(curve: Curve, spread: float) -> Iterator[Curve]:
    """Cuts from the left wherever the smoothed values would span more than `spread`, and drops the short runs."""
    smooth, start = _smoothed(curve), 0
    for end in range(1, len(curve) + 1):
        wider = smooth[start : end + 1]
        if end == len(curve) or max(wider) > spread * min(wider):
            if end - start >= _LEAST_POINTS:
                yield curve[start:end]
            start = end


def tail(curve: Curve) -> Plateau:
    """Of the three largest data sets, flat or not."""
    return _plateau(curve[-_LEAST_POINTS:])


def reaches_memory(curve: Curve, least_size: float) -> bool:
    """Whether the three largest data sets agree, and are too large to be taken for a cache."""
    sizes, values = zip(*curve[-_LEAST_POINTS:], strict=True)
    return len(sizes) == _LEAST_POINTS and sizes[0] >= least_size and max(values) <= _MEMORY_SPREAD * min(values)


def cache(curve: Curve) -> tuple[Plateau, float] | None:
    """The longest flat stretch well above memory, and the knee: the size at which the last such stretch ends."""
    floor = _ABOVE_MEMORY * tail(curve).value
    runs = [run for run in _flat_runs(curve, _CACHE_SPREAD) if _plateau(run).value >= floor]
    return (_plateau(max(runs, key=len)), runs[-1][-1][0]) if runs else None


def peak(curve: Curve) -> tuple[Plateau, float | None]:
    """The stretch round the fastest point, and the size at which it has dropped, if it does."""
    smooth = _smoothed(curve)
    start = end = smooth.index(max(smooth))
    floor = smooth[start] / _CACHE_SPREAD
    while start > 0 and smooth[start - 1] >= floor:
        start -= 1
    while end < len(curve) and smooth[end] >= floor:
        end += 1
    return _plateau(curve[start:end]), curve[end][0] if end < len(curve) else None


def latency_levels(curve: Curve, least_memory_size: float) -> dict[str, Plateau]:
    """L1, L2 and so on by their order, each clearly slower than the last; and `memory`, if the curve reaches it."""
    # The first point may be of a device that was still waking up, and smoothing leaves the ends alone.
    curve = [(curve[0][0], _plateau(curve[:_LEAST_POINTS]).value), *curve[1:]]
    levels: list[Plateau] = []
    for run in _flat_runs(curve, _LATENCY_SPREAD):
        if levels and _plateau(run).value < _NEXT_LEVEL * levels[-1].value:
            first = levels.pop().first
            run = [point for point in curve if first <= point[0] <= run[-1][0]]
        levels.append(_plateau(run))
    memory = {"memory": tail(curve)} if reaches_memory(curve, least_memory_size) else {}
    # A level that runs into the largest sets, or is nearly as slow as they are, is memory itself.
    caches = [
        level
        for level in levels
        if not memory or (level.last < tail(curve).first and _NEXT_LEVEL * level.value <= tail(curve).value)
    ]
    return {f"L{number}": level for number, level in enumerate(caches, 1)} | memory
