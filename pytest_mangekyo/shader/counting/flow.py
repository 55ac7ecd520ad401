"""A module's basic blocks, and the ways from one to another."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from ..spirv import Decoration, Instruction, Module, Op, Storage, text

MERGES = (Op.SelectionMerge, Op.LoopMerge)
#: After these, nothing that a fragment does has any effect.
DISCARDS = (Op.Kill, Op.TerminateInvocation, Op.DemoteToHelperInvocation)
_NOT_EXECUTED = {Op.Nop, Op.Undef, Op.Line, Op.NoLine, Op.Label, Op.Variable, Op.Phi, *MERGES}
_ENDS = (Op.Return, Op.ReturnValue, Op.Unreachable, Op.Kill, Op.TerminateInvocation)
_BRANCHES = (Op.Branch, Op.BranchConditional, Op.Switch)


@dataclass(eq=False)
class BasicBlock:
    """Instructions that run equally often. One of SPIR-V's blocks is cut after each that may discard the fragment."""

    function: int
    #: Their places in the module.
    span: range
    #: None for the rest of a block that was cut.
    label: int | None
    #: Where it may go next, each once.
    targets: list["BasicBlock"] = field(default_factory=list)
    sources: list["BasicBlock"] = field(default_factory=list)
    #: The first block of each function that it calls, once for each call.
    calls: list["BasicBlock"] = field(default_factory=list)
    starts_loop: bool = False
    #: Whether the ways of a branch or a loop meet here.
    is_merge: bool = False


def _closure(
    start: Iterable[BasicBlock], following: Callable[[BasicBlock], Iterable[BasicBlock]], last: BasicBlock | None = None
) -> set[BasicBlock]:
    found, waiting = set(), list(start)
    while waiting:
        if (block := waiting.pop()) not in found:
            found.add(block)
            waiting += [] if block is last else following(block)
    return found


