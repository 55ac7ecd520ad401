"""Rewrites what a shader says of its resources, to fit what they are given."""

from collections.abc import Iterator, Mapping

from .khronos import Capability
from .spirv import ACCESS_CHAINS, FORMAT_WORD, Decoration, Instruction, Module, Op

#: The formats that need no capability: Rgba32f, Rgba16f, R32f, Rgba8, Rgba8Snorm, and their like in integers.
_BASIC_FORMATS = {0, 1, 2, 3, 4, 5, 21, 22, 23, 24, 30, 31, 32, 33}


def renumbered(module: Module, slots: Mapping[int, tuple[int, int]]) -> Module:
    """`slots` gives variables a new set and binding."""
    numbering = (Decoration.DescriptorSet, Decoration.Binding)
    kept = [
        one
        for one in module.instructions
        if not (one.op == Op.Decorate and one.words[0] in slots and one.words[1] in numbering)
    ]
    added = [
        Instruction(Op.Decorate, (variable, decoration, number))
        for variable, slot in slots.items()
        for decoration, number in zip(numbering, slot, strict=True)
    ]
    at = module.first_type(kept)
    return Module(module.encode(kept[:at] + added + kept[at:], module.bound))


def retyped(module: Module, formats: Mapping[int, int]) -> Module | None:
    """`formats` gives storage images another format. None if one is handed to code that others may share."""
    return _Retyper(module, formats).module()


class _Retyper:
    def __init__(self, module: Module, formats: Mapping[int, int]) -> None:
        self._module = module
        #: By variable, and then also by each pointer and handle that comes from one.
        self._formats = dict(formats)
        self._bound = module.bound
        self._pending: list[Instruction] = []
        self._types = {(op, words[1:]): words[0] for op, words in module.instructions if op in _CLONED}

    def module(self) -> Module | None:
        module = self._module
        start = next(at for at, one in enumerate(module.instructions) if one.op == Op.Function)
        wanted = set(self._formats.values())
        functions = list(self._followed(module.instructions[start:]))
        if any(op in _SHARING and self._formats.keys() & words[_SHARING[op]] for op, words in functions):
            return None
        # The variables move behind all types, since one that they now take may have been declared after them.
        moved = [
            Instruction(op, (self._with(words[0], self._formats[words[1]]), *words[1:]))
            for op, words in module.instructions[:start]
            if op == Op.Variable and words[1] in self._formats
        ]
        head = [
            one for one in module.instructions[:start] if not (one.op == Op.Variable and one.words[1] in self._formats)
        ]
        if wanted - _BASIC_FORMATS:
            head.insert(0, Instruction(Op.Capability, (Capability.StorageImageExtendedFormats,)))
        return Module(module.encode(head + self._pending + moved + functions, self._bound))

    def _followed(self, instructions: list[Instruction]) -> Iterator[Instruction]:
        for op, words in instructions:
            if op in (Op.Load, Op.CopyObject, *ACCESS_CHAINS) and words[2] in self._formats:
                self._formats[words[1]] = wanted = self._formats[words[2]]
                if op != Op.Load or self._module.definitions[words[0]].op in _CLONED:
                    words = (self._with(words[0], wanted), *words[1:])
            yield Instruction(op, words)

    def _with(self, type_id: int, wanted: int) -> int:
        op, words = self._module.definitions[type_id]
        place = _CLONED[op]
        changed = wanted if op == Op.TypeImage else self._with(words[place], wanted)
        operands = (*words[1:place], changed, *words[place + 1 :])
        if (op, operands) not in self._types:
            self._types[op, operands] = self._bound
            self._pending.append(Instruction(op, (self._bound, *operands)))
            self._bound += 1
        return self._types[op, operands]


#: The types on the way to a format, each with the word that leads on.
_CLONED: dict[int, int] = {Op.TypeImage: FORMAT_WORD, Op.TypePointer: 2, Op.TypeArray: 1, Op.TypeRuntimeArray: 1}
_SHARING: dict[int, slice] = {
    **dict.fromkeys((Op.FunctionCall, Op.Phi, Op.Select), slice(2, None)),
    Op.Store: slice(1, 2),
    Op.ReturnValue: slice(1),
}
