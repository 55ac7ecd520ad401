"""Gates of the kernels and of the forward pass, and of each kind of cache against what it stands for."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from pytest_mangekyo import near

from . import exact, reference, simd, simd_problems
from .drafting import predict
from .hla import ahla_step, hla_step, state_of
from .model import flat_passes, model_of
from .paged import PAGE, fork, paged_step, pages_of, roll_back
from .problems import PROBLEMS, unwritten
from .raven import CHOSEN, SLOTS, blend, route
from .scoring import GATE, SEEDED, normal
from .weights import CONTEXT, SIZES, START, VOCABULARY, Weights, prompts, weights_of

pytestmark = GATE

SEEDS = st.integers(0, 2**32)
KERNELS = PROBLEMS | simd_problems.PROBLEMS


@pytest.mark.parametrize("kernel", KERNELS)
@settings(SEEDED, max_examples=15)
@given(rows=st.integers(1, 40), columns=st.integers(1, 80))
def test_a_kernel_equals_float64_at_any_size(kernel: str, rows: int, columns: int) -> None:
    function, arguments, expected, _ = KERNELS[kernel](3, rows, columns)
    function(**arguments)
    assert arguments["y"] == expected


def test_exp_holds_over_all_of_float32() -> None:
    """Every 65,521st number, and more where the result overflows or turns subnormal and then 0."""
    spread = np.arange(0, 1 << 32, 65521).astype(np.uint32).view(np.float32)
    ends = [np.linspace(88.7, 88.8, 500), np.linspace(-105, -87, 500), np.array([0, -0.0, np.inf, -np.inf])]
    x = np.concatenate([spread, *ends], dtype=np.float32)
    y, is_number = np.full_like(x, -1), ~np.isnan(x)
    simd.exp(x, y)
    with np.errstate(over="ignore"):
        expected = np.exp(x[is_number], dtype=float).astype(np.float32)
    assert y[is_number] == near(expected, ulp=simd_problems.EXP_ULP)
    assert np.isnan(y[~is_number]).all()


def flat_logits(weights: Weights, tokens: np.ndarray) -> np.ndarray:
    logits = unwritten(*tokens.shape, VOCABULARY)
    flat_passes(model_of(weights), tokens, logits)
    return logits


@pytest.mark.parametrize(("name", "parameters"), [("target", 4192), ("draft", 472)])
def test_cached_steps_equal_one_causal_pass(name: str, parameters: int) -> None:
    weights, tokens = weights_of(name), prompts(CONTEXT, CONTEXT)
    assert sum(matrix.size for matrix in weights[1:]) == parameters
    logits = flat_logits(weights, tokens)
    assert logits == reference.near_logits(reference.logits(weights, tokens))

    # Weights made again from their seed, and another ending from each position on.
    is_same = np.tri(CONTEXT, dtype=bool)
    again = flat_logits(weights_of(name), np.where(is_same, tokens, (tokens + 1) % START))
    assert again[is_same] == near(logits[is_same], ulp=0)

    model, chances = model_of(weights), unwritten(CONTEXT, VOCABULARY)
    for position, token in enumerate(tokens[0]):
        predict(model, token, position, chances[position])
    assert chances == reference.near_chances(reference.chances(weights, tokens[0]))
    assert chances.sum(axis=1, dtype=float) == near(1, atol=exact.sum_error(VOCABULARY))


class Forest(RuleBasedStateMachine):
    """Sequences in a paged cache, beside plain lists of their tokens."""

    COUNT, LONGEST = 3, 2 * PAGE + 8
    SEQUENCES = st.integers(0, COUNT - 1)
    LENGTHS = st.sampled_from([PAGE - 1, PAGE, PAGE + 1]) | st.integers(0, LONGEST)

    def __init__(self) -> None:
        super().__init__()
        self.weights = weights_of("target", self.LONGEST)
        self.model, self.pages = model_of(self.weights), pages_of(self.weights, self.COUNT)
        self.tokens: list[list[int]] = [[] for _ in range(self.COUNT)]

    @rule(sequence=SEQUENCES, count=st.integers(1, PAGE + 2), seed=SEEDS)
    def extend(self, sequence: int, count: int, seed: int) -> None:
        own = self.tokens[sequence]
        if not (count := min(count, self.LONGEST - len(own))):
            with pytest.raises(IndexError, match="full"):
                paged_step(self.model, self.pages, sequence, 0, self.model.logits)
            return
        logits = unwritten(count, VOCABULARY)
        for row, token in zip(logits, np.random.default_rng(seed).integers(START, size=count).tolist(), strict=True):
            paged_step(self.model, self.pages, sequence, token, row)
            own.append(token)
        assert logits == reference.near_logits(flat_logits(self.weights, np.array([own]))[0, -count:])

    @rule(parent=SEQUENCES, distance=st.integers(1, COUNT - 1), length=LENGTHS)
    def branch(self, parent: int, distance: int, length: int) -> None:
        child, shared = (parent + distance) % self.COUNT, self.tokens[parent][:length]
        fork(self.pages, parent, child, len(shared))
        self.tokens[child] = shared

    @rule(sequence=SEQUENCES, length=LENGTHS)
    def cut(self, sequence: int, length: int) -> None:
        del self.tokens[sequence][length:]
        roll_back(self.pages, sequence, len(self.tokens[sequence]))

    @property
    def tables(self) -> list[list[int]]:
        return [
            table[: -(-len(own) // PAGE)].tolist() for table, own in zip(self.pages.tables, self.tokens, strict=True)
        ]

    @invariant()
    def every_page_is_free_or_counted(self) -> None:
        pages, named = self.pages, [page for table in self.tables for page in table]
        assert pages.lengths.tolist() == [len(own) for own in self.tokens]
        assert pages.references.tolist() == [named.count(page) for page in range(len(pages.pool))]
        assert sorted([*pages.free[: pages.free_count[0]], *set(named)]) == list(range(len(pages.pool)))

    @invariant()
    def no_write_has_reached_another_sequence(self) -> None:
        for table, own in zip(self.tables, self.tokens, strict=True):
            if own:
                flat = model_of(self.weights)
                flat_passes(flat, np.array([own]), unwritten(1, len(own), VOCABULARY))
                held = np.concatenate(self.pages.pool[table], axis=-1)
                assert held[..., : len(own)] == near(flat.cache[..., : len(own)], ulp=0)


def test_paged_equals_flat() -> None:
    run_state_machine_as_test(Forest, settings=settings(SEEDED, max_examples=25, stateful_step_count=20))


@pytest.mark.parametrize("length", [PAGE - 1, PAGE, PAGE + 1])
def test_a_fork_and_a_rollback_at_the_edge_of_a_page(length: int) -> None:
    forest = Forest()
    forest.extend(0, PAGE + 2, 0)
    forest.branch(0, 1, length)
    assert forest.pages.free_count[0] == len(forest.pages.pool) - 2, "a fork copies nothing"
    forest.extend(1, 3, 1)
    forest.no_write_has_reached_another_sequence()
    forest.cut(0, length)
    forest.extend(0, 3, 2)
    forest.no_write_has_reached_another_sequence()
    forest.every_page_is_free_or_counted()


@SEEDED
@given(seed=SEEDS, writes=st.integers(1, 8), width=st.sampled_from([width for width, _, _ in SIZES.values()]))
def test_raven_blends_into_its_slots_and_no_others(seed: int, writes: int, width: int) -> None:
    qkv, rates = normal(seed, 3, width), unwritten(SLOTS)
    route(qkv[1], rates)
    chosen = np.argsort(-np.resize(qkv[1], SLOTS), stable=True)[:CHOSEN]
    assert sorted(chosen) == np.flatnonzero(rates).tolist()
    assert rates.sum() == near(1, atol=exact.sum_error(CHOSEN))

    before = normal(seed + 1, 2, 2, width // 2, SLOTS) * (rates == 0)
    cache = before.copy()
    for _ in range(writes):
        blend(cache, rates, qkv.ravel())
    assert cache[..., rates == 0] == near(before[..., rates == 0], ulp=0)
    written = qkv[1:].reshape(2, 2, -1, 1)
    # Each write rounds an exp, a difference, a product and a sum, none larger than what is written.
    bound = 4 * writes * exact.STEP * np.abs(written)
    assert cache[..., chosen] == near(-np.expm1(-writes * rates[chosen].astype(float)) * written, atol=bound)


@pytest.mark.parametrize("kind", ["hla", "ahla"])
@SEEDED
@given(seed=SEEDS, length=st.integers(1, 24), size=st.integers(1, 8))
def test_linear_attention_equals_its_closed_form(kind: str, seed: int, length: int, size: int) -> None:
    """Its divisor too, which is the same form with values of 1."""
    q, k, v = normal(seed, 3, length, size)
    (state,), y = state_of(1, size, kind == "ahla"), unwritten(length, size + 1)
    assert state.size == (3 if kind == "hla" else 2) * size**2 + 2 * size
    for t in range(length):
        if kind == "hla":
            hla_step(state, q[t], k[t], v[t], unwritten(size), y[t])
        else:
            ahla_step(state, q[t], k[t], v[t], y[t])
    q, k, v = q.astype(float), k.astype(float), np.c_[v, np.ones(length)]
    # Three sums in a row, over the terms before the mask; HLA adds those up, and takes the masked ones off again.
    sizes = np.abs(q) @ np.abs(k).T
    terms = np.tril(np.tril(sizes) @ (sizes.T if kind == "hla" else sizes)) @ np.abs(v)
    assert y == near(getattr(reference, kind)(q, k, v), atol=3 * exact.sum_error(length + size) * terms)
