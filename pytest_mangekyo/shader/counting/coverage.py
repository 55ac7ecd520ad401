"""Which lines and branches of which source files have run, added up over any number of shaders."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..spirv import Op
from .flow import BasicBlock, Flow
from .lines import Position
from .tallies import Visits


class Arm(NamedTuple):
    """One way out of a branch. It is the same in every variant of a shader, and in every inlined copy."""

    line: int
    column: int
    #: Tells apart the branches of one position.
    branch: int
    way: int


@dataclass
class FileCoverage:
    #: How often each line that has code ran.
    lines: dict[int, int] = field(default_factory=dict)
    arms: dict[Arm, int] = field(default_factory=dict)
    #: The line that each arm leads to, or 0 if it leaves the function.
    leads_to: dict[Arm, int] = field(default_factory=dict)


@dataclass
class Coverage:
    files: dict[str, FileCoverage] = field(default_factory=dict)
    #: The shaders of which nothing can be said, each with why.
    unmeasured: dict[str, str] = field(default_factory=dict)

    def add(self, flow: Flow, positions: Mapping[int, Position], seen: Visits | None = None) -> None:
        """Without `seen`, it only learns what there is to cover."""
        blocks, ways = seen or ({}, {})
        lines = dict(_lines_by_block(flow, positions))
        hits: dict[tuple[str, int], int] = {}
        for block, own in lines.items():
            for place in own:
                hits[place] = max(hits.get(place, 0), blocks.get(block, 0))
        for (file, number), count in hits.items():
            self._add_line(file, number, count)
        for block, (file, line, column), number in _branches(flow, positions):
            for way, target in enumerate(block.targets):
                count = max(0, ways.get((block, target), 0))
                self._add_arm(file, Arm(line, column, number, way), count, _first_line(target, file, lines))

    def as_plain_data(self) -> dict[str, Any]:
        """For the way from an xdist worker."""
        return {
            "lines": [(file, *line) for file, own in self.files.items() for line in own.lines.items()],
            "arms": [
                (file, tuple(arm), count, own.leads_to[arm])
                for file, own in self.files.items()
                for arm, count in own.arms.items()
            ],
            "unmeasured": self.unmeasured,
        }

    def add_plain_data(self, data: Mapping[str, Any]) -> None:
        for line in data["lines"]:
            self._add_line(*line)
        for file, arm, count, leads_to in data["arms"]:
            self._add_arm(file, Arm(*arm), count, leads_to)
        self.unmeasured |= data["unmeasured"]

    def clear(self) -> None:
        self.files, self.unmeasured = {}, {}

    def _add_line(self, file: str, number: int, count: int) -> None:
        lines = self.files.setdefault(file, FileCoverage()).lines
        lines[number] = lines.get(number, 0) + count

    def _add_arm(self, file: str, arm: Arm, count: int, leads_to: int) -> None:
        own = self.files.setdefault(file, FileCoverage())
        own.arms[arm] = own.arms.get(arm, 0) + count
        # The least, so that the order of the tests makes no difference.
        own.leads_to[arm] = min(leads_to, own.leads_to.get(arm, leads_to))


def _lines_by_block(
    flow: Flow, positions: Mapping[int, Position]
) -> Iterator[tuple[BasicBlock, list[tuple[str, int]]]]:
    last = None
    for block in flow.of_any_entry:
        places = block.span[:-1] if _ends_on_another_line(flow, block) else block.span
        lines = list(dict.fromkeys(positions[at][:2] for at in places if at in positions))
        # Where ways meet, glslang repeats the line that it wrote last. That is the end of a way which may not have run.
        is_stale = block.is_merge and lines[:1] == [last]
        last = next((positions[at][:2] for at in reversed(block.span) if at in positions), last)
        yield block, lines[is_stale:]


def _ends_on_another_line(flow: Flow, block: BasicBlock) -> bool:
    """glslang gives a branch on a constant the line before it, and the top of a `do` loop the line of its `while`."""
    op, words = flow.code(block)[-1]
    if op not in (Op.BranchConditional, Op.Switch):
        return block.starts_loop
    condition = flow.module.definitions.get(words[0])
    return bool(condition and condition.op in (Op.ConstantTrue, Op.ConstantFalse, Op.Constant))


def _branches(flow: Flow, positions: Mapping[int, Position]) -> Iterator[tuple[BasicBlock, Position, int]]:
    """One without a line is the compiler's own."""
    earlier: Counter[Position] = Counter()
    function = None
    for block in flow.of_any_entry:
        here = positions.get(block.span[-1])
        lines = {positions[at][:2] for at in block.span if at in positions}
        for position in list(earlier):
            # With columns, a position that comes again after other lines is an inlined copy.
            if block.function != function or (position.column and lines - {position[:2]}):
                del earlier[position]
        function = block.function
        if here and len(block.targets) > 1:
            yield block, here, earlier[here]
            earlier[here] += 1


def _first_line(block: BasicBlock, file: str, lines: Mapping[BasicBlock, list[tuple[str, int]]]) -> int:
    for _ in lines:
        if found := [number for own, number in lines[block] if own == file]:
            return found[0]
        if not block.targets:
            break
        block = block.targets[-1]
    return 0
