"""Forward passes of the micro models over whole sequences, with each kind of cache. Every logit is checked."""

import os
from concurrent.futures import Executor, ThreadPoolExecutor

import numpy as np
import pytest

from pytest_mangekyo import Cpu, Score

from . import reference
from .hla import linear_passes, state_of
from .model import Model, flat_passes, model_of
from .paged import PAGE, paged_passes, pages_of
from .problems import unwritten
from .raven import SLOTS, raven_passes
from .scoring import ROUNDS, notes, tiers
from .weights import CONTEXT, SIZES, VOCABULARY, prompts, weights_of

pytestmark = pytest.mark.inference

#: Each cache's category, and its attention in closed form.
CACHES = {
    "flat": ("KV", reference.causal),
    "paged": ("KV", reference.causal),
    "raven": ("Route", reference.raven),
    "hla": ("Attn", reference.hla),
    "ahla": ("Attn", reference.ahla),
}
SEQUENCES = range(1, 4097)


@pytest.mark.workload(
    "inference_forward_v1",
    **tiers(
        [
            *(dict(cache=cache, model="target") for cache in CACHES),
            *(dict(cache=cache, model="draft") for cache in ("flat", "raven")),
        ],
        quick=dict(sequences=8),
        formal=dict(sequences=64),
    ),
    allowed=dict(cache=tuple(CACHES), model=tuple(SIZES), sequences=SEQUENCES),
)
def test_forward(cpu: Cpu, score: Score, cache: str, model: str, sequences: int, seconds: float) -> None:
    weights, tokens = weights_of(model), prompts(sequences, CONTEXT)
    width = SIZES[model][0]
    shared = dict(model=model_of(weights), tokens=tokens, logits=unwritten(*tokens.shape, VOCABULARY))
    if cache == "flat":
        job = cpu.job(flat_passes, **shared)
    elif cache == "paged":
        job = cpu.job(paged_passes, pages=pages_of(weights, 2), shared=np.zeros(sequences, np.int64), **shared)
    elif cache == "raven":
        job = cpu.job(raven_passes, rates=np.zeros(SLOTS, np.float32), **shared)
    else:
        state = state_of(weights.heads, width // weights.heads, cache == "ahla")
        job = cpu.job(linear_passes, state=state, asymmetric=cache == "ahla", **shared)
    timed = job.time(seconds, rounds=ROUNDS)
    category, attention = CACHES[cache]
    assert timed.logits == reference.near_logits(reference.logits(weights, tokens, attention))
    score(timed, tokens=1, scale=tokens.size, **notes(category, width))


@pytest.mark.workload(
    "inference_fork_v1",
    **tiers([{}], quick=dict(sequences=8), formal=dict(sequences=64)),
    allowed=dict(sequences=SEQUENCES),
)
def test_forks(cpu: Cpu, score: Score, sequences: int, seconds: float) -> None:
    """Each sequence of three pages branches off the one before. Only the tokens that it computes count."""
    length = 3 * PAGE
    weights, tokens = weights_of("target", length), prompts(sequences, length)
    shared = np.random.default_rng(1).integers(length, size=sequences)
    shared[0] = 0
    for number in range(1, sequences):
        tokens[number, : shared[number]] = tokens[number - 1, : shared[number]]
    is_own = np.arange(length) >= shared[:, None]
    expected = reference.logits(weights, tokens) * is_own[..., None]
    logits = np.zeros(expected.shape, np.float32)
    job = cpu.job(
        paged_passes, model=model_of(weights), pages=pages_of(weights, 2), shared=shared, tokens=tokens, logits=logits
    )
    timed = job.time(seconds, rounds=ROUNDS)
    assert timed.logits == reference.near_logits(expected)
    score(timed, tokens=1, scale=int(is_own.sum()), **notes("KV", SIZES["target"][0], shared=1 - is_own.mean()))


def in_threads(pool: Executor, models: list[Model], tokens: np.ndarray, logits: np.ndarray) -> None:
    """The compiled code runs without the GIL."""
    list(pool.map(flat_passes, models, tokens, logits))


@pytest.mark.workload(
    "inference_batch_v1",
    **tiers([dict(threads=0)], quick=dict(sequences=8), formal=dict(sequences=1024)),
    allowed=dict(threads=range(1025), sequences=SEQUENCES),
)
def test_batch(cpu: Cpu, score: Score, threads: int, sequences: int, seconds: float) -> None:
    """So many sequences on each thread, and with `threads=0` a thread for each processor."""
    threads = threads or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    weights, first = weights_of("target"), prompts(sequences, CONTEXT)
    # Each thread has the same sequences in another order, so that one reference serves them all.
    tokens = np.array([np.roll(first, thread, axis=0) for thread in range(threads)])
    models = [model_of(weights) for _ in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        job = cpu.job(in_threads, pool=pool, models=models, tokens=tokens, logits=unwritten(*tokens.shape, VOCABULARY))
        timed = job.time(seconds, rounds=ROUNDS)
    expected = reference.near_logits(reference.logits(weights, first))
    for thread, logits in enumerate(timed.logits):
        assert np.roll(logits, -thread, axis=0) == expected
    score(timed, tokens=1, scale=tokens.size, **notes("KV", SIZES["target"][0], threads=threads))
