"""Stores as arrays of vectors those matrices that lie otherwise than WebGPU's: by rows, or at another stride.

naga refuses some of them, and reads or writes others transposed.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...errors import Unsupported
from ...shader.probes.editor import Editor
from ...shader.spirv import ACCESS_CHAINS, Decoration, Instruction, Module, Op, Storage
from ...shader.usage import result_and_ids

_BUFFERS = (Storage.Uniform, Storage.StorageBuffer)
_OF_MATRICES = (Decoration.RowMajor, Decoration.ColMajor, Decoration.MatrixStride)


class _Pointer(NamedTuple):
    variable: int
    #: As the shader means them.
    indices: tuple[int, ...]


def with_plain_matrices(module: Module) -> Module:
    if not any(Decoration.MatrixStride in own for own in module.decorations.values()):
        return module
    return _Rewriter(module).rewritten()


class _Rewriter:
    def __init__(self, module: Module) -> None:
        self._module, self._editor = module, Editor(module)
        self._structs: dict[int, int] = {}
        #: The type in memory, for each variable that changes.
        self._stored: dict[int, int] = {}

    def rewritten(self) -> Module:
        module, editor = self._module, self._editor
        for declared in list(editor.declarations):
            if declared.op == Op.Variable and (storage := declared.words[2]) in _BUFFERS:
                variable = declared.words[1]
                if (stored := self._in_memory(module.pointee(variable), {})) != module.pointee(variable):
                    self._stored[variable], pointer = stored, editor.type(Op.TypePointer, storage, stored)
                    editor.declarations.remove(declared)
                    editor.declarations.append(Instruction(Op.Variable, (pointer, variable, storage)))
        editor.rewrite(self._replacement)
        # The old structs are now only the types of values.
        old = {struct for struct, stored in self._structs.items() if stored != struct}
        module = Module(editor.code())
        kept = [one for one in module.instructions if not (one.op == Op.MemberDecorate and one.words[0] in old)]
        return Module(module.encode(kept, module.bound))

    def _in_memory(self, type_id: int, member: Mapping[int, int]) -> int:
        """`member` are the decorations of the struct's member that it is, or is an element of."""
        editor, (op, words) = self._editor, self._editor.types[type_id]
        if op == Op.TypeMatrix:
            (_, scalar, rows), columns = editor.types[words[1]].words, words[2]
            stride = member[Decoration.MatrixStride]
            if Decoration.RowMajor in member:
                rows, columns = columns, rows
            elif stride == editor.types[scalar].words[1] // 8 * (rows + rows % 2):
                return type_id
            return self._array(Op.TypeArray, editor.type(Op.TypeVector, scalar, rows), [editor.number(columns)], stride)
        if op in (Op.TypeArray, Op.TypeRuntimeArray) and (element := self._in_memory(words[1], member)) != words[1]:
            return self._array(op, element, words[2:], self._module.decorations[type_id][Decoration.ArrayStride])
        if op == Op.TypeStruct and type_id not in self._structs:
            self._structs[type_id] = self._struct(type_id, words[1:])
        return self._structs.get(type_id, type_id)

    def _array(self, op: int, element: int, length: Sequence[int], stride: int) -> int:
        array = self._editor.new_type(op, element, *length)
        self._editor.decorate(array, Decoration.ArrayStride, stride)
        return array

    def _struct(self, struct: int, members: tuple[int, ...]) -> int:
        editor, decorations = self._editor, self._module.decorations
        stored = tuple(self._in_memory(one, decorations[struct, at]) for at, one in enumerate(members))
        if stored == members:
            return struct
        new = editor.new_type(Op.TypeStruct, *stored)
        for mark in decorations[struct].keys() & {Decoration.Block, Decoration.BufferBlock}:
            editor.decorate(new, mark)
        for owner, at, mark, *operands in self._module.every(Op.MemberDecorate):
            if owner == struct and (stored[at] == members[at] or mark not in _OF_MATRICES):
                editor.decorate_member(new, at, mark, *operands)
        return new

    def _replacement(self, instruction: Instruction) -> Instruction | None:
        op, words = instruction
        pointers = [_Pointer(*self._module.path(one)) for one in result_and_ids(instruction)[1]]
        if not (own := [pointer for pointer in pointers if pointer.variable in self._stored]):
            return instruction
        if op == Op.Load:
            return Instruction(Op.CopyObject, (*words[:2], self._load(own[0])))
        if op == Op.Store:
            self._store(own[0], words[1])
        elif op == Op.ArrayLength or Op.AtomicLoad <= op <= Op.AtomicXor or op == Op.AtomicFAddEXT:
            at = 0 if op == Op.AtomicStore else 2
            return Instruction(op, (*words[:at], self._chain(own[0]), *words[at + 1 :]))
        elif op not in ACCESS_CHAINS:
            raise Unsupported("wgpu lacks pointers into a block whose matrices lie by rows or are padded")
        return None

    def _part(self, type_id: int, index: int) -> int:
        op, words = self._editor.types[type_id]
        return words[1 + self._literal(index)] if op == Op.TypeStruct else words[1]

    def _literal(self, constant: int) -> int:
        return next(
            one.words[2] for one in self._editor.declarations if one.op == Op.Constant and one.words[1] == constant
        )

    def _followed(self, pointer: _Pointer) -> tuple[int, int | None, list[int]]:
        """Its type, its type in memory, and the indices there. The column of a matrix by rows is in no one place."""
        own, stored = self._module.pointee(pointer.variable), self._stored[pointer.variable]
        indices, by_rows = list(pointer.indices), False
        for at, index in enumerate(pointer.indices):
            op = self._editor.types[own].op
            if op == Op.TypeStruct:
                by_rows = Decoration.RowMajor in self._module.decorations[own, self._literal(index)]
            elif op == Op.TypeMatrix and by_rows:
                if at + 1 == len(indices):
                    return self._part(own, index), None, indices
                indices[at:] = indices[at + 1], index
            own, stored = self._part(own, index), self._part(stored, index)
        return own, stored, indices

    def _chain(self, pointer: _Pointer) -> int:
        editor, (_, stored, indices) = self._editor, self._followed(pointer)
        assert stored
        own = editor.type(Op.TypePointer, self._module.definitions[pointer.variable].words[2], stored)
        return editor.value(Op.AccessChain, own, pointer.variable, *indices) if indices else pointer.variable

    def _parts(self, pointer: _Pointer) -> tuple[int, list[_Pointer]]:
        """Its type, and its parts unless it can be moved whole."""
        own, stored, _ = self._followed(pointer)
        op, words = self._editor.types[own]
        if own == stored:
            return own, []
        count = len(words) - 1 if op == Op.TypeStruct else self._literal(words[2]) if op == Op.TypeArray else words[2]
        return own, [pointer._replace(indices=(*pointer.indices, self._editor.number(at))) for at in range(count)]

    def _load(self, pointer: _Pointer) -> int:
        own, parts = self._parts(pointer)
        if parts:
            return self._editor.value(Op.CompositeConstruct, own, *map(self._load, parts))
        return self._editor.value(Op.Load, own, self._chain(pointer))

    def _store(self, pointer: _Pointer, value: int) -> None:
        editor, (own, parts) = self._editor, self._parts(pointer)
        for at, part in enumerate(parts):
            self._store(part, editor.value(Op.CompositeExtract, self._part(own, part.indices[-1]), value, at))
        if not parts:
            editor.add(Op.Store, self._chain(pointer), value)
