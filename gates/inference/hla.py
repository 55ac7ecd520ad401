"""Higher-order linear attention, HLA, and its asymmetric kind, AHLA: a state of constant size in place of a cache.

A value is taken to end in an extra 1. The extra row of each sum is then the divisor's, and comes out last in y.
"""

import numpy as np
from numpy import float32 as f32

from .jit import compiled
from .kernels import Array
from .model import MIXED, SPARE, Model, begin, finish, wipe


def state_of(heads: int, size: int, asymmetric: bool) -> Array:
    """For each head, two sums of size + 1 rows, and for HLA the keys' second moment."""
    return np.zeros((heads, 2 * (size + 1) + (0 if asymmetric else size), size), f32)


@compiled
def hla_step(state: Array, q: Array, k: Array, v: Array, spare: Array, y: Array) -> None:
    size = len(q)
    pairs, overlap, moment = state[: size + 1], state[size + 1 :], state[2 * size + 2 :]
    for j in range(size):
        total = f32(0)
        for i in range(size):
            moment[j, i] += k[j] * k[i]
            total += moment[j, i] * q[i]
        spare[j] = total
    for j in range(size + 1):
        value = v[j] if j < size else f32(1)
        earlier = total = f32(0)
        # Of the tokens before this one: what a key meets here is what the causal mask takes off again.
        for i in range(size):
            earlier += k[i] * pairs[j, i]
        for i in range(size):
            overlap[j, i] += k[i] * earlier
            pairs[j, i] += q[i] * value
            total += spare[i] * pairs[j, i] - q[i] * overlap[j, i]
        y[j] = total


@compiled
def ahla_step(state: Array, q: Array, k: Array, v: Array, y: Array) -> None:
    size = len(q)
    first, second = state[: size + 1], state[size + 1 :]
    for j in range(size + 1):
        value = v[j] if j < size else f32(1)
        once = twice = f32(0)
        for i in range(size):
            first[j, i] += k[i] * value
            once += q[i] * first[j, i]
        for i in range(size):
            second[j, i] += k[i] * once
            twice += q[i] * second[j, i]
        y[j] = twice


@compiled
def linear_passes(model: Model, state: Array, asymmetric: bool, tokens: Array, logits: Array) -> None:
    """Without the divisor."""
    heads, _, size = state.shape
    qkv, mixed, y = model.qkv, model.vectors[MIXED], model.hidden
    for sequence in range(len(tokens)):
        wipe(state)
        for position in range(tokens.shape[1]):
            begin(model, tokens[sequence, position], position)
            for head in range(heads):
                q = qkv[head * size : (head + 1) * size]
                k, v = qkv[(heads + head) * size :], qkv[(2 * heads + head) * size :]
                if asymmetric:
                    ahla_step(state[head], q, k, v, y)
                else:
                    hla_step(state[head], q, k, v, model.vectors[SPARE], y)
                for i in range(size):
                    mixed[head * size + i] = y[i]
            finish(model, logits[sequence, position])
