"""Rewrites a shader to run as one piece of a grid that is too large for one dispatch or binding.

The shader goes on seeing the ids, group count and array lengths of the whole. vkCmdDispatchBase cannot do
this, because its base counts toward the device's limit too.
"""

from collections.abc import Iterator, Mapping

from ..errors import ShaderError
from .indexing import Indexing
from .spirv import ACCESS_CHAINS, BuiltIn, Instruction, Module, Op

Triple = tuple[int, int, int]


def rebased(
    module: Module,
    *,
    first_group: Triple,
    groups: Triple,
    all_groups: Triple,
    group_size: Triple,
    windowed: Mapping[int, int],
) -> bytes:
    """`windowed` gives the whole length of each buffer variable that is bound from the piece's first thread."""
    first_thread = tuple(group * size for group, size in zip(first_group, group_size, strict=True))
    offsets: dict[int | None, tuple[int, ...]] = {
        BuiltIn.WorkgroupId: first_group,
        BuiltIn.GlobalInvocationId: first_thread,
        BuiltIn.NumWorkgroups: tuple(whole - part for whole, part in zip(all_groups, groups, strict=True)),
    }
    indexing = Indexing(module)
    if any(module.built_in(words[1]) in offsets and indexing.escapes(words[1]) for words in module.every(Op.Variable)):
        raise ShaderError(
            "the grid exceeds the device's limits, and pytest-mangekyo cannot split a shader that takes the address "
            "of its id"
        )
    return _Rewriter(module, offsets, windowed).code()


class _Rewriter:
    def __init__(
        self, module: Module, offsets: Mapping[int | None, tuple[int, ...]], windowed: Mapping[int, int]
    ) -> None:
        self._module = module
        self._offsets = offsets
        self._windowed = windowed
        self._bound = module.bound
        self._declarations: list[Instruction] = []

    def code(self) -> bytes:
        instructions = self._module.instructions
        start = next(at for at, instruction in enumerate(instructions) if instruction.op == Op.Function)
        functions = [new for old in instructions[start:] for new in self._rewrite(old)]
        return self._module.encode(instructions[:start] + self._declarations + functions, self._bound)

    def _rewrite(self, instruction: Instruction) -> Iterator[Instruction]:
        module = self._module
        op, words = instruction
        if op == Op.Load and module.built_in(module.path(words[2])[0]) in self._offsets:
            yield from self._offset_load(words)
        elif op == Op.ArrayLength and words[2] in self._windowed:
            # No thread's number reaches the largest 32-bit length, so bounds checks keep their meaning.
            length = min(self._windowed[words[2]], 0xFFFFFFFF)
            yield Instruction(Op.CopyObject, (*words[:2], self._constant(words[0], length)))
        elif op in ACCESS_CHAINS and module.path(words[2])[0] in self._windowed:
            yield from self._index_from_window(instruction)
        else:
            yield instruction

    def _offset_load(self, words: tuple[int, ...]) -> Iterator[Instruction]:
        result_type, result, pointer, *memory_operands = words
        variable, indices = self._module.path(pointer)
        vector_type = self._module.pointee(variable)
        scalar_type = self._module.definitions[vector_type].words[1]
        parts = [self._constant(scalar_type, part) for part in self._offsets[self._module.built_in(variable)]]
        offset = self._new_id()
        self._declarations.append(Instruction(Op.ConstantComposite, (vector_type, offset, *parts)))
        if indices:
            vector, offset = offset, self._new_id()
            yield Instruction(Op.VectorExtractDynamic, (scalar_type, offset, vector, indices[0]))
        loaded = self._new_id()
        yield Instruction(Op.Load, (result_type, loaded, pointer, *memory_operands))
        yield Instruction(Op.IAdd, (result_type, result, loaded, offset))

    def _index_from_window(self, chain: Instruction) -> Iterator[Instruction]:
        words = list(chain.words)
        # The element is the second index from the variable, and a base chain may hold the first or both.
        at = 4 - len(self._module.path(words[2])[1])
        if 3 <= at < len(words):
            index_type = self._module.definitions[words[at]].words[0]
            first_thread = self._constant(index_type, self._offsets[BuiltIn.GlobalInvocationId][0])
            index, words[at] = words[at], self._new_id()
            yield Instruction(Op.ISub, (index_type, words[at], index, first_thread))
        yield Instruction(chain.op, tuple(words))

    def _constant(self, type_id: int, value: int) -> int:
        constant = self._new_id()
        self._declarations.append(Instruction(Op.Constant, (type_id, constant, value)))
        return constant

    def _new_id(self) -> int:
        self._bound += 1
        return self._bound - 1
