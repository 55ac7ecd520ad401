"""Speculative sampling: a draft proposes tokens, and the target keeps so many that its own distribution comes out."""

import numpy as np

from .drafting import dflash, predict, sample
from .jit import compiled
from .kernels import Array
from .model import Model, X, step, wipe
from .weights import CONTEXT, LOOKAHEAD, START

DRAFTERS = ("none", "dflash", "autoregressive", "conditioned")
NONE, DFLASH, AUTOREGRESSIVE, CONDITIONED = range(len(DRAFTERS))


@compiled
def propose(q: Array, draw: float) -> int:
    """The test in `verify` is right only for a sample of q."""
    return sample(q, draw)


@compiled
def verify(p: Array, q: Array, draws: Array, tokens: Array, residual: Array) -> int:
    """How many of `tokens` stand. The last of them is the target's own, so p and tokens have a row more than q.

    There is a draw for each proposed token, and the very last is for the target's.
    """
    for ahead in range(len(q)):
        token = tokens[ahead]
        if draws[ahead] * q[ahead, token] >= p[ahead, token]:
            total = np.float32(0)
            for other in range(len(residual)):
                residual[other] = max(p[ahead, other] - q[ahead, other], np.float32(0))
                total += residual[other]
            # Where p and q differ only by rounding, there may be no residual.
            tokens[ahead] = sample(residual if total > 0 else p[ahead], draws[-1])
            return ahead + 1
    tokens[len(q)] = sample(p[len(q)], draws[-1])
    return len(q) + 1


@compiled
def condition(cache: Array, hidden: Array) -> None:
    """Puts the start of the target's hidden state into slot 0, as key and as value."""
    _, heads, size, _ = cache.shape
    for head in range(heads):
        for i in range(size):
            cache[0, head, i, 0] = cache[1, head, i, 0] = hidden[head * size + i]


@compiled
def speculate(
    target: Model,
    draft: Model,
    drafter: int,
    rollback: bool,
    draws: Array,
    p: Array,
    q: Array,
    tokens: Array,
    counts: Array,
) -> None:
    """Fills each row of `tokens`, and counts its rounds and the target's passes.

    Without rollback, a round begins with empty caches and goes through its sequence again.
    """
    shift = int(drafter == CONDITIONED)
    for sequence in range(len(tokens)):
        row = tokens[sequence]
        row[0] = START
        position = drafted = rounds = passes = 0
        while position < CONTEXT:
            ahead = 0 if drafter == NONE else min(LOOKAHEAD, CONTEXT - 1 - position)
            own = draws[sequence, position]
            if not rollback:
                wipe(target.cache)
                wipe(draft.cache)
                drafted = 0
                for earlier in range(position):
                    step(target, row[earlier], earlier, target.logits)
                passes += position
            predict(target, row[position], position, p[0])

            if drafter == DFLASH:
                dflash(draft, row[position], position, q[:ahead])
            elif ahead:
                if drafter == CONDITIONED:
                    condition(draft.cache, target.vectors[X])
                for earlier in range(drafted, position):
                    step(draft, row[earlier], earlier + shift, draft.logits)
            for i in range(ahead):
                if drafter != DFLASH:
                    predict(draft, row[position + i], position + i + shift, q[i])
                row[position + i + 1] = propose(q[i], own[i])
            # All of them, as one batched pass of a large target would.
            for i in range(1, ahead + 1):
                predict(target, row[position + i], position + i, p[i])

            kept = verify(p, q[:ahead], own[LOOKAHEAD:], row[position + 1 :], draft.logits)
            drafted = position + min(kept, ahead)
            position += kept
            rounds += 1
            passes += ahead + 1
        counts[sequence, 0], counts[sequence, 1] = rounds, passes
