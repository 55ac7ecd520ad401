"""Holds what a kernel wrote against the reference: one step on every thread, and then a whole chain."""

from collections.abc import Sequence

from .chain import Chain
from .kernel import WARP
from .reference.lookup import Reference
from .reference.rules import Expected

Lanes = Sequence[Sequence[int]]


def _shown(expected: Expected) -> str:
    if isinstance(expected, tuple):
        return f"halves of {' and '.join(map(_shown, reversed(expected)))}"
    return "anything" if expected is None else f"{expected:#x}" if isinstance(expected, int) else str(expected)


def step_problem(reference: Reference, lanes: Lanes, results: Sequence[int]) -> str | None:
    cases = zip(lanes, reference(lanes), results, strict=True)
    wrong = [(lane, expected, actual) for lane, expected, actual in cases if not reference.accepts(expected, actual)]
    if not wrong:
        return None
    lane, expected, actual = wrong[0]
    sources = ", ".join(f"{value:#x}" for value in lane)
    return f"{len(wrong)} of {len(lanes)} results are wrong: {sources} gave {actual:#x}, not {_shown(expected)}"


def chain_ends(reference: Reference, chain: Chain, lanes: Lanes, links: int) -> list[int] | None:
    """What the first thread, or the first warp, must end on. None unless every link is fixed to the bit."""
    if reference.width != chain.result.width:
        return None
    states = [list(lane) for lane in lanes[: WARP if reference.across_lanes else 1]]
    for number in range(links):
        results = reference([chain.reads(number, state) for state in states])
        exact = [result for result in results if isinstance(result, int)]
        if len(exact) < len(results):
            return None
        states = [chain.advance(number, state, result) for state, result in zip(states, exact, strict=True)]
    return [state[chain.carried] for state in states]
