"""How the family's code is compiled, and two pieces of it in LLVM's own terms. Without numba, importing this skips."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import pytest

try:
    import numba
    from llvmlite import ir
    from numba.core import cgutils
    from numba.extending import intrinsic
except ImportError as reason:
    pytest.skip(f'{reason}: pip install "pytest-mangekyo[inference]"', allow_module_level=True)
if numba.config.DISABLE_JIT:
    pytest.skip("NUMBA_DISABLE_JIT is set, and these cases are about compiled code", allow_module_level=True)

Function = TypeVar("Function", bound=Callable[..., Any])
SINGLE, WORD = ir.FloatType(), ir.IntType(32)
OPTIONS = dict(
    # Sums may be reordered and fused, which vectors need. Infinities stay, as the logarithm of an impossible token.
    fastmath={"reassoc", "contract", "nsz", "arcp", "nnan"},
    error_model="numpy",
    nogil=True,
    # Without numba's runtime, code that would allocate does not compile, and arrays are not reference-counted.
    _nrt=False,
    no_cfunc_wrapper=True,
)


@functools.cache
def _digest(path: Path) -> str:
    """Of a module, and of those beside it that it imports from."""
    source = path.read_bytes()
    imported = [_digest(path.with_stem(name.decode())) for name in re.findall(rb"^from \.(\w+) import", source, re.M)]
    return hashlib.sha256(repr((source, imported, __package__)).encode()).hexdigest()[:12]


def compiled(function: Function) -> Function:
    """Compiled at its first call, and cached beside its source or, where that is read-only, in the user's cache."""
    # numba files its cache by this name, and by itself would not notice a change to a callee in another file.
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename))}"
    dispatcher = numba.njit(**OPTIONS)(function)
    # A callee would otherwise be compiled again for each constant that it is given.
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda types, named: resolve(tuple(map(numba.types.unliteral, types)), named)
    # Raised if neither folder is writable.
    with contextlib.suppress(RuntimeError):
        dispatcher.enable_caching()
    return dispatcher


def _converts_halves(context: Any) -> bool:
    """Elsewhere LLVM would call a library function that is not there. Some virtual machines lack F16C."""
    triple, _, features = context.codegen().magic_tuple()
    return "+f16c" in features.split(",") or triple.startswith(("aarch64", "arm64"))


@intrinsic  # type: ignore[untyped-decorator]
def widened(_: Any, weight: Any) -> Any:
    """A float32 as it is, or the finite float16 that a uint16 holds, since numba has no such type."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if weight == numba.float32:
            return arguments[0]
        if _converts_halves(context):
            return builder.fpext(builder.bitcast(arguments[0], ir.HalfType()), SINGLE)
        # Sign, exponent and fraction go to their places, and a factor makes up for the exponent's other bias.
        placed = builder.and_(builder.shl(builder.sext(arguments[0], WORD), WORD(13)), WORD(0x8FFFE000))
        return builder.fmul(builder.bitcast(placed, SINGLE), SINGLE(2.0**112))

    return (numba.float32(weight), generate) if weight in (numba.float32, numba.uint16) else None


def block_of(lanes: int) -> Any:
    """`block(columns, x, first, y)` sets so many of y, from `first` on, to x @ columns. They stay in one vector."""
    vector = ir.VectorType(SINGLE, lanes)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        columns, x, y = (context.make_array(signature.args[n])(context, builder, arguments[n]) for n in (0, 1, 3))
        stride = builder.extract_value(columns.shape, 1)

        def at(array: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [builder.add(offset, arguments[2])]), vector.as_pointer())

        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, x.nitems) as loop:
            factor = builder.insert_element(vector(None), builder.load(builder.gep(x.data, [loop.index])), WORD(0))
            factors = builder.shuffle_vector(factor, factor, ir.VectorType(WORD, lanes)(None))
            product = builder.fmul(factors, builder.load(at(columns, builder.mul(loop.index, stride)), align=4))
            builder.store(builder.fadd(builder.load(total), product), total)
        builder.store(builder.load(total), at(y, stride.type(0)), align=4)

    def block(_: Any, columns: Any, x: Any, first: Any, y: Any) -> Any:
        return numba.void(numba.float32[:, ::1], numba.float32[::1], numba.intp, numba.float32[::1]), generate

    return intrinsic(block)
