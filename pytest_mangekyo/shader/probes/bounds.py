"""Makes a shader report each index that is out of bounds, and use an array's first element in its place.

Each site has three words in the report: how often it strayed, the largest such index, and the length.
"""

import functools
from pathlib import PurePath
from typing import NamedTuple

from ..spirv import ACCESS_CHAINS, Decoration, Instruction, Module, Op, text
from .editor import Editor
from .texels import TEXEL_ACCESSES, coordinates

SITE_WORDS = 3
_ATOMICS = (
    *range(Op.AtomicExchange, Op.AtomicXor + 1),
    *(Op.AtomicFAddEXT, Op.AtomicFMinEXT, Op.AtomicFMaxEXT),
)
#: What these do through the pointers at the given places.
_ACCESSES: dict[int, dict[int, str]] = {
    **{op: {2: "reads"} for op in (Op.Load, Op.AtomicLoad, Op.CooperativeMatrixLoadKHR)},
    **{op: {0: "writes"} for op in (Op.Store, Op.AtomicStore, Op.CooperativeMatrixStoreKHR)},
    **{op: {2: "writes"} for op in _ATOMICS},
    Op.CopyMemory: {0: "writes", 1: "reads"},
}


class Site(NamedTuple):
    """One index of one access."""

    verb: str
    #: The set and binding of a resource.
    slot: tuple[int, int] | None
    #: The variable's name, and then the members that lead to the array.
    path: tuple[str, ...]
    #: As `file:line`.
    place: str | None
    #: What is counted.
    unit: str = "element"


class _Index(NamedTuple):
    value: int
    length: int
    path: tuple[str, ...]


class _Pointer(NamedTuple):
    root: int
    steps: tuple[int, ...] = ()
    members: tuple[str, ...] = ()
    #: They are reported only where the pointer is used, since a compiler may work it out ahead of a guard.
    indices: tuple[_Index, ...] = ()


@functools.lru_cache(64)
def with_bounds(code: bytes, binding: int, checks_layered: bool) -> tuple[bytes, list[Site]]:
    checker = _Checker(Module(code), binding, checks_layered)
    checker.editor.rewrite(checker.checked)
    return checker.editor.code(), checker.sites


@functools.lru_cache(64)
def may_vary(code: bytes) -> bool:
    """Whether it uses atomics or a clock, with which sound runs can differ."""
    return any(Module(code).every(*_ATOMICS, Op.AtomicStore, Op.ReadClockKHR))


class _Checker:
    def __init__(self, module: Module, binding: int, checks_layered: bool) -> None:
        self._module, self._checks_layered = module, checks_layered
        self.editor = editor = Editor(module)
        self.sites: list[Site] = []
        self._pointers: dict[int, _Pointer] = {}
        #: The variable that each value was loaded from, which names an image.
        self._sources: dict[int, int] = {}
        self._files = {words[0]: PurePath(text(words[1:])).name for words in module.every(Op.String)}
        self._place: str | None = None
        report = editor.add_words(binding)
        with (
            editor.function(3) as (self._report, (start, index, length)),
            editor.when(Op.UGreaterThanEqual, index, length),
        ):
            report.atomic(Op.AtomicIAdd, start, 0, editor.number(1))
            report.atomic(Op.AtomicUMax, start, 1, index)
            report.atomic(Op.AtomicUMax, start, 2, length)

    def checked(self, instruction: Instruction) -> Instruction:
        op, words = instruction
        if op == Op.Line:
            self._place = f"{self._files[words[0]]}:{words[1]}"
        elif op == Op.FunctionEnd:
            self._place = None
        elif op in ACCESS_CHAINS:
            return Instruction(op, (*words[:3], *self._inside(words[1], words[2], words[3:])))
        elif op == Op.CopyObject:
            self._pointers[words[1]] = self._pointer(words[2])
        elif op == Op.FunctionCall:
            for argument in words[3:]:
                self._check(argument, "hands on")
        elif op in (Op.Load, Op.Image, Op.SampledImage):
            self._sources[words[1]] = self._source(words[2])
        elif access := TEXEL_ACCESSES.get(op):
            for index, length, unit in coordinates(self.editor, instruction, self._checks_layered):
                self._add_site(access.verb, self._source(words[access.image]), _Index(index, length, ()), unit)
        for place, verb in _ACCESSES.get(op, {}).items():
            self._check(words[place], verb)
        return instruction

    def _pointer(self, value: int) -> _Pointer:
        return self._pointers.get(value) or _Pointer(value)

    def _source(self, value: int) -> int:
        return self._sources.get(value) or self._pointer(value).root

    def _check(self, value: int, verb: str) -> None:
        pointer = self._pointer(value)
        for index in pointer.indices:
            self._add_site(verb, pointer.root, index)

    def _add_site(self, verb: str, root: int, index: _Index, unit: str = "element") -> None:
        own = self._module.decorations[root]
        slot = (own.get(Decoration.DescriptorSet, 0), own[Decoration.Binding]) if Decoration.Binding in own else None
        self.editor.call(self._report, self.editor.number(SITE_WORDS * len(self.sites)), index.value, index.length)
        self.sites.append(Site(verb, slot, (self._module.names.get(root, ""), *index.path), self._place, unit))

    def _inside(self, result: int, base: int, given: tuple[int, ...]) -> tuple[int, ...]:
        """The indices of an access chain, each kept within its bounds."""
        editor, module = self.editor, self._module
        root, steps, members, indices = self._pointer(base)
        within = editor.pointee(base)
        for index in given:
            if within not in editor.types:
                # A cooperative matrix, whose share of each thread only the driver knows.
                steps += (index,)
                continue
            op, words = editor.types[within]
            if op == Op.TypeStruct:
                member = module.literal(index) or 0
                # A block's only member goes by the block's name.
                if len(words) > 2:
                    members += (module.names.get((within, member), f"member {member}"),)
                within = words[1 + member]
            else:
                if length := self._length(within, index, root, steps):
                    indices += (_Index(editor.as_uint(index), length, members),)
                    is_inside = editor.value(Op.ULessThan, editor.bool, indices[-1].value, length)
                    is_divergent = Decoration.NonUniform in module.decorations[index]
                    index = editor.value(Op.Select, editor.uint, is_inside, indices[-1].value, editor.number(0))
                    if is_divergent:
                        editor.decorate(index, Decoration.NonUniform)
                within = words[1]
            steps += (index,)
        self._pointers[result] = _Pointer(root, steps, members, indices)
        return steps[len(steps) - len(given) :]

    def _length(self, array: int, index: int, root: int, steps: tuple[int, ...]) -> int | None:
        """None if it is not known, or if the index is a constant within it."""
        editor, module = self.editor, self._module
        op, words = editor.types[array]
        if op != Op.TypeRuntimeArray:
            fixed, constant = module.literal(words[2]) if op == Op.TypeArray else words[2], module.literal(index)
            if fixed is None:
                return editor.as_uint(words[2])
            return None if constant is not None and constant < fixed else editor.number(fixed)
        if not steps or Decoration.Binding not in module.decorations[root]:
            return None
        block = root
        if len(steps) > 1:
            _, storage, blocks = editor.types[editor.type_of[root]].words
            one = editor.type(Op.TypePointer, storage, editor.types[blocks].words[1])
            block = editor.value(Op.AccessChain, one, root, steps[0])
        return editor.value(Op.ArrayLength, editor.uint, block, module.literal(steps[-1]) or 0)
