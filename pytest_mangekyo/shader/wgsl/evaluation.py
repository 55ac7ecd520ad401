"""Works out the constant expressions that sizes and numbers are given by."""

import math
import operator
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from .syntax import Declaration, Node, WgslModule

#: By name: the suffix of a literal, which for the first four is also that of a vector's name, and numpy's code.
SCALARS = {
    "f32": ("f", "f4"),
    "f16": ("h", "f2"),
    "i32": ("i", "i4"),
    "u32": ("u", "u4"),
    "bool": ("", "u4"),
    # wgpu's own.
    "f64": ("lf", "f8"),
    "i64": ("li", "i8"),
    "u64": ("lu", "u8"),
}
_LITERAL = re.compile(r"(0[xX][\da-fA-F.]+(?:[pP][+-]?\d+)?|[\d.]+(?:[eE][+-]?\d+)?)(l?[fiu]|h|)")
_COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt}
_COMPARISONS |= {"<=": operator.le, ">=": operator.ge, "&&": operator.and_, "||": operator.or_}


def _divided(a: Any, b: Any) -> Any:
    return a / b if float in (type(a), type(b)) else math.trunc(Fraction(a, b))


_OPERATIONS: dict[str, Callable[..., Any]] = {
    **_COMPARISONS,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divided,
    "%": lambda a, b: a - b * math.trunc(_divided(a, b)),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda a, b: a << b % 64,
    ">>": operator.rshift,
    "min": min,
    "max": max,
    "abs": abs,
    "sqrt": math.sqrt,
    "pow": math.pow,
    "log2": math.log2,
    "clamp": lambda value, low, high: min(max(value, low), high),
    "select": lambda no, yes, condition: yes if condition else no,
    "exp2": lambda power: 2.0**power,
    "floor": lambda value: float(math.floor(value)),
    "ceil": lambda value: float(math.ceil(value)),
    "round": lambda value: float(round(value)),
    "countOneBits": lambda value: (value % (1 << 32)).bit_count(),
    "firstLeadingBit": lambda value: value.bit_length() - 1,
    "firstTrailingBit": lambda value: (value & -value).bit_length() - 1,
}
_UNARY: dict[str, Callable[..., Any]] = {"-": operator.neg, "!": operator.not_, "~": operator.invert}


