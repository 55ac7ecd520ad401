"""cvt, between any two types."""

import math
from fractions import Fraction

import numpy as np

from ..variant import bits, element, is_float
from .formats import FORMATS
from .reals import ROUNDINGS, finished
from .rules import Expected, Operation, clamped, rule

_TO_WHOLE = dict(rni=np.rint, rzi=np.trunc, rmi=np.floor, rpi=np.ceil)
_WHOLE_ROUNDINGS = " ".join(_TO_WHOLE)


def _one(op: Operation, raw: int) -> Expected:
    to = element(op.types[0])[0]
    if not is_float(op.type):
        whole = op.integer(raw)
        if is_float(to):
            return finished(op, Fraction(whole), FORMATS[to], False)
        return clamped(whole, to) if "sat" in op else whole
    # Here .ftz acts on single precision only.
    number = op.real(raw) if op.type == "f32" else op.format.value(raw)
    if mode := op.which(_WHOLE_ROUNDINGS):
        number = float(_TO_WHOLE[mode](number))
    if to == "tf32" and math.isnan(number):
        # A NaN whose payload is all in the bits that tf32 drops may come out as an infinity.
        return None
    if is_float(to):
        return finished(op, number, FORMATS[to], "ftz" in op and to == "f32")
    if math.isnan(number):
        return 1 << bits(to) - 1 if 64 in (op.width, bits(to)) else 0
    return clamped(int(np.clip(number, -(2.0**65), 2.0**65)), to)


@rule("int float", "cvt", f"{ROUNDINGS} {_WHOLE_ROUNDINGS} ftz sat relu satfinite")
def _convert(op: Operation, *raw: int) -> Expected:
    """Of two sources, the first makes the upper half."""
    return _one(op, raw[0]) if len(raw) == 1 else tuple(_one(op, each) for each in reversed(raw))
