"""Distributions from a model, samples from those, and DFlash's draft of a whole block at once."""

import numpy as np

from .jit import compiled
from .kernels import Array, softmax
from .model import Model, step, wipe
from .weights import TEMPERATURE


@compiled
def distribution(logits: Array, chances: Array) -> None:
    softmax(logits, np.float32(1 / TEMPERATURE), chances)


@compiled
def predict(model: Model, token: int, position: int, chances: Array) -> None:
    step(model, token, position, model.logits)
    distribution(model.logits, chances)


@compiled
def sample(weights: Array, draw: float) -> int:
    """For a draw from 0 to 1. The weights need not add up to 1, and one of 0 is never chosen."""
    total = 0.0
    for token in range(len(weights)):
        total += weights[token]
    left, chosen = draw * total, 0
    for token in range(len(weights)):
        if weights[token] > 0:
            chosen = token
            left -= weights[token]
            if left < 0:
                break
    return chosen


@compiled
def dflash(draft: Model, token: int, position: int, marginals: Array) -> None:
    """The same token at each of the next positions, on a cache of zeros, so that no row depends on another."""
    cache = draft.cache
    wipe(cache)
    for ahead in range(len(marginals)):
        predict(draft, token, position + ahead, marginals[ahead])
        for part in range(2):
            for head in range(cache.shape[1]):
                for i in range(cache.shape[2]):
                    cache[part, head, i, position + ahead] = 0


@compiled
def dflash_blocks(draft: Model, roots: Array, marginals: Array) -> None:
    """Root n stands at position n, as far as the context has room for its block."""
    room = len(draft.weights.position) - marginals.shape[1] + 1
    for row in range(len(roots)):
        dflash(draft, roots[row], row % room, marginals[row])
