"""One token's pass through a model. Every kind of cache goes between `begin` and `finish`."""

from typing import NamedTuple

import numpy as np

from .jit import compiled
from .kernels import Array, attention, project, rmsnorm
from .weights import VOCABULARY, Weights

#: The rows of `Model.vectors`. X is the residual stream, and at the end the hidden state.
X, SPARE, MIXED = range(3)


class Model(NamedTuple):
    """Weights, with all that a pass writes. Both models have one type, and so share their machine code."""

    #: With all but the two tables transposed.
    weights: Weights
    vectors: Array
    #: Query, key and value, end to end.
    qkv: Array
    hidden: Array
    logits: Array
    scores: Array
    #: The flat cache: keys and values, by head, dimension and slot.
    cache: Array


def _apart(array: Array) -> Array:
    """A copy on cache lines of its own, so that no vector straddles two and no two threads write to one."""
    line = 128 // array.itemsize
    memory = np.zeros(array.size + 2 * line, array.dtype)
    copy = memory[-memory.ctypes.data // array.itemsize % line :][: array.size].reshape(array.shape)
    copy[:] = array
    return copy


def model_of(weights: Weights) -> Model:
    context, width = weights.position.shape
    cache = (2, weights.heads, width // weights.heads, context)
    shapes = [(3, width), (3 * width,), (4 * width,), (VOCABULARY,), (2, context), cache]
    own = Weights(weights.heads, *map(_apart, weights[1:3]), *(_apart(matrix.T) for matrix in weights[3:]))
    return Model(own, *(_apart(np.zeros(shape, np.float32)) for shape in shapes))


@compiled
def begin(model: Model, token: int, position: int) -> None:
    weights, x, spare = model.weights, model.vectors[X], model.vectors[SPARE]
    for i in range(len(x)):
        spare[i] = weights.embedding[token, i] + weights.position[position, i]
    rmsnorm(spare, x)
    project(weights.qkv, x, model.qkv)


@compiled
def finish(model: Model, logits: Array) -> None:
    """From the heads' outputs in MIXED."""
    weights, x, spare = model.weights, model.vectors[X], model.vectors[SPARE]
    project(weights.out, model.vectors[MIXED], spare)
    for i in range(len(x)):
        x[i] += spare[i]
    rmsnorm(x, spare)
    project(weights.up, spare, model.hidden)
    for i in range(len(model.hidden)):
        model.hidden[i] = max(model.hidden[i], np.float32(0))
    project(weights.down, model.hidden, spare)
    for i in range(len(x)):
        x[i] += spare[i]
    project(weights.unembedding, x, logits)


@compiled
def store(qkv: Array, cache: Array, slot: int) -> None:
    _, heads, size, _ = cache.shape
    for part in range(2):
        for head in range(heads):
            for i in range(size):
                cache[part, head, i, slot] = qkv[((1 + part) * heads + head) * size + i]


@compiled
def attend(model: Model, slots: int) -> None:
    """To the first `slots` of the flat cache."""
    cache, mixed = model.cache, model.vectors[MIXED]
    _, heads, size, _ = cache.shape
    for head in range(heads):
        start, stop = head * size, (head + 1) * size
        attention(model.qkv[start:stop], cache[0, head], cache[1, head], slots, model.scores, mixed[start:stop])


@compiled
def step(model: Model, token: int, position: int, logits: Array) -> None:
    """With the flat cache, which a step at an earlier position rolls back."""
    begin(model, token, position)
    store(model.qkv, model.cache, position)
    attend(model, position + 1)
    finish(model, logits)


@compiled
def wipe(array: Array) -> None:
    numbers = array.flat
    for i in range(array.size):
        numbers[i] = 0


@compiled
def flat_passes(model: Model, tokens: Array, logits: Array) -> None:
    for sequence in range(len(tokens)):
        for position in range(tokens.shape[1]):
            step(model, tokens[sequence, position], position, logits[sequence, position])
