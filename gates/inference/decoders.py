"""Each way of decoding as a call that is ready to run, beside its float64 twin."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from . import reference, replay
from .ddtree import UNSCREENED, decode_trees, tree_of
from .leviathan import DRAFTERS, speculate
from .model import model_of
from .paged import pages_of
from .weights import BUDGET, CONTEXT, LOOKAHEAD, VOCABULARY, draft_of, weights_of, with_contrast

#: The drafter, and whether caches are rolled back.
SAMPLERS = {
    "plain": ("none", True),
    "dflash": ("dflash", True),
    "leviathan": ("autoregressive", True),
    "leviathan_no_rollback": ("autoregressive", False),
    "conditioned": ("conditioned", True),
    "conditioned_no_rollback": ("conditioned", False),
}
TREES = ("ddtree", "ddtree_chain", "ddtree_screened")
DECODERS = (*SAMPLERS, *TREES)
DRAFTS = ("micro", "coarse")


class Decoder(NamedTuple):
    function: Callable[..., None]
    #: `tokens` and `counts` are the outputs.
    arguments: dict[str, Any]
    #: From one sequence's `draws`.
    twin: Callable[[np.ndarray], replay.Decoded]


def tree_options(name: str) -> tuple[bool, np.ndarray]:
    """Whether it is chain-seeded, and its screen: how the target rates each pair of tokens with no context."""
    if name != "ddtree_screened":
        return name == "ddtree_chain", UNSCREENED
    pairs = reference.chances(weights_of("target"), np.arange(VOCABULARY)[:, None])[:, 0]
    return False, np.tile(pairs / pairs.max(axis=1, keepdims=True), (LOOKAHEAD, 1, 1)).astype(np.float32)


def decoder(name: str, draft_kind: str, sequences: int, contrast: float = 1) -> Decoder:
    target, draft = (with_contrast(each, contrast) for each in (weights_of("target"), draft_of(draft_kind)))
    arguments = dict(
        target=model_of(target),
        draft=model_of(draft),
        # By the position at which a round starts: for each proposal, for each test of one, and for the target's token.
        draws=np.random.default_rng(5).random((sequences, CONTEXT, 2 * LOOKAHEAD + 1)),
        p=np.zeros((max(BUDGET, LOOKAHEAD) + 1, VOCABULARY), np.float32),
        q=np.zeros((LOOKAHEAD, VOCABULARY), np.float32),
        tokens=np.zeros((sequences, CONTEXT + 1), np.int64),
        counts=np.zeros((sequences, 2), np.int64),
    )
    if name in SAMPLERS:
        drafter, rollback = SAMPLERS[name]
        own: dict[str, Any] = dict(drafter=DRAFTERS.index(drafter), rollback=rollback)
        return Decoder(speculate, arguments | own, partial(replay.leviathan, target, draft, drafter, rollback))
    chain, relevance = tree_options(name)
    tree = tree_of(BUDGET, LOOKAHEAD, VOCABULARY)
    own = dict(pages=pages_of(target, BUDGET + 1), tree=tree, chain=chain, relevance=relevance)
    return Decoder(decode_trees, arguments | own, replay.tree_decoder(target, draft, chain, relevance))
