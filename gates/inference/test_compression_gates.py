"""Gates of compression: the right tokens are kept, and the codecs reach the distortion that theory gives them."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo import near

from . import exact, quality
from .codebooks import MOST_BITS, code_bytes, codec_from, leading, spectral_bits, turboquant, water_filled
from .prefill import BLOCK, keep_blocks, keep_tokens
from .quantise import Codec, round_trips
from .scoring import GATE, SEEDED, normal

pytestmark = GATE

#: A unit vector's squared error under Lloyd-Max centroids, by width and then from 1 to 4 bits.
DISTORTIONS = {128: (0.361, 0.116, 0.034, 0.0093), 16: (0.3432, 0.1058, 0.0301, 0.0081)}
SEEDS = st.integers(0, 2**32)
ENDS = st.integers(0, 3)
SPECTRA = st.lists(st.floats(1e-3, 1e3), min_size=1, max_size=24).map(lambda values: np.sort(values)[::-1])


def tied_scores(seed: int, length: int) -> np.ndarray:
    """Most are small, so that blocks differ, and many are equal."""
    return np.round(1 / np.random.default_rng(seed).integers(1, 200, length), 2).astype(np.float32)


@SEEDED
@given(seed=SEEDS, length=st.integers(1, 100), percent=st.integers(1, 100), prefix=ENDS, suffix=ENDS)
def test_the_best_tokens_are_kept_in_order(seed: int, length: int, percent: int, prefix: int, suffix: int) -> None:
    importance, kept = tied_scores(seed, length), np.zeros(length, np.int64)
    wanted = math.ceil(percent * length / 100)
    count = keep_tokens(importance, wanted, prefix, suffix, kept)
    assert count == min(length, max(wanted, prefix + suffix))
    assert kept[:count].tolist() == quality.best_tokens(importance, wanted, prefix, suffix)
    assert kept[: keep_tokens(importance, length, prefix, suffix, kept)].tolist() == list(range(length))


@SEEDED
@given(seed=SEEDS, length=st.integers(1, 12 * BLOCK), sink=ENDS, window=ENDS)
def test_fewer_blocks_are_kept_as_alpha_rises(seed: int, length: int, sink: int, window: int) -> None:
    importance, room = tied_scores(seed, length), np.zeros(length, np.int64)
    before = set(range(length))
    for alpha in (0.0, 0.15, 0.5, 0.85, 1.0):
        kept = room[: keep_blocks(importance, alpha, sink, window, room)].tolist()
        assert kept == quality.best_blocks(importance, alpha, sink, window)
        assert {int(importance.argmax()), *range(min(length, sink * BLOCK))} <= set(kept) <= before
        before = set(kept)


def restored(codec: Codec, vectors: np.ndarray) -> np.ndarray:
    buffers = quality.buffers(codec, vectors)
    round_trips(codec, vectors, **buffers)
    return buffers["restored"]


@pytest.mark.parametrize("width", DISTORTIONS)
@pytest.mark.parametrize("bits", [1, 2, 3, 4])
def test_turboquants_distortion(width: int, bits: int) -> None:
    """Half a million coordinates leave a sampling error under 0.5%."""
    codec, vectors = turboquant(np.full(width, bits)), normal(bits, (1 << 19) // width, width)
    assert codec.rotation.astype(float) @ codec.inverse == near(np.eye(width), atol=exact.STEP)
    distortion = quality.distortion(vectors, restored(codec, vectors))
    assert distortion == near(DISTORTIONS[width][bits - 1], rtol=0.03)
    assert 1 <= distortion * 4**bits <= math.sqrt(3) * math.pi / 2


@SEEDED
@given(seed=SEEDS, width=st.integers(4, 24))
def test_codes_of_any_widths_are_packed_and_unpacked(seed: int, width: int) -> None:
    source = np.random.default_rng(seed)
    bits, books = source.integers(1, MOST_BITS + 1, width), np.sort(source.uniform(-1, 1, (width, 1 << MOST_BITS)))
    rotation = np.linalg.qr(normal(seed, width, width))[0]
    codec = codec_from(rotation, [book[:: len(book) >> own] for book, own in zip(books, bits, strict=True)])
    vectors = normal(seed + 1, 8, width) * np.arange(8, dtype=np.float32)[:, None]
    buffers = quality.buffers(codec, vectors)
    round_trips(codec, vectors, **buffers)
    assert code_bytes(codec) == math.ceil(sum(bits) / 8)
    quality.check_round_trip(codec, vectors, buffers["codes"], buffers["restored"])


@SEEDED
@given(eigenvalues=SPECTRA, average=st.integers(1, MOST_BITS - 1))
def test_spectral_bits_follow_the_eigenvalues(eigenvalues: np.ndarray, average: int) -> None:
    count = leading(eigenvalues)
    assert 1 <= count <= len(eigenvalues)
    plain, filled = (spectral_bits(eigenvalues, average, water) for water in (False, True))
    assert (plain - plain[0]).tolist() == [0] * count + [-1] * (len(plain) - count)
    assert abs(plain.mean() - average) <= (1 if average == 1 else 0.5)
    assert (filled.sum(), filled[count:].tolist()) == (plain.sum(), plain[count:].tolist())
    assert np.all(np.diff(filled[:count]) <= 0)


@SEEDED
@given(eigenvalues=SPECTRA, spare=st.integers(0, 20))
def test_water_filling_equals_brute_force(eigenvalues: np.ndarray, spare: int) -> None:
    eigenvalues = eigenvalues[:4]
    budget = min(len(eigenvalues) + spare, MOST_BITS * len(eigenvalues))
    bits = water_filled(eigenvalues, budget)
    ways = np.array([*itertools.product(range(1, MOST_BITS + 1), repeat=len(bits))])
    ways = ways[ways.sum(axis=1) == budget]
    assert bits.tolist() in ways.tolist()
    # Equal eigenvalues may swap their bits, and so the order of a sum of four.
    assert 4.0**-bits @ eigenvalues == near((4.0**-ways @ eigenvalues).min(), ulp=4)


@pytest.mark.parametrize("method", ["spectralquant", "spectralquant_water"])
def test_spectralquant_beats_turboquant_with_as_many_bits(method: str) -> None:
    """On keys that the calibration has not seen. Its error is about a third less, and a tenth is far beyond chance."""
    spectral, keys = quality.codec_of(method, 16, 3), quality.keys_like_a_models(12, 4096, 16)
    even = turboquant((spectral.bits.sum() + np.arange(16)) // 16)
    ours, theirs = (quality.distortion(keys, restored(each, keys)) for each in (spectral, even))
    assert ours < 0.9 * theirs
