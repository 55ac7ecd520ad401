"""Floating-point arithmetic that IEEE 754 or the manual fixes to the bit."""

import math
from fractions import Fraction

import numpy as np

from .approximate import approximate
from .formats import Format
from .rules import Expected, Operation, Span, rule

ROUNDINGS = "rn rna rz rm rp"
#: Far more bits than any format has, so that a root which is not exact rounds as the true one does.
_ROOT_BITS = 1200


def finished(op: Operation, number: float | Fraction, to: Format, flushes: bool) -> Expected:
    """Rounds an exact result, and applies the modifiers that act on results."""
    if number != number:
        return 0 if "sat" in op else Span(to)
    bits = to.bits(number, op.which(ROUNDINGS) or "rn")
    if "satfinite" in op and not abs(to.value(bits)) <= to.largest:
        bits = bits & to.sign | to.bits(to.largest)
    value = to.value(bits)
    if flushes and -to.least_normal < number < to.least_normal:
        # The manual does not say whether a result is flushed before it is rounded or after.
        if abs(value) == to.least_normal:
            return None
        bits, value = bits & to.sign, 0.0
    if ("sat" in op or "relu" in op) and bits & to.sign:
        # Nor whether clamping leaves a negative zero its sign.
        return Span(to, 0.0, 0.0) if value == 0 else 0
    return to.bits(1.0) if "sat" in op and value > 1 else bits


def _is_negative(number: float) -> bool:
    return math.copysign(1, number) < 0


def _fused(op: Operation, a: float, b: float, c: float) -> float | Fraction:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    if exact := Fraction(a) * Fraction(b) + Fraction(c):
        return exact
    signs = (_is_negative(a) != _is_negative(b), _is_negative(c))
    return -0.0 if (any if "rm" in op else all)(signs) else 0.0


@rule("float", "add sub mul fma mad", f"{ROUNDINGS} ftz sat relu")
def _arithmetic(op: Operation, first: int, second: int, third: int = 0) -> Expected:
    a, b = op.real(first), op.real(second)
    if op.name == "mul":
        # Adding a zero of the product's own sign changes nothing, in any mode.
        terms = a, b, math.copysign(0, a) * math.copysign(0, b)
    else:
        terms = {"add": (a, 1.0, b), "sub": (a, 1.0, -b)}.get(op.name) or (a, b, op.real(third))
    return finished(op, _fused(op, *terms), op.format, "ftz" in op)


@rule("float", "div rcp sqrt", f"{ROUNDINGS} ftz approx full")
def _divide(op: Operation, *raw: int) -> Expected:
    if op.which("approx full"):
        return approximate(op, *raw)
    a, b = [1.0, *map(op.real, raw)][-2:]
    exact: float | Fraction
    if op.name == "sqrt" and 0 < b < math.inf:
        scaled = int(Fraction(b) * (1 << 2 * _ROOT_BITS))
        root = math.isqrt(scaled)
        exact = Fraction(2 * root + (root * root != scaled), 2 << _ROOT_BITS)
    elif op.name != "sqrt" and all(0 < abs(each) < math.inf for each in (a, b)):
        exact = Fraction(a) / Fraction(b)
    else:
        exact = float(np.sqrt(b) if op.name == "sqrt" else np.divide(a, b))
    return finished(op, exact, op.format, "ftz" in op)


def _exactly(op: Operation, number: float) -> Expected:
    return Span(op.format) if math.isnan(number) else op.format.bits(number)


@rule("float", "abs neg", "ftz")
def _sign(op: Operation, a: int) -> Expected:
    return _exactly(op, float((np.abs if op.name == "abs" else np.negative)(op.real(a))))


@rule("float", "copysign")
def _copy_sign(op: Operation, sign: int, size: int) -> Expected:
    return _exactly(op, float(np.copysign(op.real(size), op.real(sign))))


@rule("float", "min max", "ftz NaN xorsign abs")
def _extreme(op: Operation, *raw: int) -> Expected:
    given = [op.real(each) for each in raw]
    numbers = [abs(each) if "abs" in op else each for each in given if not math.isnan(each)]
    if len(numbers) < (len(given) if "NaN" in op else 1):
        return Span(op.format)
    chosen = (min if op.name == "min" else max)(numbers, key=lambda each: (each, not _is_negative(each)))
    return _exactly(op, -chosen if "xorsign" in op and sum(map(_is_negative, given)) % 2 else chosen)
