"""The names and types of what a module's kernels take, as plain data that travels in the first line of its PTX.

A type is the name of a numpy dtype, or a dict whose "kind" is array, struct, pointer or buffer. The last is Slang's:
a pointer, and then the count of its elements.
"""

import itertools
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from .dwarf import About, DebugEntry, Tag, debug_entries

Type = Any
Signature = dict[str, Any]
SLANG_GLOBALS = "SLANG_globalParams"
_MARK = "// pytest-mangekyo: "
_WRAPPERS = (Tag.TYPEDEF, Tag.CONST, Tag.VOLATILE, Tag.RESTRICT)
#: By DWARF's encodings.
_SCALARS = {0x04: "float", 0x05: "int", 0x06: "int", 0x07: "uint", 0x08: "uint", 0x10: "uint"}
_BOOLEAN = 0x02
#: Structs that hold the bits of one number. numpy has only the first of these types.
_NUMBERS = {"__half": "float16", "__nv_bfloat16": "uint16", "__nv_fp8_e4m3": "uint8", "__nv_fp8_e5m2": "uint8"}
_VECTOR = re.compile(r"(u?(char|short|int|long|longlong)|float|double|bool|__half|__nv_bfloat16)[1-4](_\d+a)?|dim3")
_SLANG_WRAPPER = re.compile(r"FixedArray<|Matrix<|_MatrixStorage_|_Array_")
_SLANG_BUFFER = re.compile(r"(RW)?(StructuredBuffer<|ByteAddressBuffer$)")
#: Of structs within structs. Each level of pointers may multiply the size of the description.
_DEEPEST = 3


def signed(ptx: str, signature: Signature) -> bytes:
    return f"{_MARK}{json.dumps(signature, separators=(',', ':'))}\n{ptx}".encode()


def signature_of(code: bytes) -> Signature:
    """Empty for PTX from elsewhere."""
    return json.loads(code[len(_MARK) : code.index(b"\n")]) if code.startswith(_MARK.encode()) else {}


def signature_from(debug_ptx: str, entries: Collection[str], is_slang: bool) -> Signature:
    found = debug_entries(debug_ptx)
    types, kernels, variables = _Types(found, is_slang), {}, {}
    constants = set(re.findall(r"\.const\s[^;=\[\n]*\s([\w$]+)\s*[;=\[]", debug_ptx))
    for entry in found.values():
        # What is also inlined somewhere is described once, and then referred to.
        entry = found.get(entry.values.get(About.ORIGIN, -1), entry)
        symbol = entry.values.get(About.SYMBOL, entry.name)
        if entry.tag == Tag.FUNCTION and symbol in entries:
            parameters = [[types.name(one), types.of(one)] for one in entry.children if one.tag == Tag.PARAMETER]
            kernels[symbol] = {"name": entry.name, "parameters": parameters}
        elif entry.tag == Tag.VARIABLE and symbol in constants:
            variables[symbol] = [last_name(symbol), types.of(entry)]
    return {"kernels": kernels, "variables": variables}


def last_name(symbol: str) -> str:
    """A mangled name is a row of words, each after its length."""
    name, rest = symbol, symbol.removeprefix("_ZN").removeprefix("_Z") if symbol.startswith("_Z") else ""
    while length := re.match(r"L?(\d+)", rest):
        name, rest = rest[length.end() :][: int(length[1])], rest[length.end() + int(length[1]) :]
    return name


def told_apart(rows: Iterable[Sequence[Any]], reserved: Collection[str] = ()) -> list[list[Any]]:
    """Each starts with a name. A pack, a namespace or a base class may repeat one, which then gets a number."""
    named: dict[str, Sequence[Any]] = {}
    for name, *rest in rows:
        choices = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        named[next(one for one in choices if one not in named and one not in reserved)] = rest
    return [[name, *rest] for name, rest in named.items()]


def size_of(type: Type) -> int:
    if isinstance(type, str):
        return 1 if type == "bool" else int(re.sub(r"\D", "", type)) // 8
    return type["size"]


