"""Raven's slots: a cache of constant size, of which each token blends itself into the few slots that its key picks."""

import numpy as np

from .jit import compiled
from .kernels import Array
from .model import Model, attend, begin, finish, wipe

SLOTS, CHOSEN = 16, 4


@compiled
def route(key: Array, rates: Array) -> None:
    """Slot s bids with key[s mod width]. The best share a rate of 1 by their sigmoids; a tie goes to the lower slot."""
    for slot in range(SLOTS):
        rates[slot] = 0
    total = np.float32(0)
    for _ in range(CHOSEN):
        best, highest, place = 0, np.float32(-np.inf), 0
        for slot in range(SLOTS):
            if rates[slot] == 0 and key[place] > highest:
                best, highest = slot, key[place]
            place = place + 1 if place + 1 < len(key) else 0
        rates[best] = np.float32(1) / (np.float32(1) + np.exp(-highest))
        total += rates[best]
    for slot in range(SLOTS):
        rates[slot] /= total


@compiled
def blend(cache: Array, rates: Array, qkv: Array) -> None:
    _, heads, size, _ = cache.shape
    for slot in range(SLOTS):
        if rates[slot] > 0:
            kept = np.exp(-rates[slot])
            for part in range(2):
                for head in range(heads):
                    for i in range(size):
                        new = qkv[((1 + part) * heads + head) * size + i]
                        cache[part, head, i, slot] = new + kept * (cache[part, head, i, slot] - new)


@compiled
def raven_passes(model: Model, rates: Array, tokens: Array, logits: Array) -> None:
    """The slots are the first of the model's flat cache."""
    width = len(model.qkv) // 3
    for sequence in range(len(tokens)):
        wipe(model.cache)
        for position in range(tokens.shape[1]):
            begin(model, tokens[sequence, position], position)
            route(model.qkv[width : 2 * width], rates)
            blend(model.cache, rates, model.qkv)
            attend(model, SLOTS)
            finish(model, logits[sequence, position])
