"""The two micro models' sizes and their random weights. Each has one layer, no biases, and was never trained."""

from typing import NamedTuple

import numpy as np

VOCABULARY, START, CONTEXT, TEMPERATURE = 27, 26, 16, 0.5
#: How many tokens a draft looks ahead, and how many nodes a tree may have.
LOOKAHEAD, BUDGET = 8, 16
#: Width, heads and seed. The MLP is four times as wide.
SIZES = {"target": (16, 4, 42), "draft": (4, 2, 99)}


class Weights(NamedTuple):
    heads: int
    embedding: np.ndarray
    position: np.ndarray
    qkv: np.ndarray
    out: np.ndarray
    up: np.ndarray
    down: np.ndarray
    unembedding: np.ndarray


def weights_of(name: str, context: int = CONTEXT) -> Weights:
    """A longer context adds positions, and changes nothing else."""
    width, heads, seed = SIZES[name]
    rows = (VOCABULARY, context, 3 * width, width, 4 * width)
    shapes = [*((count, width) for count in rows), (width, 4 * width), (VOCABULARY, width)]
    sources = np.random.default_rng(seed).spawn(len(shapes))
    drawn = (source.normal(0, np.sqrt(2 / width), shape) for source, shape in zip(sources, shapes, strict=True))
    return Weights(heads, *(matrix.astype(np.float32) for matrix in drawn))


def draft_of(kind: str) -> Weights:
    """The micro draft has nothing in common with the target. The coarse one is the target with about 4-bit weights."""
    if kind == "micro":
        return weights_of("draft")
    heads, *matrices = weights_of("target")
    return Weights(heads, *(np.round(8 * matrix) / 8 for matrix in matrices))


def with_contrast(weights: Weights, factor: float) -> Weights:
    """Multiplies its logits."""
    return Weights(weights.heads, *weights[1:-1], factor * weights.unembedding)


def prompts(count: int, length: int) -> np.ndarray:
    tokens = np.random.default_rng(0).integers(START, size=(count, length), dtype=np.int64)
    tokens[:, 0] = START
    return tokens
