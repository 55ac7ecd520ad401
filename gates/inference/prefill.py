"""Prompt compression: the draft says how much each token matters, and only the best tokens or blocks are kept."""

from .jit import compiled
from .kernels import Array
from .model import Model, attend, begin, store
from .weights import CONTEXT

BLOCK = 32
#: How many tokens or blocks at each end of a prompt are always kept.
FIRST, LAST = 1, 2


@compiled
def weigh(draft: Model, prompt: Array, importance: Array) -> None:
    """A token's attention to itself in the last head. The first has nothing else to attend to, so the most is 1.

    The draft's cache serves as a ring, so that each token of a long prompt sees the 16 that end with it.
    """
    for position in range(len(prompt)):
        slot = position % CONTEXT
        begin(draft, prompt[position], slot)
        store(draft.qkv, draft.cache, slot)
        attend(draft, min(position + 1, CONTEXT))
        importance[position] = draft.scores[1, slot]


@compiled
def keep_tokens(importance: Array, wanted: int, prefix: int, suffix: int, kept: Array) -> int:
    """Both ends, and the best between them until there are `wanted`, in order. A tie goes to the earlier token."""
    count, end = 0, len(importance) - suffix
    between = importance[prefix : max(prefix, end)]
    for position in range(len(importance)):
        is_kept = not prefix <= position < end
        if not is_kept:
            own, better = importance[position], 0
            for other in range(len(between)):
                better += (between[other] > own) | ((between[other] == own) & (prefix + other < position))
            is_kept = better < wanted - prefix - suffix
        if is_kept:
            kept[count] = position
            count += 1
    return count


@compiled
def keep_blocks(importance: Array, alpha: float, sink: int, window: int, kept: Array) -> int:
    """PFlash: the first and last blocks' tokens, and those of each block whose best reaches `alpha` of the best."""
    best = importance[0]
    for position in range(len(importance)):
        best = max(best, importance[position])
    count, blocks = 0, (len(importance) + BLOCK - 1) // BLOCK
    for block in range(blocks):
        own = importance[block * BLOCK : (block + 1) * BLOCK]
        most = own[0]
        for i in range(len(own)):
            most = max(most, own[i])
        if block < sink or block >= blocks - window or most >= alpha * best:
            for i in range(len(own)):
                kept[count + i] = block * BLOCK + i
            count += len(own)
    return count


@compiled
def compress(
    draft: Model, prompts: Array, wanted: int, alpha: float, importance: Array, kept: Array, counts: Array
) -> None:
    """By block if no count is `wanted`."""
    for row in range(len(prompts)):
        weigh(draft, prompts[row], importance[row])
        if wanted:
            counts[row] = keep_tokens(importance[row], wanted, FIRST, LAST, kept[row])
        else:
            counts[row] = keep_blocks(importance[row], alpha, FIRST, LAST, kept[row])
