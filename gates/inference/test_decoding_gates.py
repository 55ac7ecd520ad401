"""Gates of speculative decoding: whatever the draft, what comes out is the target's."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo import near

from . import exact, reference, replay
from .ddtree import UNSCREENED, build, tree_of
from .decoders import DECODERS, DRAFTS, decoder
from .drafting import dflash
from .leviathan import propose, verify
from .model import model_of
from .problems import unwritten
from .scoring import GATE, SEEDED
from .weights import CONTEXT, LOOKAHEAD, START, VOCABULARY, weights_of, with_contrast

pytestmark = GATE

#: The draws are seeded, but a sound sampler must not depend on its luck with them.
LEAST_ODDS = 1e-6
#: The target's favourite token has a mean chance of 0.84, which leaves a biased sampler little to get wrong.
CONTRAST = 0.25
P, Q = np.array([[0.4, 0.3, 0.3], [0.5, 0.3, 0.2]], np.float32)


@SEEDED
@given(token=st.integers(0, START), position=st.integers(0, CONTEXT - 1))
def test_dflash_as_a_block_equals_one_row_at_a_time(token: int, position: int) -> None:
    weights, count = weights_of("draft"), min(LOOKAHEAD, CONTEXT - position)
    block, single, used = unwritten(count, VOCABULARY), unwritten(count, 1, VOCABULARY), model_of(weights)
    used.cache[:] = 1
    dflash(used, token, position, block)
    for ahead, row in enumerate(single):
        dflash(model_of(weights), token, position + ahead, row)
    assert block == near(single[:, 0], ulp=0)
    assert block == reference.near_chances(reference.dflash(weights, token, position, count))
    assert block.sum(axis=1, dtype=float) == near(1, atol=exact.sum_error(VOCABULARY))


@st.composite
def small_drafts(draw: st.DrawFn) -> tuple[np.ndarray, np.ndarray, int]:
    """Marginals few enough for brute force, some of them zero or equal; a screen with zeros too; and a budget."""
    depth, vocabulary = draw(st.integers(1, 4)), draw(st.integers(2, 5))
    source = np.random.default_rng(draw(st.integers(0, 2**32)))
    weights = source.integers(draw(st.sampled_from([3, 1000])), size=(depth, vocabulary)) + np.eye(1, vocabulary)
    screen = source.choice([0, 0.3, 1, 1], (depth, vocabulary, vocabulary))
    marginals = weights / weights.sum(axis=1, keepdims=True)
    return marginals.astype(np.float32), screen.astype(np.float32), draw(st.integers(1, 24))


def grown(marginals: np.ndarray, budget: int, chain: bool, screen: np.ndarray) -> dict[replay.Prefix, float]:
    """Each prefix with its score, in the order of their finding. A parent that comes late or never is an error."""
    tree = tree_of(budget, *marginals.shape)
    size = build(tree, marginals, 1, chain, screen)
    prefixes = replay.prefixes_of(zip(tree.parent[:size], tree.token[:size], strict=True))
    assert len(set(prefixes)) == len(prefixes), "a prefix is in the tree twice"
    return dict(zip(prefixes, tree.score[1:size].tolist(), strict=True))


def near_scores(chances: list[float]) -> object:
    """Up to eight logarithms of one sign, each rounded and added."""
    return near(np.log(chances), rtol=8 * exact.STEP, atol=exact.STEP)


@pytest.mark.parametrize("screened", ["plain", "graded", "banning"])
@SEEDED
@given(draft=small_drafts())
def test_ddtree_equals_brute_force(screened: str, draft: tuple[np.ndarray, np.ndarray, int]) -> None:
    marginals, screen, budget = draft
    screen = {"plain": UNSCREENED, "graded": screen, "banning": np.ceil(screen)}[screened]
    tree, everything = grown(marginals, budget, False, screen), replay.every_prefix(marginals, 1, screen)
    assert len(tree) == min(budget, len(everything))
    assert tree.keys() <= everything.keys(), "a prefix is banned or impossible"
    if scores := list(tree.values()):
        assert scores == sorted(scores, reverse=True)
        assert np.array(scores) == near_scores([everything[prefix] for prefix in tree])
        assert np.array(scores) == near_scores(sorted(everything.values(), reverse=True)[:budget])


@SEEDED
@given(draft=small_drafts())
def test_a_screen_of_ones_changes_nothing(draft: tuple[np.ndarray, np.ndarray, int]) -> None:
    marginals, screen, budget = draft
    assert grown(marginals, budget, False, np.ones_like(screen)) == grown(marginals, budget, False, UNSCREENED)


@SEEDED
@given(draft=small_drafts())
def test_a_seeded_tree_is_the_greedy_chain_and_the_best_of_the_rest(draft: tuple[np.ndarray, np.ndarray, int]) -> None:
    marginals, _, budget = draft
    tree, plain = (grown(marginals, budget, chain, UNSCREENED) for chain in (True, False))
    greedy = list(itertools.accumulate((token,) for token in marginals.argmax(axis=1).tolist()))[:budget]
    assert list(tree)[: len(greedy)] == greedy
    everything = replay.every_prefix(marginals, 1, UNSCREENED)
    chain = [everything.pop(prefix) for prefix in greedy]
    assert np.array([*tree.values()]) == near_scores([*chain, *sorted(everything.values(), reverse=True)][:budget])
    expected, best = (np.exp([*each.values()]).sum() for each in (tree, plain))
    assert expected <= best * (1 + 8 * exact.STEP)


def one_round(p: np.ndarray, q: np.ndarray, draws: np.ndarray) -> list[int]:
    """With the same p and q at every position. `draws` has two for each proposal, and one more."""
    ahead = len(draws) // 2
    tokens = np.array([*(propose(q, draw) for draw in draws[:ahead]), -1])
    count = verify(np.tile(p, (ahead + 1, 1)), np.tile(q, (ahead, 1)), draws[ahead:], tokens, unwritten(len(p)))
    return tokens[:count].tolist()


def test_leviathan_gives_exactly_the_targets_distribution() -> None:
    """Every chance and ratio here is a number of tenths, so a grid of draws counts them with no error at all."""
    grid = (np.arange(10) + 0.5) / 10
    for p, q in (P, Q), np.array([[0.1, 0.5, 0.4, 0], [0.5, 0, 0.2, 0.3]], np.float32)[:, ::-1].copy():
        # The second pair's residual is in sevenths.
        draws = itertools.product(grid, grid, (np.arange(7) + 0.5) / 7)
        rounds = [one_round(p, q, np.array(each)) for each in draws]
        assert np.bincount([tokens[0] for tokens in rounds], minlength=len(p)).tolist() == np.round(700 * p).tolist()
        assert sum(len(tokens) == 2 for tokens in rounds) == round(700 * np.minimum(p, q).sum())


def test_leviathans_accept_length_is_the_geometric_sum() -> None:
    draws = np.random.default_rng(0).random((2000, 2 * LOOKAHEAD + 1))
    assert {len(one_round(P, P, each)) for each in draws[:100]} == {LOOKAHEAD + 1}
    rounds, rate = [one_round(P, Q, each) for each in draws], float(np.minimum(P, Q).sum())
    lengths, tokens = np.array([len(each) for each in rounds]), np.concatenate(rounds)
    # Five standard errors, which chance exceeds less often than LEAST_ODDS.
    expected = (1 - rate ** (LOOKAHEAD + 1)) / (1 - rate)
    assert lengths.mean() == near(expected, atol=5 * lengths.std() / np.sqrt(len(lengths)))
    assert replay.chi_square_odds(np.bincount(tokens, minlength=len(P)), len(tokens) * P) > LEAST_ODDS


def decoded(method: str, draft: str, sequences: int) -> np.ndarray:
    function, arguments, _ = decoder(method, draft, sequences, CONTRAST)
    function(**arguments)
    return arguments["tokens"]


@pytest.mark.parametrize("method", DECODERS)
def test_a_decoders_tokens_have_the_targets_distribution(method: str) -> None:
    """The micro draft is mostly refused and the coarse one mostly accepted, so both paths are tried."""
    target = with_contrast(weights_of("target"), CONTRAST)
    for draft in DRAFTS:
        assert replay.odds_of_coming_from(target, decoded(method, draft, 200)) > LEAST_ODDS, draft


@pytest.mark.parametrize("method", ["leviathan", "conditioned"])
def test_rolling_back_equals_starting_afresh(method: str) -> None:
    assert decoded(method, "coarse", 32) == near(decoded(f"{method}_no_rollback", "coarse", 32), ulp=0)
