"""What the SIMD kernels need of LLVM and a plain loop cannot say: sums that stay in registers, and a fixed order."""

from typing import Any

import numpy as np

from .jit import SINGLE, WORD, Function, compiled

# isort: split
import numba
from llvmlite import ir
from numba.core import cgutils, registry
from numba.extending import intrinsic

_FEATURES = registry.cpu_target.target_context.codegen().magic_tuple()[2].split(",")
#: A tile's rows and columns. Its sums fill eight registers, which keeps two multiply-add units busy.
TILE_ROWS, PANEL = 4, 32 if "+avx512f" in _FEATURES else 16


def in_order(function: Function) -> Function:
    """As `compiled`, but no sum is reordered and a NaN stays one."""
    dispatcher: Any = compiled(function)
    dispatcher.targetoptions["fastmath"] = {"contract"}
    return dispatcher


@intrinsic  # type: ignore[untyped-decorator]
def _tile(_: Any, left: Any, first: Any, right: Any, sums: Any) -> Any:
    vector = ir.VectorType(SINGLE, PANEL)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        left, right, sums = (context.make_array(signature.args[n])(context, builder, arguments[n]) for n in (0, 2, 3))
        index = arguments[1].type

        def row_of(array: Any, row: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [row])

        totals = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(TILE_ROWS)]
        with cgutils.for_range(builder, builder.extract_value(left.shape, 0)) as loop:
            numbers = builder.load(row_of(right, loop.index), align=4)
            start = builder.gep(left.data, [builder.add(builder.mul(loop.index, index(PANEL)), arguments[1])])
            for row, total in enumerate(totals):
                factor = builder.insert_element(vector(None), builder.load(builder.gep(start, [index(row)])), WORD(0))
                factors = builder.shuffle_vector(factor, factor, ir.VectorType(WORD, PANEL)(None))
                builder.store(builder.fadd(builder.load(total), builder.fmul(factors, numbers)), total)
        for row, total in enumerate(totals):
            builder.store(builder.load(total), row_of(sums, builder.add(arguments[1], index(row))), align=4)

    matrix = numba.float32[:, ::1]
    return numba.void(matrix, numba.intp, matrix, matrix), generate


@compiled
def panel_product(left: np.ndarray, right: np.ndarray, count: int, sums: np.ndarray) -> None:
    """At least the first `count` rows of left.T @ right. All three are PANEL wide."""
    for first in range(0, count, TILE_ROWS):
        _tile(left, first, right, sums)