class Flow:
    def __init__(self, module: Module, entry: int) -> None:
        """`entry` is the function that an invocation starts in."""
        self.module = module
        #: The names of the extended instruction sets.
        self.sets = {words[0]: text(words[1:]) for words in module.every(Op.ExtInstImport)}
        self.blocks = _cut(module.instructions)
        self._firsts = {block.function: block for block in reversed(self.blocks)}
        self.entry = self._firsts[entry]
        self._link()
        #: The blocks that may run, in the module's order.
        self.live = self._reached_from([self.entry])

    def code(self, block: BasicBlock) -> Sequence[Instruction]:
        return self.module.instructions[block.span.start : block.span.stop]

    def is_executed(self, instruction: Instruction) -> bool:
        """Labels, declarations and debug information are not."""
        op, words = instruction
        return op not in _NOT_EXECUTED and not (op == Op.ExtInst and self.sets[words[2]].startswith("NonSemantic."))

    @cached_property
    def of_any_entry(self) -> list[BasicBlock]:
        """The blocks that any of the module's entry points may run."""
        return self._reached_from(self._firsts[words[1]] for words in self.module.every(Op.EntryPoint))

    @cached_property
    def types(self) -> dict[int, int]:
        """The type of each value."""
        code = itertools.dropwhile(lambda each: not _is_type(each.op), self.module.instructions)
        return {w[1]: w[0] for op, w in code if len(w) > 1 and w[0] in self.declared and not _is_type(op)}

    @cached_property
    def declared(self) -> dict[int, Instruction]:
        """The types, by id."""
        return {each.words[0]: each for each in self.module.instructions if _is_type(each.op)}

    @cached_property
    def repeated(self) -> set[BasicBlock]:
        """The blocks that lie in a loop, or in a function that one calls."""
        live, inside = set(self.live), set()
        for header in (block for block in self.live if block.starts_loop):
            # Blocks come after all that dominate them, so only a back edge comes from further down.
            ends = [block for block in header.sources if block in live and block.span.start >= header.span.start]
            inside |= _closure(ends, lambda block: block.sources, header)
        return inside | _closure((callee for block in inside for callee in block.calls), _next)

    def memory_of(self, value: int) -> Literal["storage", "uniform", "shared", "other"] | None:
        """What it points into; None if it is no pointer."""
        if value not in self.types or (pointer := self.declared[self.types[value]]).op != Op.TypePointer:
            return None
        if (storage := pointer.words[1]) == Storage.Uniform:
            return "storage" if self._is_in_an_old_storage_buffer(value) else "uniform"
        if storage in (Storage.StorageBuffer, Storage.PhysicalStorageBuffer):
            return "storage"
        return "shared" if storage == Storage.Workgroup else "other"

    def _is_in_an_old_storage_buffer(self, pointer: int) -> bool:
        """Before SPIR-V 1.3, those shared the storage class of uniform buffers."""
        module, root = self.module, self.module.path(pointer)[0]
        while root in module.definitions and module.definitions[root].op == Op.CopyObject:
            root = module.path(module.definitions[root].words[2])[0]
        block = self.declared[self.types[root]].words[2]
        while self.declared[block].op in (Op.TypeArray, Op.TypeRuntimeArray):
            block = self.declared[block].words[1]
        return Decoration.BufferBlock in module.decorations[block]

    def cases(self, switch: Sequence[int]) -> list[tuple[tuple[int, ...], int]]:
        """Each literal's words, with its label."""
        step = 1 + -(-self.module.definitions[self.types[switch[0]]].words[1] // 32)
        return [(tuple(switch[at : at + step - 1]), switch[at + step - 1]) for at in range(2, len(switch), step)]

    def _reached_from(self, start: Iterable[BasicBlock]) -> list[BasicBlock]:
        reached = _closure(start, _next)
        return [block for block in self.blocks if block in reached]

    def _link(self) -> None:
        labelled = {block.label: block for block in self.blocks}
        for number, block in enumerate(self.blocks):
            for op, words in self.code(block):
                if op == Op.FunctionCall:
                    block.calls.append(self._firsts[words[2]])
                elif op in MERGES:
                    labelled[words[0]].is_merge = True
                if op == Op.LoopMerge:
                    labelled[words[1]].is_merge = True
                    next(one for one in self.blocks[number::-1] if one.label).starts_loop = True
            if (last := self.code(block)[-1]).op in _BRANCHES:
                block.targets = [labelled[label] for label in dict.fromkeys(self._labels(last))]
            elif last.op not in _ENDS:
                block.targets = [self.blocks[number + 1]]
            for target in block.targets:
                target.sources.append(block)

    def _labels(self, branch: Instruction) -> Sequence[int]:
        op, words = branch
        if op == Op.Branch:
            return words
        if op == Op.Switch:
            return [*(label for _, label in self.cases(words)), words[1]]
        # `while (true)` is no choice.
        condition = self.module.definitions.get(words[0])
        if condition and condition.op in (Op.ConstantTrue, Op.ConstantFalse):
            return [words[1 if condition.op == Op.ConstantTrue else 2]]
        return words[1:3]


def _is_type(op: int) -> bool:
    return Op.TypeVoid <= op <= Op.TypePipe or op in (Op.TypeCooperativeMatrixKHR, Op.TypeCooperativeMatrixNV)


def _next(block: BasicBlock) -> list[BasicBlock]:
    return block.targets + block.calls


def _discarding(instructions: Sequence[Instruction]) -> set[int]:
    """The functions that may discard the fragment."""
    found, calls, function = set(), [], 0
    for op, words in instructions:
        if op == Op.Function:
            function = words[1]
        elif op == Op.FunctionCall:
            calls.append((function, words[2]))
        elif op in DISCARDS:
            found.add(function)
    while new := {caller for caller, callee in calls if callee in found} - found:
        found |= new
    return found


def _cut(instructions: Sequence[Instruction]) -> list[BasicBlock]:
    discarding, blocks = _discarding(instructions), []
    function = start = 0
    label: int | None = None
    for at, (op, words) in enumerate(instructions):
        if op == Op.Function:
            function = words[1]
        elif op == Op.Label:
            start, label = at, words[0]
        elif op in _ENDS + _BRANCHES + DISCARDS or (op == Op.FunctionCall and words[2] in discarding):
            blocks.append(BasicBlock(function, range(start, at + 1), label))
            start, label = at + 1, None
    return blocks
