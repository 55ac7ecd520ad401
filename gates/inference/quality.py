"""What compression should keep, what it costs in quality, and the check on a codec's output."""

import numpy as np

from pytest_mangekyo import near

from . import exact, reference
from .codebooks import code_bytes, spectralquant, turboquant
from .prefill import BLOCK, FIRST, LAST
from .problems import unwritten
from .quantise import Codec
from .scoring import normal
from .weights import weights_of


def keys_like_a_models(seed: int, count: int, width: int) -> np.ndarray:
    """Variances of 10 x 0.8 ** i along fixed random directions, stretched so that any width falls as far as 16 do."""
    directions = np.linalg.qr(normal(8, width, width))[0]
    variances = 10 * 0.8 ** (np.arange(width) * 16 / width)
    return (normal(seed, count, width) * np.sqrt(variances) @ directions).astype(np.float32)


def best_tokens(importance: np.ndarray, wanted: int, prefix: int = FIRST, suffix: int = LAST) -> list[int]:
    places = range(len(importance))
    forced = {*places[:prefix], *places[::-1][:suffix]}
    ranked = sorted(places, key=lambda place: (place not in forced, -importance[place]))
    return sorted(ranked[: max(wanted, len(forced))])


def best_blocks(importance: np.ndarray, alpha: float, sink: int = FIRST, window: int = LAST) -> list[int]:
    is_kept = (
        np.maximum.reduceat(importance, range(0, len(importance), BLOCK)) >= alpha * importance.astype(float).max()
    )
    is_kept[:sink] = is_kept[::-1][:window] = True
    return np.flatnonzero(is_kept.repeat(BLOCK)[: len(importance)]).tolist()


def codec_of(name: str, width: int, bits: int) -> Codec:
    if name == "turboquant":
        return turboquant(np.full(width, bits))
    return spectralquant(keys_like_a_models(10, 4096, width), bits, water=name == "spectralquant_water")


def buffers(codec: Codec, vectors: np.ndarray) -> dict[str, np.ndarray]:
    """The rest of `round_trips`' arguments."""
    count, width = vectors.shape
    codes = np.zeros((count, code_bytes(codec)), np.uint8)
    return dict(rotated=unwritten(width), codes=codes, lengths=unwritten(count), restored=unwritten(count, width))


def check_round_trip(codec: Codec, vectors: np.ndarray, codes: np.ndarray, restored: np.ndarray) -> None:
    """Every code names the nearest centroid, and every vector is what its codes say."""
    width = vectors.shape[1]
    fields = np.split(np.unpackbits(codes, axis=1, bitorder="little"), np.cumsum(codec.bits), axis=1)[:-1]
    numbers = np.array([field @ (1 << np.arange(field.shape[1])) for field in fields]).T
    chosen = codec.centroids[np.arange(width), numbers].astype(float)
    lengths = np.linalg.norm(vectors.astype(float), axis=1, keepdims=True)
    rotated = np.divide(vectors, lengths, out=np.zeros(vectors.shape), where=lengths > 0) @ codec.rotation.T
    least = np.array(
        [np.abs(own[:, None] - book).min(axis=1) for own, book in zip(rotated.T, codec.centroids, strict=True)]
    ).T
    # A product of two unit vectors, and the length, each err by this. Across an edge, that counts twice.
    error = 2 * exact.sum_error(width)
    assert np.abs(rotated - chosen) == near(least, atol=2 * error)
    sizes = lengths * np.linalg.norm(chosen, axis=1, keepdims=True)
    assert restored == near(lengths * chosen @ codec.rotation, atol=error * sizes)


def distortion(vectors: np.ndarray, restored: np.ndarray) -> float:
    """The mean squared error of a unit vector."""
    return float(np.mean(np.square(restored - vectors).sum(axis=1) / np.square(vectors).sum(axis=1), dtype=float))


def cosine(vectors: np.ndarray, restored: np.ndarray) -> float:
    lengths = np.linalg.norm(vectors, axis=-1) * np.linalg.norm(restored, axis=-1)
    return float(np.mean((vectors * restored).sum(axis=-1) / lengths, dtype=float))


def correlation(*pair: np.ndarray) -> float:
    """Pearson's; the mean over the rows."""
    return cosine(*(each - each.mean(axis=-1, keepdims=True) for each in pair))


def attention_correlation(keys: np.ndarray, restored: np.ndarray) -> float:
    """Between 64 queries' scores against the true keys and against the restored ones."""
    return correlation(*(normal(9, 64, keys.shape[1]) @ each.T for each in (keys, restored)))


def with_and_without(prompt: np.ndarray, kept: list[int]) -> tuple[float, float]:
    """The target's attention at the prompt's end, over all and over `kept`: outputs' cosine, weights' correlation."""
    places = np.arange(len(prompt))
    _, q, k, v = reference.projected(weights_of("target", len(prompt)), prompt, places)
    scores = reference.scaled_scores(q[:, -1:], k)
    whole, cut = exact.softmax(scores), exact.softmax(np.where(np.isin(places, kept), scores, -np.inf))
    return cosine((whole @ v).ravel(), (cut @ v).ravel()), correlation(whole, cut)
