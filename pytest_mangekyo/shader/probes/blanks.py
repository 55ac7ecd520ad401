"""Fills the memory that a shader finds undefined, so that two runs can show whether its output depends on it."""

import functools
import math
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..khronos import ExecutionModel, MemorySemantics, Scope
from ..layout import Types
from ..reflect import group_size_of
from ..spirv import BuiltIn, Decoration, Instruction, Module, Op, Storage, text
from ..usage import Usage
from .editor import Editor

#: Small, since it may be taken for the end of a loop. Floats get infinity, which no sum or product hides.
POISON_INTEGER = 85
#: One instruction holds a little more.
_LONGEST_CONSTANT = 65_000
_KINDS: dict[int, str] = {Storage.Workgroup: "shared", Storage.Private: "global", Storage.Function: "local"}


@functools.lru_cache(64)
def blanks_in(code: bytes) -> dict[int, str]:
    """The names of the variables and values that start undefined, by their ids."""
    module, found = Module(code), {}
    for _, variable, storage, *initializer in module.every(Op.Variable):
        if storage in _KINDS and not initializer:
            kind, name = _KINDS[storage], module.names.get(variable)
            found[variable] = f"the {kind} variable {name}" if name else f"a {kind} variable"
    return found | {words[1]: "a local variable" for words in module.every(Op.Undef)}


@functools.lru_cache(64)
def filled(code: bytes, entry: str, constants: tuple[tuple[int, bytes], ...], poisoned: frozenset[int]) -> bytes:
    """The blanks with those ids start as poison, and the others as zeros."""
    sizes = {number: int.from_bytes(value, "little") for number, value in constants}
    return _Filler(Module(code), sizes, poisoned).code(entry)


class _Step(NamedTuple):
    """Into a struct by a member's number, or into an array of a length."""

    is_array: bool
    number: int


class _Filler:
    def __init__(self, module: Module, sizes: Mapping[int, int], poisoned: Collection[int]) -> None:
        self._module, self._poisoned = module, poisoned
        self._editor, self._types = Editor(module), Types(module, sizes)

    def code(self, entry: str) -> bytes:
        editor, module = self._editor, self._module
        # Declared anew one by one, so that each constant comes before the variable that starts with it.
        declarations, editor.declarations = editor.declarations, []
        for instruction in declarations:
            if new := self._defined(instruction):
                editor.declarations.append(new)
        editor.rewrite(self._defined)
        if shared := [words[1] for words in module.every(Op.Variable) if words[2:] == (Storage.Workgroup,)]:
            self._share_out(entry, shared)
        return editor.code()

    def _defined(self, instruction: Instruction) -> Instruction | None:
        editor, (op, words) = self._editor, instruction
        if op == Op.Undef and (start := self._constant(words[0], words[1] in self._poisoned)):
            op, (_, _, *parts) = next(
                one for one in reversed(editor.declarations) if one.words[:2] == (words[0], start)
            )
            editor.declarations.append(Instruction(op, (*words, *parts)))
            return None
        is_blank = op == Op.Variable and words[2:] in ((Storage.Private,), (Storage.Function,))
        if is_blank and (start := self._constant(editor.pointee(words[1]), words[1] in self._poisoned)):
            return Instruction(op, (*words, start))
        return instruction

    def _constant(self, type_id: int, is_poison: bool) -> int | None:
        """None for what is no number, such as a pointer."""
        editor = self._editor
        op, words = editor.types.get(type_id, (Op.TypeVoid, ()))
        if op in (Op.TypeVector, Op.TypeMatrix, Op.TypeArray, Op.TypeStruct):
            count = 1 if op == Op.TypeStruct else self._types.integer(words[2]) if op == Op.TypeArray else words[2]
            parts = [self._constant(part, is_poison) or 0 for part in words[1 : None if op == Op.TypeStruct else 2]]
            if not all(parts) or count > _LONGEST_CONSTANT:
                return None
            if is_poison:
                return editor.constant(Op.ConstantComposite, type_id, *parts * count)
        elif op not in (Op.TypeBool, Op.TypeInt, Op.TypeFloat):
            return None
        if not is_poison:
            return editor.constant(Op.ConstantNull, type_id)
        if op == Op.TypeBool:
            return editor.constant(Op.ConstantTrue, type_id)
        dtype = self._types.scalar(type_id)
        poison = np.array(np.inf if dtype.kind == "f" else POISON_INTEGER, dtype).tobytes().ljust(4, b"\0")
        return editor.constant(Op.Constant, type_id, *np.frombuffer(poison, np.uint32).tolist())

    def _share_out(self, entry: str, shared: list[int]) -> None:
        """Shared memory takes no initializer but zeros, so the threads of a group fill it before anything else."""
        editor, module = self._editor, self._module
        computing = {text(w[2:]): w[1] for w in module.every(Op.EntryPoint) if w[0] == ExecutionModel.GLCompute}
        if (main := computing.get(entry)) is None:
            return
        own, threads = Usage(module, main).variables, math.prod(group_size_of(module, self._types, main))
        with editor.function() as (filler, _):
            thread = self._thread_number(main, own)
            for variable in filter(own.__contains__, shared):
                editor.list_in_entry_points(variable, since=(1, 4), only=main)
                for steps, leaf in self._leaves(editor.pointee(variable)):
                    self._fill(variable, steps, leaf, thread, threads)
            scope, order = Scope.Workgroup, MemorySemantics.AcquireRelease | MemorySemantics.WorkgroupMemory
            editor.add(Op.ControlBarrier, *map(editor.number, (scope, scope, order)))
        editor.call_first(main, filler)

    def _thread_number(self, main: int, own: Collection[int]) -> int:
        editor = self._editor
        variable = next((one for one in own if self._module.built_in(one) == BuiltIn.LocalInvocationIndex), None)
        if variable is None:
            variable = editor.variable(Storage.Input, editor.uint)
            editor.decorate(variable, Decoration.BuiltIn, BuiltIn.LocalInvocationIndex)
        editor.list_in_entry_points(variable, only=main)
        return editor.as_uint(editor.value(Op.Load, editor.pointee(variable), variable))

    def _leaves(self, type_id: int, steps: tuple[_Step, ...] = ()) -> Iterator[tuple[tuple[_Step, ...], int]]:
        op, words = self._editor.types[type_id]
        if op == Op.TypeArray:
            yield from self._leaves(words[1], (*steps, _Step(True, self._types.integer(words[2]))))
        elif op == Op.TypeStruct:
            for number, member in enumerate(words[1:]):
                yield from self._leaves(member, (*steps, _Step(False, number)))
        else:
            yield steps, type_id

    def _fill(self, variable: int, steps: tuple[_Step, ...], leaf: int, thread: int, threads: int) -> None:
        editor = self._editor
        if not (start := self._constant(leaf, variable in self._poisoned)):
            return
        count = math.prod(step.number for step in steps if step.is_array)
        with editor.counting(thread, editor.number(count), editor.number(threads)) as rest:
            indices = []
            for step in steps:
                number = editor.number(step.number)
                indices.append(editor.value(Op.UMod, editor.uint, rest, number) if step.is_array else number)
                rest = editor.value(Op.UDiv, editor.uint, rest, number) if step.is_array else rest
            pointer = editor.type(Op.TypePointer, Storage.Workgroup, leaf)
            editor.add(Op.Store, editor.value(Op.AccessChain, pointer, variable, *indices), start)
