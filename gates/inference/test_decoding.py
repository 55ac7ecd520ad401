"""Decoding from the target, plainly and with each kind of draft. The accept length is what the target really kept."""

from collections.abc import Sequence

import numpy as np
import pytest

from pytest_mangekyo import Cpu, Score

from . import reference, replay
from .ddtree import build_trees, tree_of
from .decoders import DECODERS, DRAFTS, TREES, decoder, tree_options
from .drafting import dflash_blocks
from .model import model_of
from .problems import unwritten
from .scoring import ROUNDS, notes, tiers
from .weights import BUDGET, CONTEXT, LOOKAHEAD, SIZES, VOCABULARY, prompts, weights_of

pytestmark = pytest.mark.inference

COUNTS = range(8, 4097)
CASES = [
    *(dict(method=name, draft="micro") for name in DECODERS),
    *(dict(method=name, draft="coarse") for name in ("leviathan", "ddtree")),
]


def assert_all_but_close_calls_agree(found: Sequence[object], expected: Sequence[object]) -> None:
    """A draw or a rival's score lies within float32's error of a boundary in under one sequence of a thousand."""
    differing = [(ours, theirs) for ours, theirs in zip(found, expected, strict=True) if ours != theirs]
    assert len(differing) <= 1 + len(found) // 256, f"{len(differing)} of {len(found)} differ, first {differing[0]}"


@pytest.mark.workload(
    "inference_decode_v1",
    **tiers(CASES, quick=dict(sequences=8), formal=dict(sequences=64)),
    allowed=dict(method=DECODERS, draft=DRAFTS, sequences=COUNTS),
)
def test_decode(cpu: Cpu, score: Score, method: str, draft: str, sequences: int, seconds: float) -> None:
    function, arguments, twin = decoder(method, draft, sequences)
    timed = cpu.job(function, **arguments).time(seconds, rounds=ROUNDS)
    found = [(tokens, *counts) for tokens, counts in zip(timed.tokens.tolist(), timed.counts.tolist(), strict=True)]
    assert_all_but_close_calls_agree(found, [twin(draws) for draws in arguments["draws"]])
    tokens = sequences * CONTEXT
    rounds, passes = timed.counts.sum(axis=0).tolist()
    figures = dict(avg_accept_len=tokens / rounds, target_passes_per_token=passes / tokens)
    score(timed, tokens=1, scale=tokens, **notes("SD", SIZES["target"][0], **figures))


def blocks_after(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Tokens at each position in turn, and the draft's marginals after each."""
    draft, roots = weights_of("draft"), prompts(1, count)[0]
    room = CONTEXT - LOOKAHEAD + 1
    return roots, np.array([reference.dflash(draft, root, row % room, LOOKAHEAD) for row, root in enumerate(roots)])


@pytest.mark.workload(
    "inference_dflash_v1", **tiers([{}], quick=dict(blocks=16), formal=dict(blocks=256)), allowed=dict(blocks=COUNTS)
)
def test_dflash(cpu: Cpu, score: Score, blocks: int, seconds: float) -> None:
    roots, expected = blocks_after(blocks)
    job = cpu.job(dflash_blocks, draft=model_of(weights_of("draft")), roots=roots, marginals=unwritten(*expected.shape))
    timed = job.time(seconds, rounds=ROUNDS)
    assert timed.marginals == reference.near_chances(expected)
    score(timed, blocks=1, scale=blocks, **notes("SD", SIZES["draft"][0]))


@pytest.mark.workload(
    "inference_tree_v1",
    **tiers([dict(method=name) for name in TREES], quick=dict(trees=16), formal=dict(trees=256)),
    allowed=dict(method=TREES, trees=COUNTS),
)
def test_tree(cpu: Cpu, score: Score, method: str, trees: int, seconds: float) -> None:
    roots, blocks = blocks_after(trees)
    chain, relevance = tree_options(method)
    timed = cpu.job(
        build_trees,
        tree=tree_of(BUDGET, LOOKAHEAD, VOCABULARY),
        marginals=blocks.astype(np.float32),
        roots=roots,
        chain=chain,
        relevance=relevance,
        nodes=np.zeros((trees, BUDGET + 1, 2), np.int64),
    ).time(seconds, rounds=ROUNDS)
    assert_all_but_close_calls_agree(
        [set(replay.prefixes_of(nodes)) for nodes in timed.nodes],
        [replay.best_prefixes(block, root, chain, relevance) for block, root in zip(blocks, roots, strict=True)],
    )
    score(timed, trees=1, scale=trees, **notes("SD", SIZES["draft"][0]))
