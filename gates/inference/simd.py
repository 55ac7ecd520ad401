"""The kernels that build and update a model's state, each followed by its loop over a batch."""

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint64 as u64

from .hla import ahla_step, hla_step
from .intrinsics import PANEL, in_order, panel_product
from .jit import compiled
from .kernels import Array
from .model import wipe

#: ln 2 in two parts. The first has so few bits that its product with any exponent is exact.
LN2_HIGH, LN2_LOW = f32(355 / 512), f32(np.log(2) - 355 / 512)


@in_order
def exp(x: Array, y: Array) -> None:
    """As 2 ** whole times a series for the rest. It overflows, underflows and passes a NaN on as libm's does."""
    for i in range(len(x)):
        held = f32(89) if x[i] > f32(89) else x[i]
        held = f32(-104) if held < f32(-104) else held
        # The sum has no room for a fraction, so its low bits are the nearest whole number.
        shifted = f32(held * f32(1.442695041) + f32(3 << 22))
        whole = shifted - f32(3 << 22)
        rest = held - whole * LN2_HIGH - whole * LN2_LOW
        series = f32(1 / 24) + rest * (f32(1 / 120) + rest * (f32(1 / 720) + rest * f32(1 / 5040)))
        series = f32(1) + rest * (f32(1) + rest * (f32(1 / 2) + rest * (f32(1 / 6) + rest * series)))
        # In two factors, since a float32 holds neither 2 ** 128 nor 2 ** -150.
        exponents = i32(shifted.view(i32) + 2 * 127 - 0x4B400000)
        half = i32(exponents >> 1)
        y[i] = series * i32(half << 23).view(f32) * i32((exponents - half) << 23).view(f32)


@compiled
def exps(x: Array, y: Array) -> None:
    for row in range(len(x)):
        exp(x[row], y[row])


@compiled
def decay_write(kept: f32, added: f32, x: Array, y: Array) -> None:
    for i in range(len(x)):
        y[i] = kept * y[i] + added * x[i]


@compiled
def decay_writes(kept: f32, added: f32, x: Array, y: Array) -> None:
    """All into one slot."""
    wipe(y)
    for row in range(len(x)):
        decay_write(kept, added, x[row], y)


@compiled
def add_outer(a: Array, b: Array, y: Array) -> None:
    for i in range(len(a)):
        factor = a[i]
        for j in range(len(b)):
            y[i, j] += factor * b[j]


@compiled
def add_outers(a: Array, b: Array, y: Array) -> None:
    """All into one sum."""
    wipe(y)
    for row in range(len(a)):
        add_outer(a[row], b[row], y)


def gram_scratch(rows: int, columns: int) -> dict[str, Array]:
    return dict(panels=np.zeros((-(-columns // PANEL), rows, PANEL), f32), sums=np.zeros((PANEL, PANEL), f32))


@compiled
def gram(x: Array, panels: Array, sums: Array, y: Array) -> None:
    """The upper triangle of x.T @ x. It works on a copy of x in panels, whose rows follow each other in memory."""
    rows, columns = x.shape
    for right in range(len(panels)):
        start = right * PANEL
        width = min(PANEL, columns - start)
        # Unsigned indices spare the test for a negative one, which would keep these loops scalar.
        for row in range(rows):
            for j in range(width):
                panels[right, row, j] = x[row, u64(start + j)]
        for left in range(right + 1):
            height = PANEL if left < right else width
            panel_product(panels[left], panels[right], height, sums)
            for i in range(height):
                for j in range(0 if left < right else i, width):
                    y[left * PANEL + i, u64(start + j)] = sums[i, u64(j)]


@compiled
def grams(x: Array, panels: Array, sums: Array, y: Array) -> None:
    for number in range(len(x)):
        gram(x[number], panels, sums, y[number])


@compiled
def hla_steps(q: Array, k: Array, v: Array, state: Array, spare: Array, y: Array) -> None:
    """One head, through each sequence in turn."""
    for sequence in range(len(q)):
        wipe(state)
        for token in range(q.shape[1]):
            hla_step(state, q[sequence, token], k[sequence, token], v[sequence, token], spare, y[sequence, token])


@compiled
def ahla_steps(q: Array, k: Array, v: Array, state: Array, y: Array) -> None:
    for sequence in range(len(q)):
        wipe(state)
        for token in range(q.shape[1]):
            ahla_step(state, q[sequence, token], k[sequence, token], v[sequence, token], y[sequence, token])
