"""Which outputs a test has read, and how its comparisons of them came out."""

import weakref
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from .extent import is_checked_whole
from .statements import (
    SourceLine,
    Stack,
    is_asserted,
    is_asserted_equal,
    is_compared_in_vain,
    is_discarded,
    may_be_false,
    sources_of,
    stack,
    unheeded,
)


class Region(NamedTuple):
    """Where a view lies in its array, in bytes."""

    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def encloses(self, other: "Region") -> bool:
        (low, high), (other_low, other_high) = self._ends, other._ends
        return low <= other_low and other_high <= high

    @property
    def _ends(self) -> tuple[int, int]:
        reaches = [(length - 1) * stride for length, stride in zip(self.shape, self.strides, strict=True)]
        return self.offset + sum(min(one, 0) for one in reaches), self.offset + sum(max(one, 0) for one in reaches)


@dataclass(eq=False)
class Seen:
    """One output of one run, which the test has read."""

    name: str
    #: The same in every run of the job.
    buffer: Hashable
    #: The passes that it depends on, and those of the job that ran, a bit for each.
    made_by: int
    ran: int
    #: The same for every output of one run.
    run: object
    reads: set[Stack] = field(default_factory=set)
    #: Of the comparisons that held. None stands for a value that was computed from it.
    held: set[Region | None] = field(default_factory=set)
    #: The largest share of outliers that those allowed.
    outliers: float = 0.0

    @property
    def is_checked(self) -> bool:
        """Whether any of its values is. An assert of its shape checks none."""
        asserted = filter(is_asserted, self.reads)
        return bool(self.held) or any(
            is_checked_whole(one, self.name, must_show=False, or_a_part=True) for one in asserted
        )

    def checked_among(self, marked: np.ndarray, itemsize: int) -> int:
        """How many of the marked values the test is known to have checked. Each has `itemsize` bytes."""
        regions = [region for region in self.held if region]
        if any(is_checked_whole(calls, self.name, must_show=bool(regions)) for calls in self.reads):
            return int(marked.sum())
        checked = np.zeros(marked.size, bool)
        for offset, shape, strides in regions:
            steps = (np.arange(length) * stride for length, stride in zip(shape, strides, strict=True))
            checked[sum(np.ix_(*steps), offset) // itemsize] = True
        return int((checked & marked.ravel()).sum())


class _Failure(NamedTuple):
    seen: Seen
    region: Region | None
    reason: str
    objection: str


class Checks:
    """Of one device or one function, in one test. It keeps no array alive."""

    def __init__(self) -> None:
        #: In the order of their first reading.
        self.seen: dict[Seen, None] = {}
        self._arrays: dict[int, tuple[weakref.ref[np.ndarray], Seen]] = {}
        #: What each line last read, with the function that it had called to do so.
        self._by_place: dict[SourceLine, dict[Seen, Any]] = {}
        self._failures: list[_Failure] = []
        _live.add(self)

    def note_read(self, seen: Seen, value: object) -> None:
        calls = stack()
        seen.reads.add(calls)
        self.seen[seen] = None
        if isinstance(value, np.ndarray):
            key, arrays = id(_root(value)), self._arrays
            arrays[key] = (weakref.ref(_root(value), lambda _: arrays.pop(key, None)), seen)
        for callee, place in zip([None, *(place.code for place in calls)], calls, strict=False):
            earlier = self._by_place.get(place, {})
            self._by_place[place] = {one: by for one, by in earlier.items() if one.run is seen.run} | {seen: callee}

    def is_compared(self, passes: int) -> bool:
        """Whether comparisons have held for output that depends on each of the passes."""
        for seen in self.seen:
            passes &= ~seen.made_by if seen.held else -1
        return not passes

    def failure(self, passes: int) -> str | None:
        """A later job's wrong output does not count against a job whose own was right."""
        for seen, _, reason, _ in self._failures:
            if seen.made_by & passes and (seen.ran & passes or not self.is_compared(passes)):
                return reason
        return None

    def objection(self, passes: int) -> str | None:
        """What a comparison that stays false found in the output of a run of these passes."""
        return next((f"{one.seen.name}: {one.objection}" for one in self._failures if one.seen.ran == passes), None)

    def _viewed(self, value: object) -> Iterator[tuple[Seen, Region | None]]:
        if isinstance(value, np.ndarray) and (found := self._arrays.get(id(root := _root(value)))):
            offset = value.__array_interface__["data"][0] - byte_bounds(root)[0]
            yield found[1], Region(offset, value.shape, value.strides)

    def _computed_from(self, calls: Stack) -> Iterator[tuple[Seen, Region | None]]:
        for place, callee in sources_of(calls) if self._by_place else ():
            # What the running call has read for itself is no argument of it.
            yield from (
                (seen, None) for seen, by in self._by_place.get(place, {}).items() if by is not callee or not by
            )

    def _note_held(self, seen: Seen, region: Region | None, outliers: float) -> None:
        seen.held.add(region)
        seen.outliers = max(seen.outliers, outliers)
        self._failures = [one for one in self._failures if not _is_settled(one, seen, region)]

    def _note_failed(self, seen: Seen, region: Region | None, reason: str, objection: str) -> None:
        self._failures = [one for one in self._failures if not _is_settled(one, seen, region)]
        self._failures.append(_Failure(seen, region, f"{reason}: {objection}", objection))


_live: weakref.WeakSet[Checks] = weakref.WeakSet()


def note_near(values: tuple[object, object], objections: list[str], outliers: float) -> None:
    """`values` are the actual and the expected."""
    if not objections and _are_one_array(*values):
        return
    calls = stack()
    outputs = _outputs_among(values, calls)
    if outputs and objections and may_be_false(calls):
        return
    if objections and is_discarded(calls):
        unheeded.append(f"the `== near(...)` at {calls[0]} was false, but has no assert: {objections[0]}")
    for checks, seen, region in outputs:
        if objections:
            where = f" at {calls[0]}" if calls else ""
            reason = f"the last `== near(...)` of {seen.name}{where} was false, and no assert stopped the test"
            checks._note_failed(seen, region, reason, objections[0])
        else:
            checks._note_held(seen, region, outliers)


def note_digest(value: object) -> None:
    """Its text is compared out of sight, but an assert that it reaches holds in every test that passes."""
    calls = stack()
    if is_compared_in_vain(calls):
        unheeded.append(f"the `digest(...)` at {calls[0]} is compared, but with no assert")
    if (outputs := _outputs_among([value], calls)) and is_asserted_equal(calls):
        for checks, seen, region in outputs:
            checks._note_held(seen, region, 0)


def _outputs_among(values: Sequence[object], calls: Stack) -> list[tuple[Checks, Seen, Region | None]]:
    """The output that the first value is a view of, or else those that the statement's values come from."""
    every = list(_live)
    views = [[(checks, *output) for checks in every for output in checks._viewed(one)] for one in values]
    return views[0] or [(checks, *output) for checks in every for output in checks._computed_from(calls)] or views[-1]


def _are_one_array(a: object, b: object) -> bool:
    """An output that is near itself shows only that it holds no NaN."""
    return isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and a.__array_interface__ == b.__array_interface__


def _is_settled(failure: _Failure, seen: Seen, region: Region | None) -> bool:
    """Whether a comparison takes the place of one that failed. One of another part of the array does not."""
    if (failure.seen.buffer, failure.seen.ran) != (seen.buffer, seen.ran):
        return False
    return not (region and failure.region) or region.encloses(failure.region)


def _root(array: np.ndarray) -> np.ndarray:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array
