"""Fast approximations: numpy's float64 result, within the bound that the PTX manual gives each."""

import math
from collections.abc import Callable

import numpy as np

from .rules import Expected, Operation, Span, rule

_FUNCTIONS: dict[str, Callable[..., np.float64]] = {
    "div": np.divide,
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sin": np.sin,
    "cos": np.cos,
    "lg2": np.log2,
    "ex2": np.exp2,
    "tanh": np.tanh,
}
#: Units in the last place, from the correctly rounded result.
_ULPS = {("div", "f32"): 2, ("rcp", "f32"): 1, ("ex2", "f32"): 2}
#: Powers of two.
_RELATIVE = {
    ("sqrt", "f32"): -23,
    ("rsqrt", "f32"): -22.9,
    ("lg2", "f32"): -22,
    ("tanh", "f32"): -11,
    ("ex2", "f16"): -9.9,
    ("ex2", "bf16"): -7,
    # The manual gives these two no bound. With .ftz they read and write 20 bits of fraction: cutting the source,
    # cutting the result and a last bit of error are 2**-20 each. Without it, they are at least as good.
    ("rcp", "f64"): math.log2(3) - 20,
    ("rsqrt", "f64"): math.log2(3) - 20,
}
_ABSOLUTE = {("tanh", "f16"): -10.987, ("tanh", "bf16"): -8}


def _error(op: Operation, x: float, true: float) -> float | None:
    key = op.name, op.type
    if op.name in ("sin", "cos"):
        return 2**-20.5 if abs(x) <= 2 * math.pi else 2**-14.7 if abs(x) <= 100 * math.pi else None
    if op.name == "lg2" and 0.5 < x < 2:
        return 2**-22
    if key in _ABSOLUTE:
        return 2 ** _ABSOLUTE[key]
    return 2 ** _RELATIVE[key] * abs(true) if key in _RELATIVE else None


@rule("float", "rsqrt sin cos lg2 ex2 tanh", "approx ftz")
def approximate(op: Operation, *raw: int) -> Expected:
    to, given = op.format, [op.real(each) for each in raw]
    x = given[-1]
    if op.name == "div" and "approx" in op and not 2**-126 <= abs(x) <= 2**126:
        return None
    true = float(_FUNCTIONS[op.name](*given))
    if math.isnan(true):
        return Span(to)
    if math.isinf(true):
        return to.bits(true)
    if ulps := _ULPS.get((op.name, op.type)):
        low, high = to.stepped(true, -ulps), to.stepped(true, ulps)
    elif (error := _error(op, x, true)) is None:
        return None
    elif to.least_normal <= abs(true) <= to.largest or true == 0:
        low, high = true - error, true + error
    else:
        # No relative bound can hold where the format has run out of digits or range: the neighbours count too.
        low, high = min(true - error, to.stepped(true, -1)), max(true + error, to.stepped(true, 1))
    if "ftz" in op:
        low, high = min(low, to.flushed(low)), max(high, to.flushed(high))
    return Span(to, low, high)
