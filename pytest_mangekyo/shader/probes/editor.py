"""Adds types, constants, functions and a buffer of words to a module."""

import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

from ..khronos import MemoryModel, Scope
from ..spirv import Decoration, Instruction, Module, Op, Storage

_TYPES = range(Op.TypeVoid, Op.TypeForwardPointer + 1)
#: A module may declare each of these only once.
_UNIQUE = (Op.TypeVoid, Op.TypeBool, Op.TypeInt, Op.TypeFloat, Op.TypeVector, Op.TypeFunction)


class Editor:
    def __init__(self, module: Module) -> None:
        self.module = module
        start = next(at for at, (op, _) in enumerate(module.instructions) if op in _TYPES)
        end = next(at for at, (op, _) in enumerate(module.instructions) if op == Op.Function)
        self._head, self.body = module.instructions[:start], module.instructions[end:]
        self.declarations = module.instructions[start:end]
        #: Where `add` puts instructions.
        self._code: list[Instruction] = []
        self._functions: list[Instruction] = []
        self._ids = itertools.count(module.bound)
        self.types = {words[0]: Instruction(op, words) for op, words in self.declarations if op in _TYPES}
        self._declared = {(op, words[1:]): words[0] for op, words in self.declarations if op in _UNIQUE}
        #: By value. Only a result's type can be a type in the first place of an instruction.
        self.type_of = {
            words[1]: words[0]
            for op, words in module.instructions[start:]
            if len(words) > 1 and words[0] in self.types and op not in _TYPES
        }
        self.void, self.bool, self.uint = self.type(Op.TypeVoid), self.type(Op.TypeBool), self.type(Op.TypeInt, 32, 0)

    def code(self) -> bytes:
        return self.module.encode([*self._head, *self.declarations, *self.body, *self._functions], self.new_id())

    def rewrite(self, replace: Callable[[Instruction], Instruction | None]) -> None:
        """What `replace` adds goes before the instruction that it returns."""
        self._code = []
        for old in self.body:
            if new := replace(old):
                self._code.append(new)
        self.body = self._code

    def before_returns(self, add: Callable[[], None]) -> None:
        """What `add` adds goes before each return of the first entry point."""
        main, function = next(self.module.every(Op.EntryPoint))[1], 0

        def visited(instruction: Instruction) -> Instruction:
            nonlocal function
            function = instruction.words[1] if instruction.op == Op.Function else function
            if instruction.op == Op.Return and function == main:
                add()
            return instruction

        self.rewrite(visited)

    def new_id(self) -> int:
        return next(self._ids)

    def type(self, op: int, *operands: int) -> int:
        if (op, operands) not in self._declared:
            self._declared[op, operands] = self.new_type(op, *operands)
        return self._declared[op, operands]

    def new_type(self, op: int, *operands: int) -> int:
        """For an array or a struct that gets decorations of its own."""
        new = self.new_id()
        self.types[new] = Instruction(op, (new, *operands))
        self.declarations.append(self.types[new])
        return new

    def constant(self, op: int, type_id: int, *operands: int) -> int:
        if (key := (op, (type_id, *operands))) not in self._declared:
            self._declared[key] = new = self.new_id()
            self.type_of[new] = type_id
            self.declarations.append(Instruction(op, (type_id, new, *operands)))
        return self._declared[key]

    def number(self, value: int) -> int:
        return self.constant(Op.Constant, self.uint, value)

    def decorate(self, target: int, *decoration: int) -> None:
        self._head.append(Instruction(Op.Decorate, (target, *decoration)))

    def decorate_member(self, struct: int, member: int, *decoration: int) -> None:
        self._head.append(Instruction(Op.MemberDecorate, (struct, member, *decoration)))

    def built_in_input(self, wanted: int) -> int | None:
        marks = (words for op, words in self._head if op == Op.Decorate)
        return next((words[0] for words in marks if words[1:] == (Decoration.BuiltIn, wanted)), None)

    def require(self, capability: int) -> None:
        if (needed := Instruction(Op.Capability, (capability,))) not in self._head:
            self._head.insert(0, needed)

    def variable(self, storage: int, type_id: int) -> int:
        pointer, new = self.type(Op.TypePointer, storage, type_id), self.new_id()
        self.declarations.append(Instruction(Op.Variable, (pointer, new, storage)))
        self.type_of[new] = pointer
        if storage != Storage.Input:
            self.list_in_entry_points(new, since=(1, 4))
        return new

    def list_in_entry_points(self, variable: int, since: tuple[int, int] = (1, 0), only: int | None = None) -> None:
        for at, (op, words) in enumerate(self._head):
            if op == Op.EntryPoint and self.module.version >= since and only in (None, words[1]):
                # The name ends in the first word whose last byte is zero.
                listed = words[next(place for place in range(2, len(words)) if words[place] < 1 << 24) + 1 :]
                self._head[at] = Instruction(op, words if variable in listed else (*words, variable))

    def keep_entry_point(self, kept: tuple[int, ...], start: int) -> None:
        """Drops all but the one that had these operands, which now begins in the function `start`."""
        head = []
        for op, words in self._head:
            if op == Op.EntryPoint and words[: len(kept)] == kept:
                head.append(Instruction(op, (words[0], start, *words[2:])))
            elif op in (Op.ExecutionMode, Op.ExecutionModeId) and words[0] == kept[1]:
                head.append(Instruction(op, (start, *words[1:])))
            elif op not in (Op.EntryPoint, Op.ExecutionMode, Op.ExecutionModeId):
                head.append(Instruction(op, words))
        self._head = head

    def add(self, op: int, *operands: int) -> None:
        self._code.append(Instruction(op, operands))

    def value(self, op: int, type_id: int, *operands: int) -> int:
        self.add(op, type_id, new := self.new_id(), *operands)
        self.type_of[new] = type_id
        return new

    def call(self, function: int, *arguments: int) -> None:
        self.value(Op.FunctionCall, self.void, function, *arguments)

    def call_first(self, caller: int, function: int) -> None:
        """At the start of `caller`, after its variables."""
        body = self.body
        start = next(at for at, (op, words) in enumerate(body) if op == Op.Function and words[1] == caller)
        end = next(at for at in range(start, len(body)) if body[at].op == Op.FunctionEnd)
        last = max((at for at in range(start, end) if body[at].op == Op.Variable), default=None)
        last = last or next(at for at in range(start, end) if body[at].op == Op.Label)
        body.insert(last + 1, Instruction(Op.FunctionCall, (self.void, self.new_id(), function)))

    @contextmanager
    def function(self, parameters: int = 0) -> Iterator[tuple[int, list[int]]]:
        """Of so many uints. New branches go into functions, so that the shader's own blocks stay whole."""
        outer, self._code = self._code, self._functions
        new = self.value(Op.Function, self.void, 0, self.type(Op.TypeFunction, self.void, *[self.uint] * parameters))
        given = [self.value(Op.FunctionParameter, self.uint) for _ in range(parameters)]
        self._label(self.new_id())
        yield new, given
        self.add(Op.Return)
        self.add(Op.FunctionEnd)
        self._code = outer

    @contextmanager
    def when(self, comparison: int, left: int, right: int) -> Iterator[None]:
        condition, then, end = self.value(comparison, self.bool, left, right), self.new_id(), self.new_id()
        self.add(Op.SelectionMerge, end, 0)
        self.add(Op.BranchConditional, condition, then, end)
        self._label(then)
        yield
        self.add(Op.Branch, end)
        self._label(end)

    @contextmanager
    def counting(self, start: int, stop: int, step: int) -> Iterator[int]:
        before, (head, body, onward, end, following) = self._block, (self.new_id() for _ in range(5))
        self.add(Op.Branch, head)
        self._label(head)
        counter = self.value(Op.Phi, self.uint, start, before, following, onward)
        goes_on = self.value(Op.ULessThan, self.bool, counter, stop)
        self.add(Op.LoopMerge, end, onward, 0)
        self.add(Op.BranchConditional, goes_on, body, end)
        self._label(body)
        yield counter
        self.add(Op.Branch, onward)
        self._label(onward)
        self.add(Op.IAdd, self.uint, following, counter, step)
        self.add(Op.Branch, head)
        self._label(end)

    def _label(self, block: int) -> None:
        self.add(Op.Label, block)
        self._block = block

    def pointee(self, pointer: int) -> int:
        return self.types[self.type_of[pointer]].words[2]

    def as_uint(self, integer: int) -> int:
        """A negative number comes out large, and so does one that does not fit."""
        own = self.type_of[integer]
        _, width, is_signed = self.types[own].words
        if width == 32:
            return self.value(Op.Bitcast, self.uint, integer) if is_signed else integer
        if width < 32:
            return self.value(Op.SConvert if is_signed else Op.UConvert, self.uint, integer)
        fits = self.value(Op.ULessThan, self.bool, integer, self.constant(Op.Constant, own, 0, 1))
        low = self.value(Op.UConvert, self.uint, integer)
        return self.value(Op.Select, self.uint, fits, low, self.number(0xFFFFFFFF))

    def require_extension(self, name: str) -> None:
        padded = name.encode() + bytes(4 - len(name) % 4)
        if (needed := Instruction(Op.Extension, struct.unpack(f"<{len(padded) // 4}I", padded))) not in self._head:
            self._head.insert(next(at for at, (op, _) in enumerate(self._head) if op != Op.Capability), needed)

    def add_words(self, binding: int) -> "Words":
        """A storage buffer in set 0."""
        if self.module.version < (1, 3):
            self.require_extension("SPV_KHR_storage_buffer_storage_class")
        array = self.type(Op.TypeRuntimeArray, self.uint)
        block = self.type(Op.TypeStruct, array)
        variable = self.variable(Storage.StorageBuffer, block)
        self.decorate(array, Decoration.ArrayStride, 4)
        self.decorate(block, Decoration.Block)
        self.decorate_member(block, 0, Decoration.Offset, 0)
        self.decorate(variable, Decoration.DescriptorSet, 0)
        self.decorate(variable, Decoration.Binding, binding)
        return Words(self, variable)


class Words:
    """A buffer through which the shader reports. Places and values are ids."""

    def __init__(self, editor: Editor, variable: int) -> None:
        self._editor, self._variable = editor, variable

    def store(self, start: int, values: Sequence[int]) -> None:
        for offset, value in enumerate(values):
            self._editor.add(Op.Store, self._pointer(start, offset), value)

    def atomic(self, op: int, start: int, offset: int, *operands: int) -> int:
        editor = self._editor
        return editor.value(op, editor.uint, self._pointer(start, offset), self._scope, editor.number(0), *operands)

    @cached_property
    def _scope(self) -> int:
        # In Vulkan's memory model, the scope of the device takes a feature.
        is_vulkan = any(words[1] == MemoryModel.Vulkan for words in self._editor.module.every(Op.MemoryModel))
        return self._editor.number(Scope.QueueFamily if is_vulkan else Scope.Device)

    def _pointer(self, start: int, offset: int) -> int:
        editor = self._editor
        place = editor.value(Op.IAdd, editor.uint, start, editor.number(offset))
        pointer = editor.type(Op.TypePointer, Storage.StorageBuffer, editor.uint)
        return editor.value(Op.AccessChain, pointer, self._variable, editor.number(0), place)
