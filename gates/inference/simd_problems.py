"""For each SIMD kernel: a batch of seeded inputs, the call that works on it, and `y` in float64 with its bound."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pytest_mangekyo import near

from . import reference, simd
from .exact import STEP, sum_error
from .hla import state_of
from .problems import Problem, unwritten
from .scoring import normal

#: The series is cut off within a tenth of a step, and its roundings come to under one. The reference is rounded too.
EXP_ULP = 2


def exp(batch: int, rows: int, columns: int) -> Problem:
    """Over all that gives a normal float32. Subnormal results would time the processor's slow path."""
    x = np.random.default_rng(2).uniform(-87, 88, (batch, columns)).astype(np.float32)
    expected = np.exp(x, dtype=float).astype(np.float32)
    return Problem(simd.exps, dict(x=x, y=unwritten(*x.shape)), near(expected, ulp=EXP_ULP))


def decay_write(batch: int, rows: int, columns: int) -> Problem:
    """So slow a decay that a third of the first write is left at the end, and none can go missing unseen."""
    kept, added, x = np.float32(np.exp(-1 / batch)), np.float32(0.3), normal(2, batch, columns)
    shares = float(added) * float(kept) ** np.arange(batch)[::-1]
    # A write rounds twice.
    expected = near(shares @ x, atol=sum_error(2 * batch) * (shares @ np.abs(x)))
    return Problem(simd.decay_writes, dict(kept=kept, added=added, x=x, y=unwritten(columns)), expected, 3 * columns)


def outer(batch: int, rows: int, columns: int) -> Problem:
    a, b = normal(1, batch, rows), normal(2, batch, columns)
    expected = near(a.T.astype(float) @ b, atol=sum_error(batch) * (np.abs(a.T) @ np.abs(b)))
    return Problem(simd.add_outers, dict(a=a, b=b, y=unwritten(rows, columns)), expected, 2 * rows * columns)


def gram(batch: int, rows: int, columns: int) -> Problem:
    """Of `rows` vectors. What lies below the diagonal must stay 0."""
    x = normal(2, batch, rows, columns)
    y = np.triu(unwritten(batch, columns, columns))
    expected = near(np.triu(x.mT.astype(float) @ x), atol=sum_error(rows) * np.triu(np.abs(x.mT) @ np.abs(x)))
    arguments = dict(x=x, **simd.gram_scratch(rows, columns), y=y)
    return Problem(simd.grams, arguments, expected, rows * columns * (columns + 1))


def steps(batch: int, rows: int, columns: int, asymmetric: bool) -> Problem:
    """Sequences of `rows` tokens through a head of `columns`. An output ends in its divisor, as if v ended in a 1."""
    q, k, v = (normal(seed, batch, rows, columns) for seed in (1, 2, 3))
    wide = [q.astype(float), k.astype(float), np.concatenate([v, np.ones((batch, rows, 1))], axis=-1)]
    arguments = dict(q=q, k=k, v=v, state=state_of(1, columns, asymmetric)[0], y=unwritten(batch, rows, columns + 1))
    q_size, k_size, v_size = map(np.abs, wide)
    if asymmetric:
        values, sizes = reference.ahla(*wide), reference.ahla(q_size, k_size, v_size)
    else:
        # A step first adds up all pairs of tokens so far, and then takes off those that the mask hides.
        meetings = q_size @ k_size.mT
        values, sizes = reference.hla(*wide), 2 * np.tril(np.tril(meetings) @ meetings.mT) @ v_size
        arguments["spare"] = unwritten(columns)
    # Each term passes through two sums over the tokens and two over the head.
    expected = near(values, atol=(sum_error(2 * (rows + columns)) + STEP) * sizes)
    return Problem(simd.ahla_steps if asymmetric else simd.hla_steps, arguments, expected)


PROBLEMS: dict[str, Callable[[int, int, int], Problem]] = {
    "gram": gram,
    "outer": outer,
    "exp": exp,
    "decay_write": decay_write,
    "hla_step": partial(steps, asymmetric=False),
    "ahla_step": partial(steps, asymmetric=True),
}
