"""For each CPU kernel: a batch of seeded inputs, the call that works on it, and what must come out as `y`."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from . import batches, exact
from .scoring import normal


class Problem(NamedTuple):
    function: Callable[..., None]
    arguments: dict[str, Any]
    expected: Any
    #: Of one call of the kernel, as its dense form would count them. None where multiply-adds are not the work.
    flops: int | None = None


def unwritten(*shape: int) -> np.ndarray:
    return np.full(shape, np.nan, np.float32)


def dot(batch: int, rows: int, columns: int) -> Problem:
    weights, x = normal(1, columns), normal(2, batch, columns)
    arguments = dict(weights=weights, x=x, y=unwritten(batch))
    return Problem(batches.dots, arguments, exact.near_matvec(x, weights), 2 * columns)


def matvec(batch: int, rows: int, columns: int, relu: bool = False, half: bool = False) -> Problem:
    weights, x = normal(1, rows, columns).astype(np.float16 if half else np.float32), normal(2, batch, columns)
    arguments = dict(weights=weights.view(np.uint16) if half else weights, x=x, y=unwritten(batch, rows), relu=relu)
    return Problem(batches.matvecs, arguments, exact.near_matvec(weights, x, relu=relu), 2 * weights.size)


def sparse(batch: int, rows: int, columns: int) -> Problem:
    """Half of x is zero, as after a ReLU."""
    weights, x = normal(1, columns, rows), np.maximum(normal(2, batch, columns), 0)
    arguments = dict(columns=weights, x=x, alive=np.zeros(columns, np.uint32), y=unwritten(batch, rows))
    return Problem(batches.sparse_matvecs, arguments, exact.near_matvec(weights.T, x), 2 * weights.size)


def ternary(batch: int, rows: int, columns: int) -> Problem:
    """Rows come in fours."""
    rows += -rows % 4
    signs = np.random.default_rng(1).integers(-1, 2, (rows, columns), np.int8)
    packed = sum((signs[row::4].view(np.uint8) & 3) << 2 * row for row in range(4))
    scales, x = normal(3, rows), normal(2, batch, columns)
    arguments = dict(packed=packed, scales=scales, x=x, y=unwritten(batch, rows))
    return Problem(batches.ternary_matvecs, arguments, exact.near_matvec(signs * scales[:, None], x), 2 * signs.size)


def softmax(batch: int, rows: int, columns: int) -> Problem:
    x = exact.overflowing(normal(2, batch, columns))
    return Problem(batches.softmaxes, dict(x=x, y=unwritten(*x.shape)), exact.near_softmax(x))


def rmsnorm(batch: int, rows: int, columns: int) -> Problem:
    x = exact.small_to_large(normal(2, batch, columns))
    return Problem(batches.rmsnorms, dict(x=x, y=unwritten(*x.shape)), exact.near_rmsnorm(x))


def attention(batch: int, rows: int, columns: int) -> Problem:
    """A head of `columns`, over `rows` positions."""
    x, keys, values = normal(2, batch, columns), normal(3, columns, rows), normal(4, columns, rows)
    arguments = dict(x=x, keys=keys, values=values, scratch=np.zeros((2, rows), np.float32), y=unwritten(*x.shape))
    return Problem(
        batches.attentions, arguments, exact.near_attention(x, [keys.T] * batch, [values.T] * batch), 4 * keys.size
    )


def maxsim(batch: int, rows: int, columns: int) -> Problem:
    """Documents of `rows` tokens, against a query of up to 32."""
    queries, x = normal(1, min(32, rows), columns), normal(2, batch, rows, columns)
    arguments = dict(queries=queries, x=x, scratch=np.zeros(rows, np.float32), y=unwritten(batch))
    return Problem(batches.maxsims, arguments, exact.near_maxsim(queries, x), 2 * queries.size * rows)


PROBLEMS: dict[str, Callable[[int, int, int], Problem]] = {
    "dot": dot,
    "matvec": matvec,
    "matvec_relu": partial(matvec, relu=True),
    "matvec_fp16": partial(matvec, half=True),
    "matvec_sparse": sparse,
    "matvec_ternary": ternary,
    "softmax": softmax,
    "rmsnorm": rmsnorm,
    "attention": attention,
    "maxsim": maxsim,
}
