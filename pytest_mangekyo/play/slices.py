"""Ranges of a dispatch's workgroups, for keeping submissions short."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

Triple = tuple[int, int, int]


class Slice(NamedTuple):
    """Groups `start` up to `stop` of one dispatch, counted with x fastest."""

    dispatch: int
    start: int
    stop: int


def boxes(start: int, stop: int, groups: Triple) -> Iterator[tuple[Triple, Triple]]:
    """Covers a range with at most five boxes, each as its first group and its extent."""
    row, plane = groups[0], groups[0] * groups[1]
    while start < stop:
        x, y, z = start % row, start % plane // row, start // plane
        left = stop - start
        if x or left < row:
            extent = (min(left, row - x), 1, 1)
        elif y or left < plane:
            extent = (row, min(left // row, groups[1] - y), 1)
        else:
            extent = (row, groups[1], left // plane)
        yield (x, y, z), extent
        start += extent[0] * extent[1] * extent[2]


def batched(timed: Sequence[tuple[Slice, float]], limit: float) -> list[list[Slice]]:
    """Joins consecutive slices into as few submissions as keep each within `limit` seconds."""
    batches: list[list[Slice]] = []
    total = 0.0
    for part, seconds in timed:
        if not batches or total + seconds > limit:
            batches.append([])
            total = 0.0
        total += seconds
        batch = batches[-1]
        if batch and batch[-1].dispatch == part.dispatch:
            batch[-1] = batch[-1]._replace(stop=part.stop)
        else:
            batch.append(part)
    return batches
