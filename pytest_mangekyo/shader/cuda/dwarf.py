"""Reads the debugging information that NVRTC spells out in PTX, which is the one place where it tells of types."""

import io
import re
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any


class Tag(IntEnum):
    ARRAY = 0x01
    CLASS = 0x02
    PARAMETER = 0x05
    MEMBER = 0x0D
    POINTER = 0x0F
    REFERENCE = 0x10
    STRUCT = 0x13
    TYPEDEF = 0x16
    ENUM = 0x04
    SUBRANGE = 0x21
    BASE = 0x24
    CONST = 0x26
    FUNCTION = 0x2E
    VARIABLE = 0x34
    VOLATILE = 0x35
    RESTRICT = 0x37


class About(IntEnum):
    NAME = 0x03
    BYTES = 0x0B
    BITS = 0x0D
    VALUE = 0x1C
    ORIGIN = 0x31
    COUNT = 0x37
    OFFSET = 0x38
    ENCODING = 0x3E
    TYPE = 0x49
    SYMBOL = 0x2007


#: By the numbers of DWARF's forms.
_NUMBER_BYTES = {0x01: 8, 0x05: 2, 0x06: 4, 0x07: 8, 0x0B: 1, 0x0C: 1, 0x10: 4, 0x13: 4}
_BLOCK_LENGTH_BYTES = {0x0A: 1, 0x03: 2, 0x04: 4}
_STRING, _SIGNED, _UNSIGNED = 0x08, 0x0D, 0x0F
_UNIT_HEADER_BYTES = 11


@dataclass
class DebugEntry:
    tag: int
    values: dict[int, Any]
    children: list["DebugEntry"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.values.get(About.NAME, "")

    @property
    def offset(self) -> int:
        """Of a member. It is an expression that adds one number."""
        return _unsigned(io.BytesIO(self.values[About.OFFSET][1:]))


def debug_entries(ptx: str) -> dict[int, DebugEntry]:
    """By the offsets through which they refer to each other."""
    shapes, stream = _abbreviations(_section(ptx, "abbrev")), _section(ptx, "info")
    found: dict[int, DebugEntry] = {}
    parents = [DebugEntry(0, {})]
    stream.seek(_UNIT_HEADER_BYTES)
    while (offset := stream.tell()) < len(stream.getbuffer()):
        if not (number := _unsigned(stream)):
            parents = parents[:-1] or parents
            continue
        tag, has_children, forms = shapes[number]
        entry = found[offset] = DebugEntry(tag, {about: _value(stream, form) for about, form in forms})
        parents[-1].children.append(entry)
        parents += [entry] * has_children
    return found


def _section(ptx: str, name: str) -> io.BytesIO:
    """Labels become zeros."""
    found, stream = re.search(rf"\.section\s+\.debug_{name}\s*\{{([^}}]*)", ptx), io.BytesIO()
    for bits, values in re.findall(r"^\s*\.b(\d+)\s+(.*)", found[1] if found else "", re.MULTILINE):
        numbers = (int(one) if one.strip().isdigit() else 0 for one in values.split(","))
        stream.write(b"".join(number.to_bytes(int(bits) // 8, "little") for number in numbers))
    stream.seek(0)
    return stream


def _abbreviations(stream: io.BytesIO) -> dict[int, tuple[int, bool, list[tuple[int, int]]]]:
    shapes = {}
    while number := _unsigned(stream):
        tag, has_children = _unsigned(stream), bool(_unsigned(stream))
        shapes[number] = tag, has_children, list(iter(lambda: (_unsigned(stream), _unsigned(stream)), (0, 0)))
    return shapes


def _unsigned(stream: io.BytesIO) -> int:
    number = shift = 0
    while byte := stream.read(1):
        number, shift = number | (byte[0] & 0x7F) << shift, shift + 7
        if byte[0] < 0x80:
            break
    return number


def _signed(stream: io.BytesIO) -> int:
    start, number = stream.tell(), _unsigned(stream)
    sign = 1 << 7 * (stream.tell() - start) >> 1
    return (number ^ sign) - sign


def _value(stream: io.BytesIO, form: int) -> Any:
    if form == _STRING:
        return b"".join(iter(lambda: stream.read(1) or b"\0", b"\0")).decode(errors="replace")
    if form in (_SIGNED, _UNSIGNED):
        return _signed(stream) if form == _SIGNED else _unsigned(stream)
    if form in _BLOCK_LENGTH_BYTES:
        return stream.read(int.from_bytes(stream.read(_BLOCK_LENGTH_BYTES[form]), "little"))
    return int.from_bytes(stream.read(_NUMBER_BYTES[form]), "little")
