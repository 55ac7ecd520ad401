"""The decoders again, in float64 and plain Python, from the same draws. Each gives tokens, rounds and target passes."""

import functools
import itertools
from collections.abc import Callable, Iterable

import mpmath
import numpy as np

from . import reference
from .weights import BUDGET, CONTEXT, LOOKAHEAD, START, Weights

Prefix = tuple[int, ...]
Decoded = tuple[list[int], int, int]


def pick(weights: np.ndarray, draw: float) -> int:
    return int(np.searchsorted(np.cumsum(weights), draw * weights.sum(), side="right"))


def _next(weights: Weights, tokens: list[int]) -> np.ndarray:
    return reference.chances(weights, np.array(tokens))[-1]


def leviathan(target: Weights, draft: Weights, drafter: str, rollback: bool, draws: np.ndarray) -> Decoded:
    tokens, rounds, passes = [START], 0, 0
    while (position := len(tokens) - 1) < CONTEXT:
        ahead = 0 if drafter == "none" else min(LOOKAHEAD, CONTEXT - 1 - position)
        rounds, passes = rounds + 1, passes + ahead + 1 + (0 if rollback else position)
        for i in range(ahead):
            if drafter == "dflash":
                q = reference.dflash(draft, tokens[position], position, ahead)[i]
            elif drafter == "conditioned":
                state = reference.hidden(target, np.array(tokens[: position + 1]))[-1]
                q = reference.conditioned(draft, np.array(tokens), state)[-1]
            else:
                q = _next(draft, tokens)
            p, token = _next(target, tokens), pick(q, draws[position, i])
            if draws[position, LOOKAHEAD + i] >= p[token] / q[token]:
                tokens.append(pick(np.clip(p - q, 0, None), draws[position, -1]))
                break
            tokens.append(token)
        else:
            tokens.append(pick(_next(target, tokens), draws[position, -1]))
    return tokens, rounds, passes


def prefixes_of(nodes: Iterable[Iterable[int]]) -> list[Prefix]:
    """From the parent and token of each node, of which the first is the root."""
    found: list[Prefix] = []
    for parent, token in nodes:
        found.append((*found[parent], int(token)) if found else ())
    return found[1:]


def scored_children(
    marginals: np.ndarray, root: int, relevance: np.ndarray, prefix: Prefix, chance: float
) -> dict[Prefix, float]:
    if len(prefix) == len(marginals):
        return {}
    factors = marginals[len(prefix)] * (relevance[len(prefix), (root, *prefix)[-1]] if len(relevance) else 1)
    return {(*prefix, token): chance * factor for token, factor in enumerate(factors.tolist()) if factor > 0}


def every_prefix(marginals: np.ndarray, root: int, relevance: np.ndarray) -> dict[Prefix, float]:
    """By brute force, with its chance."""
    found = {}
    for depth in range(1, len(marginals) + 1):
        for prefix in itertools.product(range(marginals.shape[1]), repeat=depth):
            factors = marginals[range(depth), prefix].astype(float)
            if len(relevance):
                factors *= relevance[range(depth), (root, *prefix[:-1]), prefix]
            if factors.all():
                found[prefix] = float(factors.prod())
    return found


def best_prefixes(marginals: np.ndarray, root: int, chain: bool, relevance: np.ndarray) -> set[Prefix]:
    chosen: set[Prefix] = set()
    waiting = newest = scored_children(marginals, root, relevance, (), 1.0)
    while waiting and len(chosen) < BUDGET:
        chain = chain and bool(newest)
        among = newest if chain else waiting
        prefix = max(among, key=among.__getitem__)
        newest = scored_children(marginals, root, relevance, prefix, waiting.pop(prefix))
        waiting = waiting | newest
        chosen.add(prefix)
    return chosen


def tree_decoder(
    target: Weights, draft: Weights, chain: bool, relevance: np.ndarray
) -> Callable[[np.ndarray], Decoded]:
    @functools.cache
    def tree_at(token: int, position: int) -> set[Prefix]:
        ahead = min(LOOKAHEAD, CONTEXT - 1 - position)
        return (
            best_prefixes(reference.dflash(draft, token, position, ahead), token, chain, relevance) if ahead else set()
        )

    def decode(draws: np.ndarray) -> Decoded:
        tokens = leviathan(target, draft, "none", True, draws)[0]
        position = rounds = passes = 0
        while position < CONTEXT:
            tree = tree_at(tokens[position], position)
            hits = [prefix for prefix in tree if prefix == tuple(tokens[position + 1 :][: len(prefix)])]
            position, rounds, passes = position + len(hits) + 1, rounds + 1, passes + len(tree) + 1
        return tokens, rounds, passes

    return decode


def chi_square_odds(observed: np.ndarray, expected: np.ndarray) -> float:
    """How likely counts at least this far off are by chance."""
    statistic = (np.square(observed - expected) / expected).sum()
    return float(mpmath.gammainc((len(observed) - 1) / 2, statistic / 2, regularized=True))


def odds_of_coming_from(target: Weights, tokens: np.ndarray, bins: int = 20) -> float:
    """Each token is put at a random point of its own share of the target's distribution, given those before it.

    Those points are uniform and independent exactly if the tokens are the target's. The shares lie in order of size, so
    that a lean towards any other model shows at one end.
    """
    p = reference.chances(target, tokens[:, :-1])
    own = np.take_along_axis(p, tokens[:, 1:, None], axis=-1)
    points = (p * (p < own)).sum(axis=-1) + own[..., 0] * np.random.default_rng(0).random(own.shape[:-1])
    return chi_square_odds(np.histogram(points, bins, (0, 1))[0], np.full(bins, points.size / bins))
