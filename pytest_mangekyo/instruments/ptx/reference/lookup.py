"""Finds a variant's reference, and applies it to its registers, constants and packed halves."""

import inspect
import math
import re
from collections.abc import Sequence

import numpy as np

from ..kernel import WARP
from ..variant import Register, Variant, bits, element, is_float
from . import comparisons, conversions, warps  # noqa: F401 - they register their rules, and import the others
from .formats import FORMATS
from .rules import RULES, Expected, Operation, Rule, Span

_WHOLE_WARP = 0xFFFFFFFF


def _constant(text: str, type_: str) -> int:
    if text.startswith(("0f", "0d")) or "." in text:
        number = float(text) if "." in text else FORMATS["f32" if text[1] == "f" else "f64"].value(int(text[2:], 16))
        return FORMATS.get(type_, FORMATS["f64" if bits(type_) == 64 else "f32"]).bits(number)
    # As in C, a leading zero means octal.
    return int(text, 8 if re.fullmatch(r"-?0[0-7]+", text) else 16 if "x" in text else 10) % (1 << max(32, bits(type_)))


class Reference:
    def __init__(self, variant: Variant, op: Operation, rule: Rule, destination: Register) -> None:
        self._op, self._function = op, rule.function
        self._operands = [_constant(each, op.type) if isinstance(each, str) else each for each in variant.operands[1:]]
        self._halves = element(op.types[-1])[1]
        self.across_lanes = rule.across_lanes
        self.is_exact = not op.which("approx full")
        #: cvt may write a register wider than its type.
        self.width = bits(op.types[0]) if op.name == "cvt" else destination.width

    def __call__(self, lanes: Sequence[Sequence[int]]) -> list[Expected]:
        """From each lane's source registers. An instruction across lanes takes whole warps."""
        rows = [self._arguments(lane) for lane in lanes]
        if self.across_lanes:
            columns = [map(list, zip(*rows[at : at + WARP], strict=True)) for at in range(0, len(rows), WARP)]
            return [each % (1 << self.width) for warp in columns for each in self._function(self._op, *warp)]
        with np.errstate(all="ignore"):
            return [_cut(self._lane(row), self.width) for row in rows]

    def _arguments(self, lane: Sequence[int]) -> list[int]:
        registers = iter(lane)
        return [each if isinstance(each, int) else next(registers) ^ each.negated for each in self._operands]

    def _lane(self, row: list[int]) -> Expected:
        if self._halves == 1:
            return self._function(self._op, *row)
        width = self._op.width
        is_whole = [isinstance(each, Register) and each.width == 1 for each in self._operands]
        halves = [
            [value if whole else (value >> shift) % (1 << width) for value, whole in zip(row, is_whole, strict=True)]
            for shift in (0, width)
        ]
        return tuple(self._function(self._op, *half) for half in halves)

    def accepts(self, expected: Expected, actual: int) -> bool:
        return _accepts(expected, actual, self.width)


def _cut(expected: Expected, width: int) -> Expected:
    if not isinstance(expected, tuple):
        return expected % (1 << width) if isinstance(expected, int) else expected
    low, high = (_cut(half, width // 2) for half in expected)
    return high << width // 2 | low if isinstance(low, int) and isinstance(high, int) else (low, high)


def _accepts(expected: Expected, actual: int, width: int) -> bool:
    actual %= 1 << width
    if isinstance(expected, tuple):
        return all(_accepts(half, actual >> at * width // 2, width // 2) for at, half in enumerate(expected))
    if isinstance(expected, Span):
        value = expected.format.value(actual)
        return math.isnan(value) if math.isnan(expected.low) else expected.low <= value <= expected.high
    return expected is None or expected == actual


def reference_for(variant: Variant) -> Reference | None:
    """For a variant that assembles. None if any part of it is not known here: a guess could fail a sound card."""
    types, destination = variant.types, variant.destination
    if not types or destination is None or not variant.sources:
        return None
    op = Operation(variant.opcode, frozenset(variant.modifiers), tuple(types))
    rule = RULES.get((op.name, "float" if is_float(op.type) else "int"))
    if rule is None or not op.modifiers <= rule.modifiers:
        return None
    try:
        inspect.signature(rule.function).bind(op, *variant.operands[1:])
    except TypeError:
        return None
    # Where operands differ in type, the bits of a negative or fractional constant depend on which it has.
    is_mixed = len(set(types)) > 1 or "wide" in op
    if is_mixed and any(isinstance(each, str) and re.match(r"-|0[fd]|\d+\.", each) for each in variant.operands):
        return None
    members = variant.operands[-1]
    if rule.across_lanes and isinstance(members, str) and _constant(members, "b32") != _WHOLE_WARP:
        return None
    return Reference(variant, op, rule, destination)
