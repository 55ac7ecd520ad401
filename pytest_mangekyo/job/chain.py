"""The passes of a job, in order. Joining two chains costs only as much as the shorter is long."""

from functools import cached_property
from typing import NamedTuple

from ..errors import ShaderError, explains_itself
from .passes import Pass

__tracebackhide__ = explains_itself

_Tree = Pass | tuple["_Tree", ...]


class _ArrayUse(NamedTuple):
    first: Pass
    writer: Pass | None


class PassChain:
    def __init__(self, tree: _Tree, arrays: dict[int, _ArrayUse] | None = None, queue: str | None = None) -> None:
        self._tree = tree
        #: By the id of each array that a pass was given. A longer chain takes it over, and leaves None.
        self._arrays = arrays
        self._queue = queue or next((step.queue for each in self.passes for step in each.steps), "")

    @cached_property
    def passes(self) -> tuple[Pass, ...]:
        found, waiting = [], [self._tree]
        while waiting:
            if isinstance(part := waiting.pop(), Pass):
                found.append(part)
            else:
                waiting += reversed(part)
        return tuple(found)

    def then(self, other: "PassChain") -> "PassChain":
        if self._queue != other._queue:
            raise ValueError(f"one job runs on one queue, not on {' and '.join(sorted((self._queue, other._queue)))}")
        arrays = _joined(self._take_arrays(), other._take_arrays())
        return PassChain((self._tree, other._tree), arrays, self._queue)

    def _take_arrays(self) -> dict[int, _ArrayUse]:
        arrays, self._arrays = self._arrays, None
        if arrays is None:
            arrays = {}
            for each in self.passes:
                for buffer, array in each.arguments.arrays.items():
                    first, writer = arrays.get(id(array), (each, None))
                    arrays[id(array)] = _ArrayUse(first, each if buffer in each.written else writer)
        return arrays


def _joined(earlier: dict[int, _ArrayUse], later: dict[int, _ArrayUse]) -> dict[int, _ArrayUse]:
    """Made in the larger of the two."""
    smaller, larger = sorted((earlier, later), key=len)
    for key, use in smaller.items():
        if key in larger:
            (first, writer), (reader, next_writer) = earlier[key], later[key]
            if writer and writer is not reader:
                raise ShaderError(
                    f"{writer.name} and {reader.name} were given the same array, and each got its own copy. "
                    "To pass data from one to the other, give both one gpu.buffer(array)."
                )
            use = _ArrayUse(first, next_writer or writer)
        larger[key] = use
    return larger
