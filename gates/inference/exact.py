"""The kernels in float64, each as a `near` with the bound that float32 arithmetic earns.

Rounding errors of a sum of n terms grow as sqrt(n), not as n, with overwhelming odds. The
worst-case bound would be too loose to notice a missing term in a long row.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from pytest_mangekyo import near

#: One step of float32 at 1, which is two roundings.
STEP = 2.0**-23
EPSILON = 1e-5


def sum_error(terms: int) -> float:
    """As a share of the sum of the terms' sizes. The 1 is for the products."""
    return STEP * (1 + math.sqrt(terms))


def weight_error(scores: np.ndarray) -> float:
    """Of one softmax weight, as a share of it.

    Vulkan's exp may be off by 3 + 2|x| steps, and forming x costs |x| more. A weight and its sum each pay that, the
    sum a second time when it is rescaled, and a division may be off by 3.
    """
    return STEP * (3 * (3 + 3 * float(np.ptp(scores, axis=-1).max())) + 3) + sum_error(scores.shape[-1])


def overflowing(x: np.ndarray) -> np.ndarray:
    """Input for a softmax, which fails on it unless it takes the maximum off."""
    return 100 + 2 * x


def small_to_large(x: np.ndarray) -> np.ndarray:
    """Input for RMSNorm, in whose first rows the 1e-5 under the root outweighs the mean."""
    return x * np.geomspace(1e-3, 10, len(x), dtype=np.float32)[:, None]


def softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True).astype(float))
    return powers / powers.sum(axis=-1, keepdims=True)


def normalised(x: np.ndarray) -> np.ndarray:
    return x / np.sqrt(np.mean(np.square(x, dtype=float), axis=-1, keepdims=True) + EPSILON)


def products(weights: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """W x and its bound, for each row of x. A few weights at a time, since they may be a view of gigabytes."""
    wide = x.astype(float)
    blocks = (weights[start : start + 16].astype(float) for start in range(0, len(weights), 16))
    values, sizes = zip(*((wide @ block.T, np.abs(wide) @ np.abs(block).T) for block in blocks), strict=True)
    return np.concatenate(values, axis=-1), sum_error(x.shape[-1]) * np.concatenate(sizes, axis=-1)


def near_matvec(weights: np.ndarray, x: np.ndarray, *, relu: bool = False) -> Any:
    values, bound = products(weights, x)
    return near(np.maximum(values, 0) if relu else values, atol=bound)


def near_mlp(up: np.ndarray, down: np.ndarray, x: np.ndarray) -> Any:
    hidden, hidden_bound = products(up, x)
    values, bound = products(down, np.maximum(hidden, 0))
    # The hidden layer's errors are independent, so they add up as squares.
    return near(values, atol=bound + np.sqrt(np.square(hidden_bound, dtype=np.float32) @ np.square(down).T))


def near_softmax(x: np.ndarray) -> Any:
    return near(softmax(x), rtol=weight_error(x))


def near_rmsnorm(x: np.ndarray) -> Any:
    # The root halves the sum's error. Vulkan allows 2.5 steps for the mean and 2 for the root, and 1 is the product's.
    return near(normalised(x), rtol=sum_error(x.shape[-1]) / 2 + 5.5 * STEP)


def attention(query: np.ndarray, keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One head's output, and its bound: an error in two scores is that share of their weights' ratio."""
    scores, score_errors = (each / math.sqrt(len(query)) for each in products(keys, query))
    weights = softmax(scores)
    share = 2 * (score_errors + 3 * STEP * np.abs(scores)).max() + weight_error(scores) + sum_error(len(keys))
    return weights @ values, share * (weights @ np.abs(values))


def near_attention(queries: np.ndarray, keys: Iterable[np.ndarray], values: Iterable[np.ndarray]) -> Any:
    """Of several heads."""
    outputs, bounds = zip(*map(attention, queries, keys, values), strict=True)
    return near(np.array(outputs), atol=np.array(bounds))


def near_maxsim(queries: np.ndarray, documents: np.ndarray) -> Any:
    """Each document's sum, over the query's tokens, of the best product with one of its own tokens."""
    best = (documents.astype(float) @ queries.T).max(axis=1)
    sizes = (np.abs(documents) @ np.abs(queries).T).max(axis=1).sum(axis=1)
    return near(best.sum(axis=1), atol=(sum_error(queries.shape[1]) + sum_error(len(queries))) * sizes)
