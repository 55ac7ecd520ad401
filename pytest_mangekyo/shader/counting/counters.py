"""Rewrites a shader so that it also adds up its probes in a buffer. Its branches and its results stay as they are.

An invocation counts in variables of its own, and adds them to the buffer as it ends. A counter is two 32-bit words,
since 64-bit integers and their atomics are features that a device may lack.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from ..khronos import ExecutionModel
from ..probes.editor import Editor
from ..spirv import BuiltIn, Decoration, Instruction, Op, Storage, group_size_words, text
from .flow import DISCARDS, MERGES, Flow
from .tallies import Tally

#: Copies of the counters. Neighbouring groups and tiles add to different ones, so that they seldom wait for each other.
_STRIPES = 64
_COUNTERS_IN_A_CACHE_LINE = 8
_TILE_BITS = 6


def _stride(probes: int) -> int:
    return probes + -probes % _COUNTERS_IN_A_CACHE_LINE


def counter_bytes(probes: int) -> int:
    return 8 * _STRIPES * _stride(probes)


def totals(memory: bytes, probes: int) -> list[int]:
    """What each probe has counted, from the buffer's contents."""
    return np.frombuffer(memory, "<u8").reshape(_STRIPES, -1)[:, :probes].sum(0, dtype=object).tolist()


def instrumented(flow: Flow, entry_point: tuple[int, ...], probes: Sequence[Tally], binding: int) -> bytes:
    """With the counters at `binding` of set 0. Of the entry points, only the one with these operands is kept."""
    return _Instrumenter(flow, entry_point, probes, binding).code()


