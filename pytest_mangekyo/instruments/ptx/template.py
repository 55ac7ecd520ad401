"""One template of a spec: its groups, macros and `$n`, and the variants that they give."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .variant import TYPES, Register, Variant

MACROS = {
    "CmpOpF": "eq ne lt le gt ge equ neu ltu leu gtu geu num nan",
    "CmpOpS": "eq ne lt le gt ge",
    "CmpOpU": "eq ne lo ls hi hs",
    "CmpOpB": "eq ne",
    "BoolOp": "and or xor",
    "IType": "u16 u32 u64 s16 s32 s64",
    "BType": "b16 b32 b64",
    "RndMdF": "rn rz rm rp",
    "RndMdI": "rni rzi rmi rpi",
    "Vector": "v2 v4",
    "Sp16v4": "tid ntid ctaid nctaid",
    "Sp16v1": "gridid",
    "Sp32v1": "clock",
}
MOST_OPERANDS = 8
LONGEST_TEMPLATE, LONGEST_VARIANT = 1000, 200

_MACROS = {name.lower(): text.split() for name, text in MACROS.items()}
_MNEMONIC = re.compile(r"[a-z][a-z0-9_]*(\.[a-z0-9_]+(::[a-z0-9_]+)*)*", re.ASCII | re.IGNORECASE)
_REGISTER = re.compile(r"(!?)\s*_([sd])(\w*)", re.ASCII | re.IGNORECASE)
_CONSTANT = re.compile(r"-?(0x[0-9a-f]{1,16}|\d{1,20}(\.\d+)?)|0f[0-9a-f]{8}|0d[0-9a-f]{16}", re.ASCII | re.IGNORECASE)


class Mistake(Exception):
    """What is wrong at an offset into the line."""

    def __init__(self, offset: int, cause: str) -> None:
        super().__init__(cause)
        self.offset = offset


@dataclass(frozen=True)
class _Piece:
    offset: int
    choices: tuple[str, ...]
    is_group: bool


class Template:
    def __init__(self, line: str, start: int) -> None:
        """The template runs from `start` to the end of the line."""
        end = line.find(";", start)
        if end < 0:
            raise Mistake(len(line.rstrip()), "a template ends with a semicolon")
        if rest := line[end + 1 :].lstrip():
            raise Mistake(len(line) - len(rest), "only a comment may follow the semicolon")
        if end - start > LONGEST_TEMPLATE:
            raise Mistake(start, f"a template may be {LONGEST_TEMPLATE:,} characters long, and this is {end - start:,}")
        self.start = start
        self._pieces = [_piece(found) for found in re.compile(r"\([^()]*\)|[^()]+|.").finditer(line, start, end)]
        self._groups = [at for at, piece in enumerate(self._pieces) if piece.is_group]
        self.count = math.prod(len(piece.choices) for piece in self._pieces)

    def variants(self) -> Iterator[Variant]:
        """The leftmost group changes slowest."""
        for chosen in itertools.product(*(piece.choices for piece in self._pieces)):
            texts = list(chosen)
            # Groups first, so that text may name a group to its right.
            for at in sorted(range(len(texts)), key=lambda at: not self._pieces[at].is_group):
                if "$" in texts[at]:
                    texts[at] = self._resolved(at, texts)
            try:
                yield _variant("".join(texts))
            except Mistake as mistake:
                raise Mistake(self._origin(mistake.offset, chosen, texts), str(mistake)) from None

    def _resolved(self, at: int, texts: list[str]) -> str:
        piece = self._pieces[at]

        def chosen(found: re.Match[str]) -> str:
            offset = piece.offset + (0 if piece.is_group else found.start())
            if not found[1] or found[1].startswith("0"):
                raise Mistake(offset, "$ takes the number of a group, counted from 1")
            # $12 is group 12 if there is one, and otherwise group 1 and a 2.
            digits = found[1] if int(found[1]) <= len(self._groups) else found[1][0]
            group = self._groups[int(digits) - 1] if int(digits) <= len(self._groups) else None
            if piece.is_group and group is not None and group >= at:
                raise Mistake(offset, f"inside a group, ${digits} must name a group to its left")
            return ("" if group is None else texts[group]) + found[1][len(digits) :]

        text = re.sub(r"\$([0-9]{0,2})", chosen, texts[at])
        if len(text) > LONGEST_TEMPLATE:
            raise Mistake(piece.offset, f"this expands to over {LONGEST_VARIANT} characters")
        return text

    def _origin(self, offset: int, chosen: tuple[str, ...], texts: list[str]) -> int:
        """Where in the line the expansion's character at `offset` came from."""
        for at, (piece, text) in enumerate(zip(self._pieces, texts, strict=True)):
            if offset < len(text):
                if piece.is_group:
                    return piece.offset
                ends = [found.end() for found in re.finditer(r"\$[0-9]{1,2}|.", chosen[at])]
                lengths = [len(self._resolved(at, [*texts[:at], chosen[at][:end], *texts[at + 1 :]])) for end in ends]
                return piece.offset + max([0, *(end for end, n in zip(ends, lengths, strict=True) if n <= offset)])
            offset -= len(text)
        return self.start


