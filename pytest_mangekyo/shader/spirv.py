"""A SPIR-V module as a list of instructions, with the look-ups that reflection and rewriting share."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..errors import ShaderError
from .khronos import MAGIC, BuiltIn, Decoration, Op, SourceLanguage, Storage

__all__ = [
    "ACCESS_CHAINS",
    "BuiltIn",
    "Decoration",
    "Instruction",
    "Module",
    "Op",
    "Storage",
    "text",
    "tidied_slang_output",
]

_HEADER_WORDS = 5


class Instruction(NamedTuple):
    op: int
    words: tuple[int, ...]


ACCESS_CHAINS = (Op.AccessChain, Op.InBoundsAccessChain)
_TYPES = frozenset(range(Op.TypeVoid, Op.TypePipe + 1))
_VALUES = frozenset(
    {*range(Op.ConstantTrue, Op.SpecConstantOp + 1), *ACCESS_CHAINS}
    | {Op.Variable, Op.Load, Op.CompositeExtract, Op.CopyObject, Op.Bitcast}
)


def text(words: Sequence[int]) -> str:
    return struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0].decode(errors="replace")


def _split(words: Sequence[int]) -> Iterator[Instruction]:
    at = _HEADER_WORDS
    while at < len(words):
        length, op = divmod(words[at], 1 << 16)
        if length == 0 or at + length > len(words):
            raise ShaderError(f"the SPIR-V is cut off or damaged at word {at}")
        yield Instruction(op, tuple(words[at + 1 : at + length]))
        at += length


class Module:
    def __init__(self, code: bytes) -> None:
        order = {struct.pack(f"{order}I", MAGIC): order for order in "<>"}.get(code[:4])
        if order is None:
            raise ShaderError(f"this is not SPIR-V: it does not start with the magic number {MAGIC:#010x}")
        if len(code) % 4 or len(code) < 4 * _HEADER_WORDS:
            raise ShaderError(f"the SPIR-V is cut off: it has {len(code)} bytes")
        words = struct.unpack(f"{order}{len(code) // 4}I", code)
        self._header = words[:_HEADER_WORDS]
        self.version = (words[1] >> 16 & 0xFF, words[1] >> 8 & 0xFF)
        self.bound = words[3]
        self.instructions = list(_split(words))
        if not self.instructions or self.instructions[-1].op not in (Op.FunctionEnd, Op.ExtInst):
            raise ShaderError("the SPIR-V is cut off: it does not end with a whole function")

        #: Types, constants, variables, and the few instructions that a thread's id is traced through.
        self.definitions: dict[int, Instruction] = {}
        #: Keyed by id, or by (struct id, member number).
        self.names: dict[int | tuple[int, int], str] = {}
        self.decorations: dict[int | tuple[int, int], dict[int, int]] = defaultdict(dict)
        for instruction in self.instructions:
            self._index(instruction)

    def _index(self, instruction: Instruction) -> None:
        op, words = instruction
        if op in _TYPES:
            self.definitions[words[0]] = instruction
        elif op in _VALUES:
            self.definitions[words[1]] = instruction
        elif op == Op.Name:
            self.names[words[0]] = text(words[1:])
        elif op == Op.MemberName:
            self.names[words[0], words[1]] = text(words[2:])
        elif op == Op.Decorate:
            self.decorations[words[0]][words[1]] = words[2] if len(words) > 2 else 0
        elif op == Op.MemberDecorate:
            self.decorations[words[0], words[1]][words[2]] = words[3] if len(words) > 3 else 0

    def every(self, *ops: int) -> Iterator[tuple[int, ...]]:
        return (words for op, words in self.instructions if op in ops)

    def pointee(self, pointer: int) -> int:
        """The type that a variable or access chain points to."""
        return self.definitions[self.definitions[pointer].words[0]].words[2]

    def built_in(self, target: int) -> int | None:
        return self.decorations[target].get(Decoration.BuiltIn)

    def literal(self, value: int) -> int | None:
        """The value of a plain integer constant, or None for anything else."""
        definition = self.definitions.get(value)
        return definition.words[2] if definition and definition.op == Op.Constant else None

    def path(self, pointer: int) -> tuple[int, tuple[int, ...]]:
        """Follows access chains back to their root, and returns it with all their indices."""
        indices: tuple[int, ...] = ()
        for _ in self.definitions:
            definition = self.definitions.get(pointer)
            if definition is None or definition.op not in ACCESS_CHAINS:
                break
            pointer, indices = definition.words[2], definition.words[3:] + indices
        return pointer, indices

    def encode(self, instructions: Iterable[Instruction], bound: int) -> bytes:
        words = [*self._header[:3], bound, self._header[4]]
        for op, operands in instructions:
            words += [(len(operands) + 1) << 16 | op, *operands]
        return struct.pack(f"<{len(words)}I", *words)


def tidied_slang_output(code: bytes) -> bytes:
    """Gives each resource a binding of its own, and names no source language.

    With HLSL's register shifts, Slang puts counters and entry point parameters on bindings that are taken.
    Older validators reject the number that it gives its language.
    """
    module = Module(code)
    owners: dict[tuple[int, int], str | None] = {}
    moved: dict[str | None, int] = {}
    spare = 1 + max((own.get(Decoration.Binding, 0) for own in module.decorations.values()), default=0)
    instructions = []
    for op, words in module.instructions:
        if op == Op.Source:
            words = (SourceLanguage.Unknown, *words[1:])
        elif op == Op.Decorate and words[1] == Decoration.Binding:
            # Views of one resource under several types share its name, and stay together.
            name = module.names.get(words[0])
            slot = (module.decorations[words[0]].get(Decoration.DescriptorSet, 0), words[2])
            if owners.setdefault(slot, name) != name:
                words = (*words[:2], moved.setdefault(name, spare + len(moved)))
        instructions.append(Instruction(op, words))
    return module.encode(instructions, module.bound)
