"""Splits a frame into ranges of workgroups, so that no submission trips a display's watchdog."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..job.plan import Dispatch, Piece, Step, Triple

_TURNS = 16


class Slice(NamedTuple):
    """Groups `start` up to `stop` of one step, counted with x fastest."""

    step: int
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


def in_turn(number: int, step: Step, backwards: bool) -> list[Slice]:
    """A dispatch's groups in a few parts. Their size is odd, so that they also part groups that work in pairs."""
    total = math.prod(step.groups)
    size = -(-total // _TURNS) | 1 if isinstance(step, Dispatch) and step.divisible else total
    return [Slice(number, start, min(total, start + size)) for start in range(0, total, size)][
        :: -1 if backwards else 1
    ]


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
        if batch and batch[-1].step == part.step:
            batch[-1] = batch[-1]._replace(stop=part.stop)
        else:
            batch.append(part)
    return batches


def pieces_of(steps: Sequence[Step], batch: Sequence[Slice], frames: int = 1) -> list[Piece]:
    """One submission that plays `batch` so many times. A lap starts wherever the kind of work changes."""
    once = [(part.step, *box) for part in batch for box in boxes(part.start, part.stop, steps[part.step].groups)]

    def after(previous: int) -> list[Piece]:
        before = [previous, *(step for step, _, _ in once)]
        return [Piece(*box, steps[box[0]].part != steps[last].part) for box, last in zip(once, before, strict=False)]

    return after(once[0][0]) + after(once[-1][0]) * (frames - 1)


def laps_of(steps: Sequence[Step], pieces: Sequence[Piece]) -> list[str]:
    """What each stretch between two timestamps does. A frame that is all compute is not told apart."""
    if all(step.part == "compute" for step in steps):
        return []
    return [steps[piece.step].part for piece in (pieces[0], *(piece for piece in pieces if piece.starts_lap))]
