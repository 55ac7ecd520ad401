"""Each kernel over the rows of x, because a call from Python would outlast a micro kernel many times over."""

import numpy as np

from .jit import compiled
from .kernels import Array, attention, dot, matvec, maxsim, rmsnorm, softmax, sparse_matvec, ternary_matvec


@compiled
def dots(weights: Array, x: Array, y: Array) -> None:
    for row in range(len(x)):
        y[row] = dot(weights, x[row])


@compiled
def matvecs(weights: Array, x: Array, y: Array, relu: bool) -> None:
    for row in range(len(x)):
        matvec(weights, x[row], y[row], relu)


@compiled
def ternary_matvecs(packed: Array, scales: Array, x: Array, y: Array) -> None:
    for row in range(len(x)):
        ternary_matvec(packed, scales, x[row], y[row])


@compiled
def sparse_matvecs(columns: Array, x: Array, alive: Array, y: Array) -> None:
    for row in range(len(x)):
        sparse_matvec(columns, x[row], alive, y[row])


@compiled
def softmaxes(x: Array, y: Array) -> None:
    for row in range(len(x)):
        softmax(x[row], np.float32(1), y[row])


@compiled
def rmsnorms(x: Array, y: Array) -> None:
    for row in range(len(x)):
        rmsnorm(x[row], y[row])


@compiled
def attentions(x: Array, keys: Array, values: Array, scratch: Array, y: Array) -> None:
    for row in range(len(x)):
        attention(x[row], keys, values, keys.shape[1], scratch, y[row])


@compiled
def maxsims(queries: Array, x: Array, scratch: Array, y: Array) -> None:
    for row in range(len(x)):
        y[row] = maxsim(queries, x[row], scratch)


def dense_mlp(up: Array, down: Array, x: Array, hidden: Array, y: Array) -> None:
    matvecs(up, x, hidden, True)
    matvecs(down, hidden, y, False)


def sparse_mlp(up: Array, columns: Array, x: Array, hidden: Array, alive: Array, y: Array) -> None:
    matvecs(up, x, hidden, True)
    sparse_matvecs(columns, hidden, alive, y)
