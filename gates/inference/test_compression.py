"""Smaller prompts and smaller keys, each with what it costs in quality beside its rate."""

import math

import numpy as np
import pytest

from pytest_mangekyo import Cpu, Score, near

from . import quality, reference
from .codebooks import code_bytes
from .model import model_of
from .prefill import compress
from .problems import unwritten
from .quantise import round_trips
from .scoring import ROUNDS, Values, notes, tiers
from .weights import SIZES, prompts, weights_of

pytestmark = pytest.mark.inference

CODECS = ("turboquant", "spectralquant", "spectralquant_water")


@pytest.mark.workload(
    "inference_prefill_v1",
    **tiers(
        [
            dict(by="token", length=64, percent=10),
            dict(by="block", length=2048, percent=15),
            dict(by="block", length=2048, percent=85),
        ],
        quick=dict(tokens=2048),
        formal=dict(tokens=32768),
    ),
    allowed=dict(by=("token", "block"), length=range(2, 131073), percent=range(1, 101), tokens=range(1, (1 << 20) + 1)),
)
def test_prefill(cpu: Cpu, score: Score, by: str, length: int, percent: int, tokens: int, seconds: float) -> None:
    """`percent` is the share of tokens to keep, or the share of the best block's score that a block must reach."""
    draft, given = weights_of("draft"), prompts(max(1, tokens // length), length)
    wanted, alpha = math.ceil(percent * length / 100) if by == "token" else 0, percent / 100
    timed = cpu.job(
        compress,
        draft=model_of(draft),
        prompts=given,
        wanted=wanted,
        alpha=alpha,
        importance=unwritten(*given.shape),
        kept=np.zeros_like(given),
        counts=np.zeros(len(given), np.int64),
    ).time(seconds, rounds=ROUNDS)

    # Two scores' errors make their weights' ratio, and a score is three of a logit's six products.
    expected = np.array([reference.importance(draft, prompt) for prompt in given])
    assert timed.importance == near(expected, rtol=2 * reference.LOGIT_ERROR * (1 - np.log(expected)))
    kept = [row[:count].tolist() for row, count in zip(timed.kept, timed.counts, strict=True)]
    assert kept == [
        quality.best_tokens(row, wanted) if wanted else quality.best_blocks(row, alpha) for row in timed.importance
    ]

    pairs = [quality.with_and_without(prompt, own) for prompt, own in zip(given[:64], kept, strict=False)]
    cosine, correlation = np.mean(pairs, axis=0).tolist()
    share, width = timed.counts.mean() / length, SIZES["target"][0]
    figures = dict(kept=share, bytes_per_token=2 * 4 * width * share, cosine=cosine, attention_correlation=correlation)
    score(timed, tokens=1, scale=given.size, **notes("KV", SIZES["draft"][0], **figures))


CASES: list[Values] = [
    *(dict(method="turboquant", bits=bits) for bits in (2, 3, 4)),
    *(dict(method=name, bits=3) for name in CODECS[1:]),
]


@pytest.mark.workload(
    "inference_quant_v1",
    quick=tiers(CASES, quick=dict(width=16, tokens=128))["quick"],
    formal=[case for width in (16, 128) for case in tiers(CASES, formal=dict(width=width, tokens=1024))["formal"]],
    allowed=dict(method=CODECS, bits=range(1, 6), width=range(4, 1025), tokens=range(2, 65537)),
)
def test_quantise(cpu: Cpu, score: Score, method: str, bits: int, width: int, tokens: int, seconds: float) -> None:
    """A token is a key and a value, each stored and read back. The calibration has seen none of them."""
    codec, vectors = quality.codec_of(method, width, bits), quality.keys_like_a_models(11, 2 * tokens, width)
    job = cpu.job(round_trips, codec=codec, vectors=vectors, **quality.buffers(codec, vectors))
    timed = job.time(seconds, rounds=ROUNDS)
    quality.check_round_trip(codec, vectors, timed.codes, timed.restored)
    figures = dict(
        bits_per_number=codec.bits.mean(),
        bytes_per_token=2 * (code_bytes(codec) + timed.lengths.itemsize),
        cosine=quality.cosine(vectors, timed.restored),
        attention_correlation=quality.attention_correlation(vectors, timed.restored),
    )
    score(timed, tokens=1, scale=tokens, **notes("KV", width, **figures))
