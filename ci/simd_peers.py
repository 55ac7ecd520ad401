"""The peers of the SIMD kernels: SciPy's BLAS, called from compiled loops so that Python costs it nothing, and np.exp.

Each takes the arguments of our kernel that it names. BLAS reads a matrix by columns, and so sees the transpose of ours.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import get_cython_function_address

Array = np.ndarray


def _blas(name: str, arguments: int) -> Any:
    address = get_cython_function_address("scipy.linalg.cython_blas", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)


def _compiled(function: Callable[..., None]) -> Callable[..., None]:
    return numba.njit(_nrt=False, error_model="numpy")(function)


sscal, saxpy, sger, ssyrk, sgemv = map(_blas, ("sscal", "saxpy", "sger", "ssyrk", "sgemv"), (4, 6, 9, 10, 11))
# Fortran takes each number and letter by its address, so these are arrays to point into.
COUNTS, FACTORS = np.arange(1 << 15, dtype=np.int32), np.array([0, 1, -1], np.float32)
LETTERS = np.frombuffer(b"NTL", np.uint8)
_COUNTS = COUNTS.ctypes.data
ZERO, ONE, MINUS_ONE = (FACTORS[n:].ctypes.data for n in range(3))
PLAIN, TRANSPOSED, LOWER = (LETTERS[n:].ctypes.data for n in range(3))
NEXT = COUNTS[1:].ctypes.data


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def count(number: int) -> int:
    return _COUNTS + 4 * number


@_compiled
def add_outer(a: Array, b: Array, y: Array) -> None:
    sger(count(len(b)), count(len(a)), ONE, b.ctypes, NEXT, a.ctypes, NEXT, y.ctypes, count(len(b)))


@_compiled
def matvec(factor: int, matrix: Array, x: Array, kept: int, y: Array) -> None:
    width = count(len(x))
    sgemv(TRANSPOSED, width, count(len(matrix)), factor, matrix.ctypes, width, x.ctypes, NEXT, kept, y.ctypes, NEXT)


@_compiled
def gram(x: Array, y: Array) -> None:
    rows, columns = count(x.shape[1]), count(x.shape[2])
    for number in range(len(x)):
        ssyrk(LOWER, PLAIN, columns, rows, ONE, x[number].ctypes, columns, ZERO, y[number].ctypes, columns)


@_compiled
def outer(a: Array, b: Array, y: Array) -> None:
    y.fill(0)
    for row in range(len(a)):
        add_outer(a[row], b[row], y)


def exp(x: Array, y: Array) -> None:
    np.exp(x, out=y)


@_compiled
def _decay_writes(factors: Array, x: Array, y: Array) -> None:
    y.fill(0)
    for row in range(len(x)):
        sscal(count(len(y)), factors.ctypes, y.ctypes, NEXT)
        saxpy(count(len(y)), factors[1:].ctypes, x[row].ctypes, NEXT, y.ctypes, NEXT)


def decay_write(kept: float, added: float, x: Array, y: Array) -> None:
    _decay_writes(np.array([kept, added], np.float32), x, y)


@_compiled
def _steps(q: Array, k: Array, v: Array, state: Array, value: Array, spare: Array, y: Array) -> None:
    size = q.shape[2]
    first, second, moment = state[: size + 1], state[size + 1 : 2 * size + 2], state[2 * size + 2 :]
    for sequence in range(len(q)):
        state.fill(0)
        for token in range(q.shape[1]):
            query, key, out = q[sequence, token], k[sequence, token], y[sequence, token]
            for i in range(size):
                value[i] = v[sequence, token, i]
            if len(moment):
                matvec(ONE, first, key, ZERO, spare)
                add_outer(spare, key, second)
                add_outer(key, key, moment)
                add_outer(value, query, first)
                matvec(ONE, moment, query, ZERO, spare)
                matvec(ONE, first, spare[:size], ZERO, out)
                matvec(MINUS_ONE, second, query, ONE, out)
            else:
                add_outer(value, key, first)
                matvec(ONE, first, query, ZERO, spare)
                add_outer(spare, key, second)
                matvec(ONE, second, query, ZERO, out)


def steps(q: Array, k: Array, v: Array, state: Array, y: Array) -> None:
    value, spare = np.ones((2, y.shape[2]), np.float32)
    _steps(q, k, v, state, value, spare, y)


#: By kernel: the peer's name, and its function.
PEERS: dict[str, tuple[str, Callable[..., None]]] = {
    "gram": ("ssyrk", gram),
    "outer": ("sger", outer),
    "exp": ("np.exp", exp),
    "decay_write": ("sscal and saxpy", decay_write),
    "hla_step": ("sger and sgemv", steps),
    "ahla_step": ("sger and sgemv", steps),
}
