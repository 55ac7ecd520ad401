"""The terms in which references are written."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

from ..variant import bits, element
from .formats import FORMATS, Format


@dataclass(frozen=True)
class Span:
    """Any value from `low` to `high`, or any NaN if they are NaN."""

    format: Format
    low: float = math.nan
    high: float = math.nan

    def __str__(self) -> str:
        return "NaN" if math.isnan(self.low) else f"{self.low!r} to {self.high!r}"


#: Exact bits; a span; None where the manual promises nothing; or one of those for each packed half, the low one first.
Expected: TypeAlias = "int | Span | tuple[Expected, ...] | None"


@dataclass(frozen=True)
class Operation:
    name: str
    modifiers: frozenset[str]
    #: As in the mnemonic.
    types: tuple[str, ...]

    def __contains__(self, modifier: str) -> bool:
        return modifier in self.modifiers

    def which(self, choices: str) -> str:
        """The one of these modifiers that it has, or an empty string."""
        return next((choice for choice in choices.split() if choice in self.modifiers), "")

    @cached_property
    def type(self) -> str:
        """Of its sources, or of each half of them."""
        return element(self.types[-1])[0]

    @cached_property
    def width(self) -> int:
        return bits(self.type)

    @property
    def format(self) -> Format:
        return FORMATS[self.type]

    def integer(self, raw: int, width: int = 0) -> int:
        return integer(raw, width or self.width, self.type.startswith("s"))

    def real(self, raw: int) -> float:
        number = self.format.value(raw)
        return self.format.flushed(number) if "ftz" in self else number


def integer(raw: int, width: int, signed: bool) -> int:
    low = raw % (1 << width)
    return low - (1 << width) if signed and low >> width - 1 else low


def clamped(number: int, type_: str) -> int:
    width = bits(type_)
    low = -(1 << width - 1) if type_.startswith("s") else 0
    return min(max(number, low), low + (1 << width) - 1)


@dataclass(frozen=True)
class Rule:
    #: Takes an Op and each source's bits.
    function: Callable[..., Any]
    #: An instruction with any other has no reference.
    modifiers: frozenset[str]
    #: Takes each source as a list over the warp's lanes, and gives such a list.
    across_lanes: bool


#: By opcode, and by whether the last type is a "float" or an "int".
RULES: dict[tuple[str, str], Rule] = {}
_Function = TypeVar("_Function", bound=Callable[..., Any])


def rule(kinds: str, opcodes: str, modifiers: str = "", across_lanes: bool = False) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        made = Rule(function, frozenset(modifiers.split()), across_lanes)
        RULES.update({(opcode, kind): made for opcode in opcodes.split() for kind in kinds.split()})
        return function

    return register
