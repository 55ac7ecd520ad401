"""Instructions across the lanes of a whole warp. Each source is a list with a value for each lane."""

import operator
from collections.abc import Callable
from functools import reduce

from .integers import LOGIC
from .rules import Operation, rule

_REDUCTIONS: dict[str, Callable[[int, int], int]] = {"add": operator.add, "min": min, "max": max, **LOGIC}


def _lanes_where(truths: list[int]) -> int:
    return sum(truth << lane for lane, truth in enumerate(truths))


@rule("int", "shfl", "sync up down bfly idx", across_lanes=True)
def _shuffle(op: Operation, values: list[int], steps: list[int], limits: list[int], members: list[int]) -> list[int]:
    def source(lane: int) -> int:
        step, clamp, segment = steps[lane] % 32, limits[lane] % 32, (limits[lane] >> 8) % 32
        first = lane & segment
        edge = first | clamp & ~segment
        choices = {"up": lane - step, "down": lane + step, "bfly": lane ^ step, "idx": first | step & ~segment}
        other = choices[op.which("up down bfly idx")]
        return other if (other >= edge if "up" in op else other <= edge) else lane

    return [values[source(lane)] for lane in range(len(values))]


@rule("int", "vote", "sync all any uni ballot", across_lanes=True)
def _vote(op: Operation, truths: list[int], members: list[int]) -> list[int]:
    results = {"all": all(truths), "any": any(truths), "uni": len(set(truths)) == 1, "ballot": _lanes_where(truths)}
    return [int(results[op.which(" ".join(results))])] * len(truths)


@rule("int", "match", "sync any all", across_lanes=True)
def _match(op: Operation, values: list[int], members: list[int]) -> list[int]:
    if "all" in op:
        return [-(len(set(values)) == 1)] * len(values)
    return [_lanes_where([other == value for other in values]) for value in values]


@rule("int", "redux", f"sync {' '.join(_REDUCTIONS)}", across_lanes=True)
def _reduce(op: Operation, values: list[int], members: list[int]) -> list[int]:
    return [reduce(_REDUCTIONS[op.which(" ".join(_REDUCTIONS))], map(op.integer, values))] * len(values)