class Evaluator:
    def __init__(self, module: WgslModule, overrides: Mapping[str, float] | None = None) -> None:
        """An override that has no default and is not among the `overrides` counts as 1."""
        self.module = module
        self._known: dict[str, Any] = dict(overrides or {})

    def integer(self, node: Node) -> int:
        try:
            value = self._value(node)
        except (ArithmeticError, ValueError, TypeError, LookupError, RecursionError):
            raise self.module.error(node, "pytest-mangekyo cannot work this constant out") from None
        if type(value) is not int:
            raise self.module.error(node, f"expected a whole number, not {value}")
        return value

    def attribute(self, declared: Declaration, name: str) -> int | None:
        if name not in declared.attributes:
            return None
        if len(arguments := declared.attributes[name].arguments) != 1:
            raise self.module.error(declared.name, f"@{name} takes one number")
        return self.integer(arguments[0])

    def resolved(self, node: Node) -> Node:
        """A type, through its aliases."""
        for _ in range(len(self.module.declarations) + 1):
            declared = self.module.declarations.get(node.text)
            if node.kind != "name" or not (declared and declared.kind == "alias" and declared.value):
                return node
            node = declared.value
        raise self.module.error(node, f"{node.text} is an alias of itself")

    def scalar_of(self, declared: Declaration) -> str:
        """The type of an override, which it may leave to its default."""
        found = self._scalar_of(declared)
        return {"int": "i32", "float": "f32"}.get(found, found)

    def _scalar_of(self, declared: Declaration) -> str:
        if declared.type:
            return self._scalar_in(self.resolved(declared.type))
        assert declared.value
        return self._scalar(declared.value)

    def _scalar_in(self, own: Node) -> str:
        """Of a scalar or a vector. Blank if the type does not say."""
        if own.parts:
            return self._scalar_in(self.resolved(own.parts[0]))
        vector = re.fullmatch(r"vec\d([fhiu])", own.text)
        return with_suffix(vector[1]) if vector else own.text * (own.text in SCALARS)

    def _scalar(self, node: Node) -> str:
        """Of an expression; int or float if that is abstract."""
        if node.kind == "number":
            value, suffix = self._literal(node)
            return with_suffix(suffix) if suffix else type(value).__name__
        if node.kind == "name":
            if node.text in ("true", "false"):
                return "bool"
            declared = self._constant(node)
            return self.scalar_of(declared) if declared.kind == "override" else self._scalar_of(declared)
        if node.kind == "binary" and node.text in _COMPARISONS:
            return "bool"
        if node.kind == "call" and (stated := self._scalar_in(self.resolved(node.parts[0]))):
            return stated
        parts = node.parts[1:3] if node.kind == "call" else node.parts[: 2 - (node.text in ("<<", ">>", ""))]
        found = [self._scalar(part) for part in parts]
        return next((one for one in found if one in SCALARS), "float" if "float" in found else "int")

    def _constant(self, name: Node) -> Declaration:
        declared = self.module.declarations.get(name.text)
        if not declared or declared.kind not in ("const", "override"):
            raise self.module.error(name, undeclared(name.text, "constant"))
        return declared

    def _literal(self, node: Node) -> tuple[float, str]:
        if not (found := _LITERAL.fullmatch(node.text)):
            raise self.module.error(node, f"{node.text} is no number")
        digits, suffix = found[1].lower(), found[2]
        if digits.startswith("0x"):
            return float.fromhex(digits) if re.search("[.p]", digits) else int(digits, 16), suffix
        return float(digits) if re.search("[.efh]", found[0].lower()) else int(digits), suffix

    def _value(self, node: Node) -> Any:
        """A number, or a list of them."""
        if node.kind == "number":
            return self._literal(node)[0]
        if node.kind == "name":
            return node.text == "true" if node.text in ("true", "false") else self._named(node)
        values = [self._value(part) for part in node.parts[node.kind == "call" :]]
        if node.kind == "member":
            picked = [values[0]["xyzwrgba".index(letter) % 4] for letter in node.text]
            return picked if len(picked) > 1 else picked[0]
        if node.kind == "index":
            return values[0][values[1]]
        if node.kind == "unary":
            return _converted(self._scalar(node), _each(_UNARY[node.text], values))
        if node.text in _OPERATIONS:
            return _converted(self._scalar(node), _each(_OPERATIONS[node.text], values))
        made = self.resolved(node.parts[0])
        if made.text.startswith("vec"):
            values = [one for value in values or [0] for one in (value if isinstance(value, list) else [value])]
            values *= int(made.text[3]) if len(values) == 1 else 1
        elif made.text in SCALARS:
            return _converted(made.text, values[0] if values else 0)
        elif made.text != "array":
            raise LookupError(made.text)
        return _converted(self._scalar_in(made), values)

    def _named(self, node: Node) -> Any:
        declared = self._constant(node)
        if node.text not in self._known:
            self._known[node.text] = self._value(declared.value) if declared.value else 1
        return _converted(self._scalar_of(declared), self._known[node.text])


def undeclared(name: str, what: str) -> str:
    return f"there is no {what} {name}; if another file declares it, pass that file's text as preamble="


def with_suffix(suffix: str) -> str:
    return next(name for name, (own, _) in SCALARS.items() if own == suffix)


def _each(operation: Callable[..., Any], values: list[Any]) -> Any:
    if not (lengths := [len(value) for value in values if isinstance(value, list)]):
        return operation(*values)
    return list(map(operation, *(value if isinstance(value, list) else [value] * lengths[0] for value in values)))


def _converted(scalar: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_converted(scalar, one) for one in value]
    if scalar in ("u32", "i32"):
        lowest = -(1 << 31) * (scalar == "i32")
        return (int(value) - lowest) % (1 << 32) + lowest
    return bool(value) if scalar == "bool" else float(value) if scalar.startswith("f") else value
