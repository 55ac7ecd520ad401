"""Finds the levels of the memory hierarchy in a read curve, by Mangekyo's rules. Sizes are KiB a thread."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

Curve = Sequence[tuple[float, float]]
MEMORY = "memory"
#: Without cache sizes, what all threads must cover together to be sure of memory.
_SURELY_MEMORY_KIB = 256 << 10
#: The highest rate over the lowest: on a plateau, in memory, and on a plateau of only two points.
_FLAT, _SETTLED, _PAIR = 1.15, 1.25, 1.05
_LEAST_POINTS = 3


@dataclass(frozen=True)
class Level:
    name: str
    #: The first and last data set that stand for it.
    first: float
    last: float
    #: For a cache that was read off the curve: the data sets that its capacity lies between.
    capacity: tuple[float, float] | None = None
    #: For memory: whether the curve has gone flat.
    settled: bool = False

    def holds(self, size: float) -> bool:
        return self.first <= size <= self.last

    def median(self, curve: Curve) -> float | None:
        within = [value for size, value in curve if self.holds(size)]
        return statistics.median(within) if within else None


def memory_from(capacities: Mapping[int, float], threads: int) -> float:
    """The smallest data set that is of memory's size. A thread's share of the last cache may not be its largest."""
    return 4 * max(capacities.values()) if capacities else _SURELY_MEMORY_KIB / threads


def find(read: Curve, capacities: Mapping[int, float], threads: int = 1, is_arm: bool = False) -> list[Level]:
    """`capacities` is a thread's share of each cache by its level, or empty to go by the curve alone.

    A level that no data set stands for is left out.
    """
    read = sorted((size, rate) for size, rate in read if rate > 0)
    start = memory_from(capacities, threads)
    if not capacities:
        caches, tail = _plateaus(read)
        named = [_cache(f"L{number}", run, read) for number, run in enumerate(caches, 1)]
        return [*named, _memory(tail, tail[-1][0] >= start)] if tail else named
    levels = _listed(read, capacities)
    band: Curve = [point for point in read if point[0] >= start]
    if band and not _memory(band).settled:
        caches, tail = _plateaus([point for point in read if point[0] > max(capacities.values())])
        if caches and tail:
            for number, run in enumerate(caches):
                name = "SoC" if is_arm and not number else f"L{max(capacities) + 1 + number}"
                levels.append(_cache(name, run, read))
            band = tail
    return [*levels, _memory(band)] if band else levels


def _listed(read: Curve, capacities: Mapping[int, float]) -> list[Level]:
    levels, smaller = [], 0.0
    for number, own in sorted(capacities.items()):
        for low, high in ((2 * smaller or own / 4, own / 2), (1.5 * smaller, 0.75 * own)):
            if sizes := [size for size, _ in read if low <= size <= high]:
                levels.append(Level(f"L{number}", sizes[0], sizes[-1]))
                break
        smaller = max(smaller, own)
    return levels


def _spread(points: Curve) -> float:
    return max(rate for _, rate in points) / min(rate for _, rate in points)


def _rate(points: Curve) -> float:
    return statistics.median(rate for _, rate in points)


def _memory(band: Curve, is_large: bool = True) -> Level:
    return Level(MEMORY, band[0][0], band[-1][0], settled=is_large and len(band) > 1 and _spread(band) <= _SETTLED)


def _cache(name: str, run: Curve, read: Curve) -> Level:
    last = run[-1][0]
    return Level(name, run[0][0], last, (last, next((size for size, _ in read if size > last), last)))


def _plateaus(read: Curve) -> tuple[list[Curve], Curve]:
    """The caches' stretches of the smoothed curve, and its flat end, which is empty if there is none."""
    curve = [(size, _rate(read[at - 1 : at + 2]) if 0 < at < len(read) - 1 else y) for at, (size, y) in enumerate(read)]
    end = len(curve)
    while end and _spread(curve[end - 1 :]) <= _SETTLED:
        end -= 1
    before, tail = (curve[:end], curve[end:]) if len(curve) - end >= _LEAST_POINTS else (curve, [])
    runs: list[Curve] = []
    first = 0
    while first < len(before):
        end = first + 1
        while end < len(before) and _spread(before[first : end + 1]) <= _FLAT:
            end += 1
        if end - first < _LEAST_POINTS:
            first += 1
            continue
        if runs and _rate(runs[-1]) < _FLAT * _rate(before[first:end]):
            runs[-1] = [*runs[-1], *before[first:end]]
        else:
            runs.append(before[first:end])
        first = end
    if tail and len(before) > 2 and _spread(pair := before[-2:]) <= _PAIR:
        stands_clear = before[-3][1] >= _FLAT * _rate(pair) and _rate(pair) >= _FLAT * tail[0][1]
        if stands_clear and not (runs and runs[-1][-1][0] >= pair[0][0]):
            runs.append(pair)
    return [run for run in runs if not tail or _rate(run) >= _FLAT * _rate(tail)], tail
