"""Reads PTX as far as a launch needs, and makes the changes that let a grid run in pieces."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...errors import ShaderError

Triple = tuple[int, int, int]
NAME = re.compile(r"(?<![\w.$%])[A-Za-z_$%][\w$]*")
#: Ends the name of a kernel's copy that runs a box of the grid. Its last parameter is the first group and the grid.
PIECE = "_piece"
_COMMENT = re.compile(r'("[^"\n]*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_HEAD = re.compile(r"\s*\.version\s+\d+\.\d+\s+\.target\s+([\w\s,]+?)\s+\.address_size\s+64\b")
#: These end with their line, and not with a semicolon.
_LINES = re.compile(r"^[ \t]*\.(?:file|loc)\b.*", re.MULTILINE)
_FUNCTION = re.compile(r"\.(entry|func)\s*(?:\([^)]*\)\s*)?([\w$]+)\s*(?:\(([^)]*)\))?")
_VARIABLE = re.compile(r"\.(param|const|global|shared)\b(.*?)([\w$]+)\s*((?:\[\s*\w*\s*\]\s*)*)(=|;|$)", re.DOTALL)
#: A variable may be called tex or max too.
_OPCODE = re.compile(r"(?<![\w.$%])[a-z]\w*\.(?![xyzwrgba]\b)")
_GROUP = re.compile(r"%(n?)ctaid\.([xyz])")
#: With these, groups know of each other or of their launch.
_WHOLE_GRID = re.compile(r"%envreg|%gridid|cluster|%n?ctaid(?!\.[xyz])")
#: The compiler's own variables: the strings of printf and assert, and tables.
_COMPILERS = re.compile(r"\$|__unnamed_|__cudart_|__const_")
_COOPERATION = re.compile(r"\.shared\b|\b(?:bar|barrier|shfl|vote|match|redux|w?mma|wgmma)\.")


class Variable(NamedTuple):
    space: str
    name: str
    #: As in u32.
    type: str
    #: 0 for an array without a length.
    nbytes: int
    alignment: int
    has_value: bool


@dataclass(frozen=True, eq=False)
class PtxKernel:
    """One entry point, with all of its module that it needs."""

    name: str
    target: str
    head: str
    #: The variables and functions that it reaches, in their order.
    others: tuple[str, ...]
    text: str

    @functools.cached_property
    def code(self) -> str:
        return "\n".join([self.head, *self.others, self.text, ""])

    @functools.cached_property
    def parameters(self) -> tuple[Variable, ...]:
        return tuple(_variable(one) for one in (_signature(self.text)[3] or "").split(",") if one.strip())

    @functools.cached_property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(_variable(one) for one in self.others if not _FUNCTION.search(one))

    @property
    def functions(self) -> dict[str, tuple[list[str], str]]:
        """By name, the parameters and the body of each that is defined here, itself included."""
        found = ((_FUNCTION.search(one), one.partition("{")[2]) for one in (self.text, *self.others))
        return {head[2]: (NAME.findall(head[3] or ""), body) for head, body in found if head and body}

    @functools.cached_property
    def state(self) -> frozenset[str]:
        """The variables in which it may keep something from one launch to the next."""
        return frozenset(one.name for one in self.variables if one.space == "global" and not _COMPILERS.match(one.name))

    @property
    def shared_bytes(self) -> int:
        """What is fixed. The compiler moves an array that only one kernel uses into that kernel."""
        own = map(int, re.findall(r"\.shared \.align \d+ \.b8 [\w$]+\[(\d+)\];", self.text))
        return sum(own) + sum(one.nbytes for one in self.variables if one.space == "shared")

    @functools.cached_property
    def has_dynamic_shared(self) -> bool:
        return any(one.space == "shared" and not one.nbytes for one in self.variables)

    @functools.cached_property
    def cooperates(self) -> bool:
        """Whether the threads of a group work together."""
        return bool(_COOPERATION.search(self.code))

    @functools.cached_property
    def is_divisible(self) -> bool:
        """Only the entry point itself can be told where its piece lies."""
        return not _WHOLE_GRID.search(self.code) and not any(map(_GROUP.search, self.others))

    def bound(self, directive: str) -> Triple | None:
        """What .reqntid or .maxntid says."""
        if not (found := re.search(rf"\.{directive}\s+([\d\s,]+)", self.text[: self.text.index("{")])):
            return None
        x, y, z = (*map(int, re.findall(r"\d+", found[1])), 1, 1)[:3]
        return x, y, z

    @property
    def piece(self) -> str:
        found, box = _signature(self.text), f"{self.name}_box"
        declared = ", ".join(filter(None, [(found[3] or "").strip(), f".param .align 4 .b8 {box}[24]"]))
        bounds, _, body = self.text[found.end() :].partition("{")
        opening = [".reg .b32 %piece_x, %piece_y, %piece_z, %npiece_x, %npiece_y, %npiece_z;"]
        for axis, letter in enumerate("xyz"):
            first, count = f"%piece_{letter}", f"%npiece_{letter}"
            opening += [f"ld.param.b32 {first}, [{box}+{4 * axis}];", f"mov.b32 {count}, %ctaid.{letter};"]
            opening += [f"add.u32 {first}, {first}, {count};", f"ld.param.b32 {count}, [{box}+{12 + 4 * axis}];"]
        heading = f".visible .entry {self.name}{PIECE}({declared}){bounds}{{"
        return "\n".join([heading, *opening, _GROUP.sub(r"%\1piece_\2", body), ""])


class PtxModule:
    def __init__(self, source: str) -> None:
        text = _LINES.sub("", _COMMENT.sub(lambda found: found[1] or " ", source))
        if not (head := _HEAD.match(text)):
            raise ShaderError("it is not PTX that starts with .version, .target and .address_size 64")
        self._target = re.split(r"[\s,]+", head[1])[0]
        # Its debugging sections are left behind.
        self._head = re.sub(r",\s*debug\b", "", head[0].strip())
        self._items: list[tuple[str, str]] = []
        self.entries: dict[str, str] = {}
        self.kernel = functools.cache(self._kernel)
        for item in _items(text[head.end() :]):
            if function := _FUNCTION.search(item):
                if function[1] == "func":
                    self._items.append((function[2], item))
                elif item.endswith("}"):
                    self.entries[function[2]] = item
            elif _VARIABLE.search(item) and not item.startswith(".section"):
                self._items.append((_variable(item).name, item))

    def _kernel(self, name: str) -> PtxKernel:
        reached, waiting = set[str](), [self.entries[name]]
        while waiting:
            new = set(NAME.findall(_OPCODE.sub("", waiting.pop()))) - reached
            reached |= new
            waiting += [item for own, item in self._items if own in new]
        others = tuple(item for own, item in self._items if own in reached)
        return PtxKernel(name, self._target, self._head, others, self.entries[name])


@functools.lru_cache(32)
def module_of(code: bytes) -> PtxModule:
    return PtxModule(code.decode())


def with_grid(code: bytes, groups: Triple) -> bytes:
    """It sees a grid of so many groups, whatever it is launched with."""
    return re.sub(rb"%nctaid\.([xyz])", lambda found: b"%d" % groups[b"xyz".index(found[1])], code)


def with_version(code: str, major: int, minor: int) -> str:
    """For an older driver. A newer compiler marks all that it makes as newer, though most of it is not."""
    without_hints = re.sub(r'\.pragma\s+"used_bytes_mask[^;]*;', "", code)
    return re.sub(r"\.version\s+\S+", f".version {major}.{minor}", without_hints, count=1)


def _items(text: str) -> Iterator[str]:
    start = depth = 0
    for found in re.finditer(r"[{}]|;", text):
        depth += {"{": 1, "}": -1, ";": 0}[found[0]]
        # A variable's braces are followed by its semicolon.
        if not depth and (found[0] == ";" or "=" not in text[start : text.index("{", start)]):
            yield text[start : found.end()].strip()
            start = found.end()
        if depth < 0:
            break
    if text[start:].strip():
        raise ShaderError("its braces do not match, or it is cut off")


def _signature(function: str) -> re.Match[str]:
    found = _FUNCTION.search(function)
    assert found
    return found


def _variable(declaration: str) -> Variable:
    found = _VARIABLE.search(declaration.strip())
    if not found or not (scalar := re.search(r"\.([busf](8|16|32|64|128))\b", found[2])):
        raise ShaderError(f"pytest-mangekyo cannot read the declaration {' '.join(declaration.split())[:80]!r}")
    vector, aligned = re.search(r"\.v(\d)", found[2]), re.search(r"\.align\s+([1-9]\d*)", found[2].partition(".ptr")[0])
    nbytes = element = int(scalar[2]) // 8 * (int(vector[1]) if vector else 1)
    for length in re.findall(r"\[\s*(\w*)", found[4]):
        nbytes *= int(length or "0", 0)
    return Variable(found[1], found[3], scalar[1], nbytes, int(aligned[1]) if aligned else element, found[5] == "=")
