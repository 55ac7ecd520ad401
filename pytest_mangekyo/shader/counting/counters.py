"""Rewrites a shader so that it also adds up its probes in a buffer. Its branches and its results stay as they are.

An invocation counts in variables of its own, and adds them to the buffer as it ends. A counter is two 32-bit words,
since 64-bit integers and their atomics are features that a device may lack.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from ..khronos import ExecutionModel, MemoryModel, Scope
from ..spirv import BuiltIn, Decoration, Instruction, Op, Storage, text
from .flow import DISCARDS, MERGES, Flow
from .tallies import Probe

#: Copies of the counters. Neighbouring groups and tiles add to different ones, so that they seldom wait for each other.
_STRIPES = 64
_COUNTERS_IN_A_CACHE_LINE = 8
_TILE_BITS = 6
_PREAMBLE = {
    *(Op.Capability, Op.Extension, Op.ExtInstImport, Op.MemoryModel, Op.EntryPoint, Op.ExecutionMode),
    *(Op.ExecutionModeId, Op.String, Op.Source, Op.SourceContinued, Op.SourceExtension, Op.Name, Op.MemberName),
    *(Op.ModuleProcessed, Op.Decorate, Op.MemberDecorate, Op.DecorateId, Op.DecorateString, Op.MemberDecorateString),
    *(Op.DecorationGroup, Op.GroupDecorate, Op.GroupMemberDecorate),
}


def _stride(probes: int) -> int:
    return probes + -probes % _COUNTERS_IN_A_CACHE_LINE


def counter_bytes(probes: int) -> int:
    return 8 * _STRIPES * _stride(probes)


def totals(memory: bytes, probes: int) -> list[int]:
    """What each probe has counted, from the buffer's contents."""
    return np.frombuffer(memory, "<u8").reshape(_STRIPES, -1)[:, :probes].sum(0, dtype=object).tolist()


def instrumented(flow: Flow, entry_point: Sequence[int], probes: Sequence[Probe], binding: int) -> bytes:
    """With the counters at `binding` of set 0. Of the entry points, only the one with these operands is kept."""
    return _Instrumenter(flow, entry_point, probes, binding).code()