class _Instrumenter:
    def __init__(self, flow: Flow, entry_point: tuple[int, ...], probes: Sequence[Tally], binding: int) -> None:
        self._flow, self._entry_point, self._probes = flow, entry_point, probes
        self._editor = editor = Editor(flow.module)
        self._zero, self._one = editor.number(0), editor.number(1)
        self._buffer = editor.add_words(binding)
        # Only a loop can overflow a word.
        self._words = [[self._private() for _ in range(1 + (probe.block in flow.repeated))] for probe in probes]
        self._has_reported = self._private()

    def code(self) -> bytes:
        editor, old = self._editor, self._flow.module.instructions
        with editor.function() as (report, _):
            self._add_to_buffer()
        with editor.function() as (start, _):
            for variable in (self._has_reported, *(word for words in self._words for word in words)):
                editor.add(Op.Store, variable, self._zero)
            editor.call(self._entry_point[1])
            editor.call(report)
        probes_before = defaultdict(list)
        for probe, words in zip(self._probes, self._words, strict=True):
            # Nothing may stand between a merge and its branch.
            merges = (at for at in probe.block.span if old[at].op in MERGES)
            probes_before[next(merges, probe.block.span[-1])].append((probe, words))
        discards = {block.span[-1] for block in self._flow.live if old[block.span[-1]].op in DISCARDS}
        places = iter(range(next(at for at, each in enumerate(old) if each.op == Op.Function), len(old)))

        def with_probes(instruction: Instruction) -> Instruction:
            at = next(places)
            for probe, words in probes_before.get(at, ()):
                self._count(probe, words)
            if at in discards:
                editor.call(report)
            return instruction

        editor.rewrite(with_probes)
        editor.keep_entry_point(self._entry_point, start)
        return editor.code()

    def _count(self, probe: Tally, words: Sequence[int]) -> None:
        step = self._as_number(self._goes_to(probe)) if probe.target else self._one
        low = self._uint(Op.IAdd, self._uint(Op.Load, words[0]), step)
        self._editor.add(Op.Store, words[0], low)
        for high in words[1:]:
            carry = self._as_number(self._bool(Op.ULessThan, low, step))
            self._editor.add(Op.Store, high, self._uint(Op.IAdd, self._uint(Op.Load, high), carry))

    def _goes_to(self, probe: Tally) -> int:
        assert probe.target
        op, words = self._flow.code(probe.block)[-1]
        label = probe.target.label
        if op == Op.BranchConditional:
            return words[0] if label == words[1] else self._bool(Op.LogicalNot, words[0])
        # The default is taken when no case leads elsewhere.
        is_default, found = label == words[1], None
        for literal, target in self._flow.cases(words):
            if (target == label) != is_default:
                case = self._editor.constant(Op.Constant, self._flow.types[words[0]], *literal)
                matches = self._bool(Op.IEqual, words[0], case)
                found = self._bool(Op.LogicalOr, found, matches) if found else matches
        assert found
        return self._bool(Op.LogicalNot, found) if is_default else found

    def _add_to_buffer(self) -> None:
        editor = self._editor
        # A demoted fragment comes here a second time.
        with editor.when(Op.IEqual, self._uint(Op.Load, self._has_reported), self._zero):
            editor.add(Op.Store, self._has_reported, self._one)
            stripe = self._uint(Op.BitwiseAnd, self._place(), editor.number(_STRIPES - 1))
            first = self._uint(Op.IMul, stripe, editor.number(2 * _stride(len(self._probes))))
            for number, words in enumerate(self._words):
                low, high = (*(self._uint(Op.Load, word) for word in words), self._zero)[:2]
                if not number and self._entry_point[0] == ExecutionModel.GLCompute:
                    low = self._entries_of_the_group()
                with editor.when(Op.INotEqual, self._uint(Op.BitwiseOr, low, high), self._zero):
                    total = self._uint(Op.IAdd, self._buffer.atomic(Op.AtomicIAdd, first, 2 * number, low), low)
                    high = self._uint(Op.IAdd, high, self._as_number(self._bool(Op.ULessThan, total, low)))
                    with editor.when(Op.INotEqual, high, self._zero):
                        self._buffer.atomic(Op.AtomicIAdd, first, 2 * number + 1, high)

    def _entries_of_the_group(self) -> int:
        """Every thread enters once, so the first can speak for all, which spares the others an atomic."""
        editor = self._editor
        sizes, are_ids = group_size_words(self._flow.module, self._entry_point[1])
        threads = reduce(partial(self._uint, Op.IMul), sizes if are_ids else map(editor.number, sizes))
        place = self._built_in(BuiltIn.LocalInvocationId, editor.uint, 3, Op.Bitcast)
        is_first = self._bool(Op.IEqual, reduce(partial(self._uint, Op.BitwiseOr), place), self._zero)
        return self._uint(Op.Select, is_first, threads, self._zero)

    def _place(self) -> int:
        """A number that neighbouring groups or tiles do not share."""
        editor = self._editor
        if self._entry_point[0] == ExecutionModel.GLCompute:
            x, y, _ = self._built_in(BuiltIn.WorkgroupId, editor.uint, 3, Op.Bitcast)
        elif self._entry_point[0] == ExecutionModel.Fragment:
            pixel = self._built_in(BuiltIn.FragCoord, editor.type(Op.TypeFloat, 32), 4, Op.ConvertFToU)
            x, y = (self._uint(Op.ShiftRightLogical, part, editor.number(_TILE_BITS)) for part in pixel[:2])
        else:
            return self._zero
        return self._uint(Op.IAdd, x, self._uint(Op.IMul, y, editor.number(11)))

    def _built_in(self, which: int, scalar: int, length: int, conversion: int) -> list[int]:
        """Its x, y and z. An entry point may have only one variable for it."""
        editor, module, operands = self._editor, self._flow.module, self._entry_point[2:]
        listed = operands[len(text(operands).encode()) // 4 + 1 :]
        if not (variable := next((one for one in listed if module.built_in(one) == which), None)):
            variable = editor.variable(Storage.Input, editor.type(Op.TypeVector, scalar, length))
            editor.decorate(variable, Decoration.BuiltIn, which)
            editor.list_in_entry_points(variable)
        vector = editor.pointee(variable)
        scalar, whole = editor.types[vector].words[1], editor.value(Op.Load, vector, variable)
        parts = [editor.value(Op.CompositeExtract, scalar, whole, axis) for axis in range(3)]
        return parts if scalar == editor.uint else [self._uint(conversion, part) for part in parts]

    def _private(self) -> int:
        return self._editor.variable(Storage.Private, self._editor.uint)

    def _as_number(self, condition: int) -> int:
        return self._uint(Op.Select, condition, self._one, self._zero)

    def _uint(self, op: int, *operands: int) -> int:
        return self._editor.value(op, self._editor.uint, *operands)

    def _bool(self, op: int, *operands: int) -> int:
        return self._editor.value(op, self._editor.bool, *operands)
