"""A SPIR-V module as a list of instructions, with the look-ups that reflection and rewriting share."""

import functools
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..errors import ShaderError
from .khronos import MAGIC, BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, Storage

__all__ = [
    "ACCESS_CHAINS",
    "FORMAT_WORD",
    "MODELS",
    "BuiltIn",
    "Decoration",
    "Instruction",
    "Module",
    "Op",
    "Storage",
    "group_size_words",
    "text",
    "words_of",
]

_HEADER_WORDS = 5
#: The place of the format among OpTypeImage's words.
FORMAT_WORD = 7
MODELS = {"vertex": ExecutionModel.Vertex, "fragment": ExecutionModel.Fragment, "compute": ExecutionModel.GLCompute}


class Instruction(NamedTuple):
    op: int
    words: tuple[int, ...]


ACCESS_CHAINS = (Op.AccessChain, Op.InBoundsAccessChain)
_TYPES = frozenset({*range(Op.TypeVoid, Op.TypePipe + 1), Op.TypeAccelerationStructureKHR, Op.TypeCooperativeMatrixKHR})
_VALUES = frozenset(
    {*range(Op.ConstantTrue, Op.SpecConstantOp + 1), *ACCESS_CHAINS}
    | {Op.Variable, Op.Load, Op.CompositeExtract, Op.CopyObject, Op.Bitcast}
)


def text(words: Sequence[int]) -> str:
    return struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0].decode(errors="replace")


def words_of(name: str) -> tuple[int, ...]:
    content = name.encode()
    return struct.unpack(f"<{len(content) // 4 + 1}I", content + bytes(4 - len(content) % 4))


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
        self.generator = words[2] >> 16
        self.bound = words[3]
        self.instructions = list(_split(words))
        if sum(1 for _ in self.every(Op.FunctionEnd)) < max(1, sum(1 for _ in self.every(Op.Function))):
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

    @functools.cached_property
    def code(self) -> bytes:
        """In this machine's byte order."""
        return self.encode(self.instructions, self.bound)

    def image_format(self, variable: int) -> int:
        op, words = self.definitions[self.pointee(variable)]
        return words[7] if op == Op.TypeImage else self.definitions[words[1]].words[7]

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

    @staticmethod
    def first_type(instructions: Sequence[Instruction]) -> int:
        """Where decorations end."""
        starts = (*_TYPES, Op.TypeForwardPointer)
        return next(at for at, instruction in enumerate(instructions) if instruction.op in starts)

    def encode(self, instructions: Iterable[Instruction], bound: int) -> bytes:
        words = [*self._header[:3], bound, self._header[4]]
        for op, operands in instructions:
            words += [(len(operands) + 1) << 16 | op, *operands]
        return struct.pack(f"<{len(words)}I", *words)


def group_size_words(module: Module, function: int) -> tuple[list[int], bool]:
    """Three numbers, and whether they are the ids of constants."""
    # The built-in constant, where there is one, overrides the execution mode.
    for _, value, *parts in module.every(Op.ConstantComposite, Op.SpecConstantComposite):
        if module.built_in(value) == BuiltIn.WorkgroupSize:
            return parts, True
    for target, mode, *parts in module.every(Op.ExecutionMode, Op.ExecutionModeId):
        if target == function and mode in (ExecutionMode.LocalSize, ExecutionMode.LocalSizeId):
            return parts, mode == ExecutionMode.LocalSizeId
    raise ShaderError("the entry point has no workgroup size")
