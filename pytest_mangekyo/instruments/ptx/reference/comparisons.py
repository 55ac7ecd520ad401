"""Comparisons, selections and tests of a number's class."""

import math

import numpy as np

from ..variant import element, is_float
from .formats import FORMATS
from .integers import LOGIC
from .rules import Operation, rule

_ORDERED = dict(eq=np.equal, ne=np.not_equal, lt=np.less, le=np.less_equal, gt=np.greater, ge=np.greater_equal)
_UNSIGNED = dict(lo="lt", ls="le", hi="gt", hs="ge")
_TESTS = " ".join([*_ORDERED, *(f"{name}u" for name in _ORDERED), *_UNSIGNED, "num", "nan"])


def _holds(op: Operation, first: int, second: int) -> bool:
    test = op.which(_TESTS)
    if not is_float(op.type):
        return bool(_ORDERED[_UNSIGNED.get(test, test)](op.integer(first), op.integer(second), dtype=object))
    a, b = op.real(first), op.real(second)
    if np.isnan(a) or np.isnan(b):
        return test == "nan" or test.endswith("u")
    return test == "num" or (test != "nan" and bool(_ORDERED[test[:2]](a, b)))


@rule("int float", "set setp", f"{_TESTS} ftz and or xor")
def _compare(op: Operation, a: int, b: int, predicate: int = 0) -> int:
    truth = int(_holds(op, a, b))
    if combine := op.which("and or xor"):
        truth = LOGIC[combine](truth, predicate)
    result = element(op.types[0])[0]
    return FORMATS[result].bits(float(truth)) if op.name == "set" and is_float(result) else -truth


@rule("int float", "selp")
def _select(op: Operation, a: int, b: int, predicate: int) -> int:
    return a if predicate else b


@rule("int float", "slct", "ftz")
def _select_by_sign(op: Operation, a: int, b: int, c: int) -> int:
    return a if (op.real(c) if is_float(op.type) else op.integer(c)) >= 0 else b


@rule("float", "testp", "finite infinite number notanumber normal subnormal")
def _test(op: Operation, a: int) -> int:
    size = abs(op.real(a))
    is_subnormal = 0 < size < op.format.least_normal
    truths = {
        "finite": math.isfinite(size),
        "infinite": math.isinf(size),
        "number": not math.isnan(size),
        "notanumber": math.isnan(size),
        # The manual counts zero as normal.
        "normal": math.isfinite(size) and not is_subnormal,
        "subnormal": is_subnormal,
    }
    return int(truths[op.which(" ".join(truths))])