def _piece(found: re.Match[str]) -> _Piece:
    text, offset = found[0], found.start()
    if text == "(":
        raise Mistake(offset, "this group is not closed, or holds another; groups do not nest")
    if text == ")":
        raise Mistake(offset, "this ) closes no group")
    if text.startswith("("):
        words = [word.strip() for word in text[1:-1].split("|")]
        return _Piece(offset, tuple(choice for word in words for choice in _MACROS.get(word.lower(), [word])), True)
    if "|" in text:
        raise Mistake(offset + text.index("|"), "| separates alternatives, and belongs inside a group")
    for word in re.finditer(r"\w+", text):
        if word[0] in MACROS:
            raise Mistake(offset + word.start(), f"a macro stands in a group: write ({word[0]})")
    return _Piece(offset, (text,), False)


def _variant(text: str) -> Variant:
    if len(" ".join(text.split())) > LONGEST_VARIANT:
        raise Mistake(0, f"this expands to over {LONGEST_VARIANT} characters")
    head = re.match(r"\s*(\S*)\s*", text)
    assert head
    mnemonic = ".".join(filter(None, head[1].split(".")))
    if not _MNEMONIC.fullmatch(mnemonic):
        raise Mistake(head.start(1), f"expected a mnemonic such as add.rn.f32, not {head[1]!r}")
    if head.end() == len(text):
        raise Mistake(head.start(1), f"{mnemonic} has no operands; write them as in {mnemonic} _df32, _sf32;")
    operands: list[Register | str] = []
    offset = head.end()
    for word in text[offset:].split(","):
        start = offset + len(word) - len(word.lstrip())
        operands.append(operand := _operand(word.strip(), start))
        if isinstance(operand, Register) and operand.is_destination and len(operands) > 1:
            raise Mistake(start, "only the first operand can be a destination")
        if len(operands) > MOST_OPERANDS:
            raise Mistake(start, f"an instruction may have {MOST_OPERANDS} operands")
        offset += len(word) + 1
    return Variant(_as_ptx_spells(mnemonic), tuple(operands))


def _as_ptx_spells(mnemonic: str) -> str:
    lower = mnemonic.lower()
    # In a comparison it is .nan.
    return lower if lower.startswith("set") else lower.replace(".nan", ".NaN")


def _operand(word: str, offset: int) -> Register | str:
    if _CONSTANT.fullmatch(word):
        return word.lower()
    if not (found := _REGISTER.fullmatch(word)):
        raise Mistake(offset, f"expected an operand such as _df32, _su64, !_sPred or 31, not {word!r}")
    type_ = found[3].lower().replace("08", "8")
    if not type_:
        raise Mistake(offset, f"{word} has no type; a $n gives nothing if its group is empty or does not exist")
    if type_ not in TYPES or type_ == "none":
        raise Mistake(offset, f"{word} has an unknown type, {found[3]}")
    register = Register(type_, found[2] in "dD", bool(found[1]))
    if register.negated and (register.is_destination or type_ != "pred"):
        raise Mistake(offset, f"only a source predicate can be negated, and not {word[1:].strip()}")
    return register