class _Instrumenter:
    def __init__(self, flow: Flow, entry_point: Sequence[int], probes: Sequence[Probe], binding: int) -> None:
        self._flow, self._module, self._entry_point, self._probes = flow, flow.module, entry_point, probes
        self._bound = flow.module.bound
        self._decorations: list[Instruction] = []
        self._declarations: list[Instruction] = []
        #: Where `_emit` writes.
        self._out: list[Instruction] = []
        self._listed: list[int] = []
        self._types = {(op, words[1:]): number for number, (op, words) in flow.declared.items()}
        self._constants: dict[tuple[int, ...], int] = {}
        self._void, self._bool = self._type(Op.TypeVoid), self._type(Op.TypeBool)
        self._uint = self._type(Op.TypeInt, 32, 0)
        self._zero, self._one = self._number(0), self._number(1)
        self._storage = Storage.StorageBuffer if self._module.version >= (1, 3) else Storage.Uniform
        self._buffer = self._declare_buffer(binding)
        # Only a loop can overflow a word.
        self._words = [[self._private() for _ in range(1 + (probe.block in flow.repeated))] for probe in probes]
        self._has_reported = self._private()
        self._start, self._report = self._new_id(), self._new_id()

    def code(self) -> bytes:
        old = self._module.instructions
        types_at = next(at for at, each in enumerate(old) if each.op not in _PREAMBLE)
        functions_at = next(at for at, each in enumerate(old) if each.op == Op.Function)
        probes_before = defaultdict(list)
        for probe, words in zip(self._probes, self._words, strict=True):
            # Nothing may stand between a merge and its branch.
            merges = (at for at in probe.block.span if old[at].op in MERGES)
            probes_before[next(merges, probe.block.span[-1])].append((probe, words))
        discards = {block.span[-1] for block in self._flow.live if old[block.span[-1]].op in DISCARDS}
        for at in range(functions_at, len(old)):
            for probe, words in probes_before[at]:
                self._count(probe, words)
            if at in discards:
                self._value(Op.FunctionCall, self._void, self._report)
            self._out.append(old[at])
        with self._function(self._start):
            self._value(Op.FunctionCall, self._void, self._entry_point[1])
            self._value(Op.FunctionCall, self._void, self._report)
        with self._function(self._report):
            self._add_to_buffer()
        preamble = [*self._with_new_entry(old[:types_at]), *self._decorations]
        return self._module.encode(
            [*preamble, *old[types_at:functions_at], *self._declarations, *self._out], self._bound
        )

    def _with_new_entry(self, preamble: Sequence[Instruction]) -> Iterator[Instruction]:
        model, function, *rest = self._entry_point
        for op, words in preamble:
            if op == Op.EntryPoint and words == self._entry_point:
                listed = rest[len(text(rest).encode()) // 4 + 1 :]
                yield Instruction(op, (model, self._start, *rest, *(one for one in self._listed if one not in listed)))
            elif op in (Op.ExecutionMode, Op.ExecutionModeId) and words[0] == function:
                yield Instruction(op, (self._start, *words[1:]))
            elif op not in (Op.EntryPoint, Op.ExecutionMode, Op.ExecutionModeId):
                yield Instruction(op, words)

    def _count(self, probe: Probe, words: Sequence[int]) -> None:
        step = self._as_number(self._goes_to(probe)) if probe.target else self._one
        low = self._uint_of(Op.IAdd, self._uint_of(Op.Load, words[0]), step)
        self._emit(Op.Store, words[0], low)
        for high in words[1:]:
            carry = self._as_number(self._value(Op.ULessThan, self._bool, low, step))
            self._emit(Op.Store, high, self._uint_of(Op.IAdd, self._uint_of(Op.Load, high), carry))

    def _goes_to(self, probe: Probe) -> int:
        assert probe.target
        op, words = self._flow.code(probe.block)[-1]
        label = probe.target.label
        if op == Op.BranchConditional:
            return words[0] if label == words[1] else self._value(Op.LogicalNot, self._bool, words[0])
        # The default is taken when no case leads elsewhere.
        is_default, found = label == words[1], None
        for literal, target in self._flow.cases(words):
            if (target == label) != is_default:
                case = self._constant(self._flow.types[words[0]], *literal)
                matches = self._value(Op.IEqual, self._bool, words[0], case)
                found = self._value(Op.LogicalOr, self._bool, found, matches) if found else matches
        assert found
        return self._value(Op.LogicalNot, self._bool, found) if is_default else found

    def _add_to_buffer(self) -> None:
        # A demoted fragment comes here a second time.
        is_first = self._value(Op.IEqual, self._bool, self._uint_of(Op.Load, self._has_reported), self._zero)
        self._emit(Op.Store, self._has_reported, self._one)
        with self._if(is_first):
            stripe = self._uint_of(Op.BitwiseAnd, self._place(), self._number(_STRIPES - 1))
            first = self._uint_of(Op.IMul, stripe, self._number(2 * _stride(len(self._probes))))
            for number, words in enumerate(self._words):
                low, high = (*(self._uint_of(Op.Load, word) for word in words), self._zero)[:2]
                with self._if(self._is_not_zero(self._uint_of(Op.BitwiseOr, low, high))):
                    total = self._uint_of(Op.IAdd, self._atomic_add(first, 2 * number, low), low)
                    carry = self._as_number(self._value(Op.ULessThan, self._bool, total, low))
                    high = self._uint_of(Op.IAdd, high, carry)
                    with self._if(self._is_not_zero(high)):
                        self._atomic_add(first, 2 * number + 1, high)

    def _atomic_add(self, first: int, offset: int, value: int) -> int:
        index = self._uint_of(Op.IAdd, first, self._number(offset))
        pointer_type = self._type(Op.TypePointer, self._storage, self._uint)
        pointer = self._value(Op.AccessChain, pointer_type, self._buffer, self._zero, index)
        # In Vulkan's memory model, the device's scope takes a feature of its own.
        is_vulkan = next(self._module.every(Op.MemoryModel))[1] == MemoryModel.Vulkan
        scope = self._number(Scope.QueueFamily if is_vulkan else Scope.Device)
        return self._uint_of(Op.AtomicIAdd, pointer, scope, self._zero, value)

    def _place(self) -> int:
        """A number that neighbouring groups or tiles do not share."""
        if self._entry_point[0] == ExecutionModel.GLCompute:
            x, y = self._built_in(BuiltIn.WorkgroupId, self._uint, 3, Op.Bitcast)
        elif self._entry_point[0] == ExecutionModel.Fragment:
            pixel = self._built_in(BuiltIn.FragCoord, self._type(Op.TypeFloat, 32), 4, Op.ConvertFToU)
            x, y = (self._uint_of(Op.ShiftRightLogical, part, self._number(_TILE_BITS)) for part in pixel)
        else:
            return self._zero
        return self._uint_of(Op.IAdd, x, self._uint_of(Op.IMul, y, self._number(11)))

    def _built_in(self, which: int, scalar: int, length: int, conversion: int) -> list[int]:
        """Its x and y. An entry point may have only one variable for it."""
        module, operands = self._module, self._entry_point[2:]
        listed = operands[len(text(operands).encode()) // 4 + 1 :]
        if variable := next((one for one in listed if module.built_in(one) == which), None):
            vector = module.pointee(variable)
            scalar = module.definitions[vector].words[1]
        else:
            vector = self._type(Op.TypeVector, scalar, length)
            variable = self._variable(Storage.Input, vector)
            self._decorations.append(Instruction(Op.Decorate, (variable, Decoration.BuiltIn, which)))
        whole = self._value(Op.Load, vector, variable)
        parts = [self._value(Op.CompositeExtract, scalar, whole, axis) for axis in (0, 1)]
        return parts if scalar == self._uint else [self._uint_of(conversion, part) for part in parts]

    def _declare_buffer(self, binding: int) -> int:
        array, struct = self._new_id(), self._new_id()
        self._declarations += [
            Instruction(Op.TypeRuntimeArray, (array, self._uint)),
            Instruction(Op.TypeStruct, (struct, array)),
        ]
        variable = self._variable(self._storage, struct)
        kind = Decoration.Block if self._storage == Storage.StorageBuffer else Decoration.BufferBlock
        self._decorations += [
            Instruction(Op.Decorate, (array, Decoration.ArrayStride, 4)),
            Instruction(Op.Decorate, (struct, kind)),
            Instruction(Op.MemberDecorate, (struct, 0, Decoration.Offset, 0)),
            Instruction(Op.Decorate, (variable, Decoration.DescriptorSet, 0)),
            Instruction(Op.Decorate, (variable, Decoration.Binding, binding)),
        ]
        return variable

    @contextmanager
    def _function(self, number: int) -> Iterator[None]:
        self._emit(Op.Function, self._void, number, 0, self._type(Op.TypeFunction, self._void))
        self._emit(Op.Label, self._new_id())
        yield
        self._emit(Op.Return)
        self._emit(Op.FunctionEnd)

    @contextmanager
    def _if(self, condition: int) -> Iterator[None]:
        then, after = self._new_id(), self._new_id()
        self._emit(Op.SelectionMerge, after, 0)
        self._emit(Op.BranchConditional, condition, then, after)
        self._emit(Op.Label, then)
        yield
        self._emit(Op.Branch, after)
        self._emit(Op.Label, after)

    def _is_not_zero(self, value: int) -> int:
        return self._value(Op.INotEqual, self._bool, value, self._zero)

    def _as_number(self, condition: int) -> int:
        return self._uint_of(Op.Select, condition, self._one, self._zero)

    def _uint_of(self, op: int, *operands: int) -> int:
        return self._value(op, self._uint, *operands)

    def _value(self, op: int, type_id: int, *operands: int) -> int:
        self._emit(op, type_id, result := self._new_id(), *operands)
        return result

    def _emit(self, op: int, *words: int) -> None:
        self._out.append(Instruction(op, words))

    def _private(self) -> int:
        return self._variable(Storage.Private, self._uint, self._zero)

    def _variable(self, storage: int, type_id: int, *initial: int) -> int:
        pointer_type, variable = self._type(Op.TypePointer, storage, type_id), self._new_id()
        self._declarations.append(Instruction(Op.Variable, (pointer_type, variable, storage, *initial)))
        if storage == Storage.Input or self._module.version >= (1, 4):
            self._listed.append(variable)
        return variable

    def _type(self, op: int, *operands: int) -> int:
        """Most types may be declared only once."""
        if (op, operands) not in self._types:
            self._types[op, operands] = self._new_id()
            self._declarations.append(Instruction(op, (self._types[op, operands], *operands)))
        return self._types[op, operands]

    def _number(self, value: int) -> int:
        return self._constant(self._uint, value)

    def _constant(self, type_id: int, *words: int) -> int:
        if (key := (type_id, *words)) not in self._constants:
            self._constants[key] = self._new_id()
            self._declarations.append(Instruction(Op.Constant, (type_id, self._constants[key], *words)))
        return self._constants[key]

    def _new_id(self) -> int:
        self._bound += 1
        return self._bound - 1
