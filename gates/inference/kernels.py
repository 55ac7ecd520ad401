"""The CPU kernels, as plain loops that LLVM turns into vectors. Each writes into arrays that it is given.

An output that is also an input would send a loop down its scalar path, so none is used that way.
"""

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32

from .jit import block_of, compiled, widened

Array = np.ndarray
block16, block4, block1 = map(block_of, (16, 4, 1))


@compiled
def dot(a: Array, b: Array) -> f32:
    total = f32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled
def matvec(weights: Array, x: Array, y: Array, relu: bool) -> None:
    """Weights are float32, or the bits of float16. Four rows share each load of x; the last may stand in for more."""
    last = len(weights) - 1
    floor = f32(0) if relu else f32(-np.inf)
    for row0 in range(0, last + 1, 4):
        row1, row2, row3 = min(row0 + 1, last), min(row0 + 2, last), min(row0 + 3, last)
        a = b = c = d = f32(0)
        for i in range(len(x)):
            a += widened(weights[row0, i]) * x[i]
            b += widened(weights[row1, i]) * x[i]
            c += widened(weights[row2, i]) * x[i]
            d += widened(weights[row3, i]) * x[i]
        y[row0], y[row1], y[row2], y[row3] = max(a, floor), max(b, floor), max(c, floor), max(d, floor)


@compiled
def project(columns: Array, x: Array, y: Array) -> None:
    """x @ columns, for small matrices, whose rows are too short to repay adding a vector up. Blocks may overlap."""
    if len(y) >= 16:
        for first in range(0, len(y), 16):
            block16(columns, x, min(first, len(y) - 16), y)
    elif len(y) >= 4:
        for first in range(0, len(y), 4):
            block4(columns, x, min(first, len(y) - 4), y)
    else:
        for first in range(len(y)):
            block1(columns, x, first, y)


@compiled
def ternary_matvec(packed: Array, scales: Array, x: Array, y: Array) -> None:
    """A byte holds one column of four rows, each -1, 0 or 1 in two bits, the first row lowest."""
    for group in range(len(packed)):
        a = b = c = d = f32(0)
        for i in range(len(x)):
            byte = i32(packed[group, i])
            a += f32(i32(i32(byte << 30) >> 30)) * x[i]
            b += f32(i32(i32(byte << 28) >> 30)) * x[i]
            c += f32(i32(i32(byte << 26) >> 30)) * x[i]
            d += f32(i32(i32(byte << 24) >> 30)) * x[i]
        row = 4 * group
        y[row], y[row + 1] = a * scales[row], b * scales[row + 1]
        y[row + 2], y[row + 3] = c * scales[row + 2], d * scales[row + 3]


@compiled
def sparse_matvec(columns: Array, x: Array, alive: Array, y: Array) -> None:
    """Reads only the columns whose x is not zero, so the weights lie column by column. `alive` is scratch."""
    count = 0
    for i in range(len(x)):
        alive[count] = i
        count += x[i] != 0
    for j in range(len(y)):
        y[j] = 0
    for k in range(0, count - 3, 4):
        i0, i1, i2, i3 = alive[k], alive[k + 1], alive[k + 2], alive[k + 3]
        a, b, c, d = x[i0], x[i1], x[i2], x[i3]
        for j in range(len(y)):
            y[j] += a * columns[i0, j] + b * columns[i1, j] + c * columns[i2, j] + d * columns[i3, j]
    for k in range(count - count % 4, count):
        i0 = alive[k]
        a = x[i0]
        for j in range(len(y)):
            y[j] += a * columns[i0, j]


@compiled
def softmax(x: Array, scale: f32, y: Array) -> None:
    """Of x * scale, for a scale above 0. libm's exp would be a call for each number, so this has its own."""
    peak = x[0]
    for i in range(len(x)):
        peak = max(peak, x[i])
    total = f32(0)
    for i in range(len(x)):
        # 2 ** twos, as a whole power that goes into the exponent's bits and a series for the rest.
        twos = max((x[i] - peak) * scale * f32(1.442695041), f32(-126))
        whole = i32(twos - f32(0.5))
        rest = (twos - f32(whole)) * f32(0.6931471806)
        series = f32(1 / 24) + rest * (f32(1 / 120) + rest * f32(1 / 720))
        series = f32(1) + rest * (f32(1) + rest * (f32(1 / 2) + rest * (f32(1 / 6) + rest * series)))
        power = series * i32((whole + 127) << 23).view(f32)
        y[i] = power
        total += power
    share = f32(1) / total
    for i in range(len(x)):
        y[i] *= share


@compiled
def rmsnorm(x: Array, y: Array) -> None:
    scale = f32(1) / np.sqrt(dot(x, x) / f32(len(x)) + f32(1e-5))
    for i in range(len(x)):
        y[i] = x[i] * scale


@compiled
def project_wide(columns: Array, x: Array, y: Array) -> None:
    """The same as `project`, but in the order of memory, which a matrix with long rows needs."""
    for j in range(len(y)):
        y[j] = 0
    for i in range(len(x)):
        factor = x[i]
        for j in range(len(y)):
            y[j] += factor * columns[i, j]


@compiled
def attention(query: Array, keys: Array, values: Array, count: int, scratch: Array, y: Array) -> None:
    """One head, over the first `count` positions. Row 1 of `scratch` is left with the weights.

    Keys and values have a row for each dimension, so that vectors run along the positions however small a head is.
    """
    scores, weights = scratch[0][:count], scratch[1][:count]
    if count <= 32:
        project(keys, query, scores)
    else:
        project_wide(keys, query, scores)
    softmax(scores, f32(1) / np.sqrt(f32(len(query))), weights)
    matvec(values, weights, y, False)


@compiled
def maxsim(queries: Array, document: Array, scratch: Array) -> f32:
    total = f32(0)
    for token in range(len(queries)):
        matvec(document, queries[token], scratch, False)
        best = scratch[0]
        for i in range(len(document)):
            best = max(best, scratch[i])
        total += best
    return total
