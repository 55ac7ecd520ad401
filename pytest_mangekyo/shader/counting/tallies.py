"""Which few counters tell how often every block and branch ran, and the sums that get there."""

from collections import defaultdict
from collections.abc import Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from ..spirv import Op
from .flow import BasicBlock, Flow

Way = tuple[BasicBlock, BasicBlock]


class Tally(NamedTuple):
    block: BasicBlock
    #: With one, it counts only the times that the block goes on to there.
    target: BasicBlock | None = None


class Visits(NamedTuple):
    blocks: dict[BasicBlock, int]
    ways: dict[Way, int]


def probes_for(flow: Flow) -> list[Tally]:
    """The entry comes first. A block is otherwise the sum of the ways into it, and one way out of it is the rest."""
    found = [Tally(flow.entry)]
    for block in flow.live:
        follows_a_call = block.label is None and flow.code(block.sources[0])[-1].op == Op.FunctionCall
        if block.starts_loop or follows_a_call:
            found.append(Tally(block))
        if len(block.targets) > 1:
            usual = _usual_target(flow, block)
            found += [Tally(block, target) for target in block.targets if target is not usual]
    return found


def _usual_target(flow: Flow, block: BasicBlock) -> BasicBlock:
    """A guess: the one with the most code. A counter that stays at 0 costs no atomic."""
    end = max(other.span.stop for other in flow.live if other.function == block.function)
    starts = sorted(target.span.start for target in block.targets)
    lengths = {start: stop - start for start, stop in zip(starts, [*starts[1:], end], strict=True)}
    return max(block.targets, key=lambda target: lengths[target.span.start])


def visits(flow: Flow, probes: Sequence[Tally], counts: Sequence[int]) -> Visits:
    """From what each probe counted. A driver that strays from the shader's branches can leave some below 0."""
    known = dict(zip(probes, counts, strict=True))
    feeds: dict[BasicBlock, list[BasicBlock]] = {block: [] for block in flow.live}
    for block in flow.live:
        for following in block.targets + block.calls:
            if Tally(following) not in known:
                feeds[following].append(block)
    found = Visits({}, {})
    entered: dict[BasicBlock, int] = defaultdict(int)
    for block in TopologicalSorter(feeds).static_order():
        found.blocks[block] = count = known.get(Tally(block), entered[block])
        rest = count - sum(known.get(Tally(block, target), 0) for target in block.targets)
        for target in block.targets:
            # A demoted fragment goes on only to help its neighbours.
            found.ways[block, target] = taken = 0 if target.label is None else known.get(Tally(block, target), rest)
            entered[target] += taken
        for callee in block.calls:
            entered[callee] += count
    return found
