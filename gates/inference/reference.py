"""The models in float64, a whole sequence at once and without any cache. Attention is written in closed form."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pytest_mangekyo import near

from .exact import normalised, softmax
from .weights import CONTEXT, TEMPERATURE, Weights

#: From queries, keys and values by head, position and dimension, to the outputs.
Attention = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
#: Six products in a row, each off by about 1e-6 of its terms, which are larger than their sum.
LOGIT_ERROR = 2e-5


def scaled_scores(q: np.ndarray, k: np.ndarray) -> np.ndarray:
    return q @ k.mT / np.sqrt(q.shape[-1])


def causal(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
    """There may be more keys than queries, which are then the last positions'."""
    queries, keys = q.shape[-2], k.shape[-2]
    return softmax(np.where(np.tri(queries, keys, keys - queries), scaled_scores(q, k), -np.inf)) @ v


def hla(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
    a = np.tril(q @ k.mT)
    return np.tril(a @ a.mT) @ v


def ahla(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
    a = np.tril(q @ k.mT)
    return a @ a @ v


def _joined(by_head: np.ndarray) -> np.ndarray:
    by_position = by_head.swapaxes(-2, -3)
    return by_position.reshape(*by_position.shape[:-2], -1)


def raven(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
    """What a slot holds of a token is what that wrote, faded by all the rates since."""
    whole = _joined(k)
    bids = 1 / (1 + np.exp(-whole[..., np.arange(16) % whole.shape[-1]]))
    rates = np.where(np.argsort(np.argsort(-bids, stable=True)) < 4, bids, 0)
    rates = (rates / rates.sum(axis=-1, keepdims=True)).mT
    so_far = np.cumsum(rates, axis=-1)
    held = np.tril(np.exp(so_far[..., None, :] - so_far[..., None]) * -np.expm1(-rates)[..., None, :])
    keys, values = (np.einsum("...stu,...hud->...htsd", held, each) for each in (k, v))
    return (softmax(scaled_scores(q[..., None, :], keys)) @ values)[..., 0, :]


def projected(weights: Weights, tokens: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, ...]:
    """The residual stream, and the queries, keys and values."""
    x = normalised(weights.embedding[tokens].astype(float) + weights.position[positions])
    parts = np.split(x @ weights.qkv.T, 3, axis=-1)
    return x, *(part.reshape(*x.shape[:-1], weights.heads, -1).swapaxes(-2, -3) for part in parts)


def hidden(weights: Weights, tokens: np.ndarray, attention: Attention = causal, first: int = 0) -> np.ndarray:
    x, q, k, v = projected(weights, tokens, first + np.arange(tokens.shape[-1]))
    x = x + _joined(attention(q, k, v)) @ weights.out.T
    return x + np.maximum(normalised(x) @ weights.up.T, 0) @ weights.down.T


def logits(weights: Weights, tokens: np.ndarray, attention: Attention = causal, first: int = 0) -> np.ndarray:
    return hidden(weights, tokens, attention, first) @ weights.unembedding.T


def chances(weights: Weights, tokens: np.ndarray, attention: Attention = causal, first: int = 0) -> np.ndarray:
    return softmax(logits(weights, tokens, attention, first) / TEMPERATURE)


def near_logits(expected: np.ndarray) -> Any:
    """Against the largest so far in its sequence, whose rounding a running sum carries along."""
    return near(expected, atol=LOGIT_ERROR * np.maximum.accumulate(np.abs(expected).max(-1, keepdims=True), axis=-2))


def near_chances(expected: np.ndarray) -> Any:
    """An error in two logits, over the temperature, is that share of their chances' ratio."""
    spread = np.ptp(np.log(expected), axis=-1, keepdims=True)
    return near(expected, rtol=2 * LOGIT_ERROR * np.maximum(spread, 1))


def dflash(weights: Weights, token: int, position: int, count: int) -> np.ndarray:
    def after_zeros(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
        own = np.exp((q * k).sum(axis=-1, keepdims=True) / np.sqrt(q.shape[-1]))
        return own / (own + np.arange(position, position + count)[:, None]) * v

    return chances(weights, np.full(count, token), after_zeros, position)


def conditioned(weights: Weights, tokens: np.ndarray, state: np.ndarray) -> np.ndarray:
    def after_state(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
        first = state[: weights.position.shape[1]].reshape(weights.heads, 1, -1)
        return causal(q, np.concatenate([first, k], axis=1), np.concatenate([first, v], axis=1))

    return chances(weights, tokens, after_state, 1)


def importance(weights: Weights, prompt: np.ndarray) -> np.ndarray:
    places = np.arange(len(prompt))
    _, q, k, _ = projected(weights, prompt, places % CONTEXT)
    seen = places[:, None] - np.arange(CONTEXT)
    scores = scaled_scores(q[-1, :, None], k[-1, np.maximum(seen, 0)])[:, 0]
    return softmax(np.where(seen >= 0, scores, -np.inf))[:, 0]