def array_of(element: Type, length: int) -> Type:
    return {"kind": "array", "size": length * size_of(element), "length": length, "of": element}


class _Types:
    def __init__(self, entries: dict[int, DebugEntry], is_slang: bool) -> None:
        self._entries, self._is_slang = entries, is_slang

    def name(self, entry: DebugEntry) -> str:
        """Slang numbers every name."""
        return re.sub(r"_\d+$", "", entry.name) if self._is_slang else entry.name

    def of(self, user: DebugEntry, within: tuple[DebugEntry, ...] = ()) -> Type:
        """None for void."""
        *wrappers, entry = self._chain(user)
        size = entry.values.get(About.BYTES, 0)
        if any(re.fullmatch(r"(CU|cuda)(tex|surf|Texture|Surface)Object(_t)?", one.name) for one in wrappers):
            return {"kind": "image", "size": size}
        match entry.tag:
            case Tag.BASE if entry.values.get(About.ENCODING) == _BOOLEAN:
                return "bool"
            case Tag.BASE if size <= 8 and entry.values.get(About.ENCODING) in _SCALARS:
                return f"{_SCALARS[entry.values[About.ENCODING]]}{8 * size}"
            case Tag.ENUM:
                # Only its values tell whether it has a sign.
                is_unsigned = any(one.values.get(About.VALUE, 0) >= 1 << 8 * size - 1 for one in entry.children)
                return f"{'u' * is_unsigned}int{8 * size}"
            case Tag.POINTER | Tag.REFERENCE:
                is_constant = any(one.tag == Tag.CONST for one in self._chain(entry))
                is_circular = any(self._chain(entry)[-1] is outer for outer in within)
                target = None if is_circular or len(within) > _DEEPEST else self.of(entry, within)
                return {"kind": "pointer", "size": 8, "to": target, "constant": is_constant}
            case Tag.ARRAY:
                made = self.of(entry, within)
                for axis in reversed(entry.children):
                    made = array_of(made, axis.values.get(About.COUNT, 0))
                return made
            case Tag.STRUCT | Tag.CLASS if size and not any(About.BITS in one.values for one in entry.children):
                return self._struct(entry, (*within, entry))
        # Such as a union, which is given as its bytes.
        return array_of("uint8", size) | {"opaque": True} if size else None

    def _chain(self, user: DebugEntry) -> list[DebugEntry]:
        entry = self._entries.get(user.values.get(About.TYPE, -1), DebugEntry(0, {}))
        return [entry, *self._chain(entry)] if entry.tag in _WRAPPERS else [entry]

    def _struct(self, entry: DebugEntry, within: tuple[DebugEntry, ...]) -> Type:
        if entry.name in _NUMBERS:
            return _NUMBERS[entry.name]
        members, size = told_apart(self._members(entry, within)), entry.values[About.BYTES]
        if _VECTOR.fullmatch(entry.name) and members:
            element = members[0][2]
            return (array_of(element, len(members)) | {"size": size}) if len(members) > 1 else element
        if self._is_slang and (buffer := _SLANG_BUFFER.match(entry.name)):
            is_typed = "<" in entry.name
            return {
                "kind": "buffer",
                "size": size,
                "to": members[0][2]["to"] if is_typed else None,
                "constant": not buffer[1],
            }
        if self._is_slang and _SLANG_WRAPPER.match(entry.name):
            return members[0][2] | {"transposed": True} if "ColMajor" in entry.name else members[0][2]
        return {"kind": "struct", "size": size, "members": members}

    def _members(self, entry: DebugEntry, within: tuple[DebugEntry, ...]) -> Iterator[list[Any]]:
        for member in entry.children:
            if member.tag == Tag.MEMBER and About.OFFSET in member.values and (type := self.of(member, within)):
                is_base = not member.name or member.name.startswith("__b_")
                if is_base and isinstance(type, dict) and type["kind"] == "struct":
                    yield from ([name, member.offset + offset, inner] for name, offset, inner in type["members"])
                else:
                    yield [self.name(member) or f"offset_{member.offset}", member.offset, type]
