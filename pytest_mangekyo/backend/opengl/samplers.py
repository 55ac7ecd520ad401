"""Ties each texture to its sampler, since OpenGL's shaders have no samplers of their own.

Every texture becomes a combined one. Where a shader names both a texture and a sampler, that pair gets a variable
of its own, so one texture can have several.
"""

from collections.abc import Iterable, Iterator

from ...shader.lowering import Slot, alone, slots_of
from ...shader.probes.editor import Editor
from ...shader.spirv import Decoration, Instruction, Module, Op, Storage, words_of
from ...shader.usage import Usage, result_and_ids

#: A sampler's slot and its element. None is any.
SamplerPlace = tuple[Slot, int | None]
#: The word of OpTypeImage that is 1 for a texture and 2 for a storage image.
SAMPLED_WORD = 6

_HOLDERS: dict[int, int] = {Op.TypePointer: 2, Op.TypeArray: 1}
_PASSING = (Op.Load, Op.FunctionParameter, Op.CopyObject, Op.FunctionCall, Op.Function, Op.Phi, Op.Select)
_WITHOUT_A_SAMPLER = (
    *(Op.ImageFetch, Op.ImageSparseFetch, Op.ImageQuerySize),
    *(Op.ImageQuerySizeLod, Op.ImageQueryLevels, Op.ImageQuerySamples),
)
#: Where a list of ids begins that may hold samplers. The entry point's name is "main".
_LISTS: dict[int, int] = {Op.TypeFunction: 2, Op.FunctionCall: 3, Op.EntryPoint: 2 + len(words_of("main"))}
_BEGIN_WITH_AN_ID = (*_HOLDERS, *_PASSING, Op.TypeSampler, Op.Variable, Op.AccessChain, Op.Store, Op.Name, Op.Decorate)
#: These take a combined texture as their first operand.
_WITH_A_SAMPLER = {
    *range(Op.ImageSampleImplicitLod, Op.ImageSampleProjDrefExplicitLod + 1),
    *(Op.ImageGather, Op.ImageDrefGather, Op.ImageQueryLod, Op.Image, Op.CopyObject),
}


def with_samplers_combined(module: Module, stage: str) -> tuple[Module, dict[int, tuple[SamplerPlace, ...]]]:
    """Also returns, by variable, the samplers that it stands for. The module must be `alone`."""
    textures = {words[0] for words in module.every(Op.TypeImage) if words[SAMPLED_WORD] == 1}
    is_held = any(op in _HOLDERS and words[_HOLDERS[op]] in textures for op, words in module.instructions)
    if not is_held and not any(module.every(Op.TypeSampler)):
        return module, {}
    combiner = _Combiner(module, textures)
    return alone(_without_samplers(combiner.combined(), combiner.dropped), stage, "main"), combiner.samplers


class _Combiner:
    def __init__(self, module: Module, textures: set[int]) -> None:
        self._module, self._slots, self._editor = module, slots_of(module), Editor(module)
        existing = {words[1]: words[0] for words in module.every(Op.TypeSampledImage)}
        #: The combined type for each type of texture.
        self._types = {texture: existing.get(texture) or self._editor.new_id() for texture in textures}
        #: Values that were textures, with their old types. And what stands for each result of OpSampledImage.
        self._retyped: dict[int, int] = {}
        self._stand_ins: dict[int, int] = {}
        self._pairs: dict[tuple[int, SamplerPlace], int] = {}
        self.samplers: dict[int, tuple[SamplerPlace, ...]] = {}

    @property
    def dropped(self) -> Iterable[int]:
        return self._stand_ins

    def combined(self) -> Module:
        self._editor.declarations = list(self._declarations(self._editor.declarations))
        self._editor.rewrite(self._rewritten)
        return Module(self._editor.code())

    def _declarations(self, declarations: list[Instruction]) -> Iterator[Instruction]:
        for op, words in declarations:
            if op in (*_HOLDERS, Op.TypeFunction):
                first = _HOLDERS.get(op, 1)
                words = (*words[:first], *(self._types.get(word, word) for word in words[first:]))
            if op != Op.TypeSampledImage or self._types.get(words[1]) != words[0]:
                yield Instruction(op, words)
            if op == Op.TypeImage and words[0] in self._types:
                yield Instruction(Op.TypeSampledImage, (self._types[words[0]], words[0]))

    def _rewritten(self, instruction: Instruction) -> Instruction | None:
        op, words = instruction
        if op == Op.SampledImage:
            self._stand_ins[words[1]] = self._pair(*words[2:])
            return None
        if op in _PASSING and words[0] in self._types:
            self._retyped[words[1]] = words[0]
            return Instruction(op, (self._types[words[0]], *words[1:]))
        if op in _WITHOUT_A_SAMPLER and words[2] in self._retyped:
            image = self._editor.value(Op.Image, self._retyped[words[2]], words[2])
            return Instruction(op, (*words[:2], image, *words[3:]))
        if op in _WITH_A_SAMPLER and words[2] in self._stand_ins:
            return Instruction(op, (*words[:2], self._stand_ins[words[2]], *words[3:]))
        if op == Op.FunctionCall:
            return Instruction(op, (*words[:3], *(self._stand_ins.get(word, word) for word in words[3:])))
        return instruction

    def _source(self, value: int) -> tuple[int, tuple[int, ...]] | None:
        """The variable and the indices that it was loaded from."""
        loading = self._module.definitions.get(value)
        found = self._module.path(loading.words[2]) if loading and loading.op == Op.Load else None
        return found if found and found[0] in self._slots else None

    def _pair(self, texture: int, sampler: int) -> int:
        module, editor = self._module, self._editor
        own, partner = self._source(texture), self._source(sampler)
        if not (own and partner):
            partners = Usage(module, next(module.every(Op.EntryPoint))[1]).partners
            self.samplers |= {one: tuple((self._slots[each], None) for each in partners[one]) for one in self._slots}
            return texture
        (variable, indices), place = own, (self._slots[partner[0]], module.literal(partner[1][0]) if partner[1] else 0)
        if (variable, place) not in self._pairs:
            self._pairs[variable, place] = new = editor.new_id()
            self.samplers[new] = (place,)
            editor.declarations.append(
                Instruction(Op.Variable, (editor.type_of[variable], new, Storage.UniformConstant))
            )
            editor.list_in_entry_points(new, since=(1, 4))
            for decoration, number in zip(
                (Decoration.DescriptorSet, Decoration.Binding), self._slots[variable], strict=True
            ):
                editor.decorate(new, decoration, number)
        pointer = self._pairs[variable, place]
        if indices:
            chain = module.definitions[module.definitions[texture].words[2]]
            pointer = editor.value(Op.AccessChain, chain.words[0], pointer, *indices)
        return editor.value(Op.Load, self._types[self._retyped[texture]], pointer)


def _without_samplers(module: Module, dropped: Iterable[int]) -> Module:
    """Drops their types, all values of those, and what is left of textures that only made pairs."""
    gone = set(dropped)
    for op, words in module.instructions:
        if op == Op.TypeSampler or (op in _HOLDERS and words[_HOLDERS[op]] in gone):
            gone.add(words[0])
        elif op in (*_PASSING, Op.Variable, Op.AccessChain) and words[0] in gone:
            gone.add(words[1])
    handles = {words[0] for words in module.every(Op.TypeSampledImage)}
    handles |= {words[0] for words in module.every(Op.TypePointer) if words[2] in handles}
    body = module.instructions[next(at for at, one in enumerate(module.instructions) if one.op == Op.Function) :]
    used: set[int] = set()
    for instruction in reversed(body):
        op, words = instruction
        if op in (Op.Load, Op.AccessChain) and words[0] in handles and words[1] not in used:
            gone.add(words[1])
        else:
            used.update(result_and_ids(instruction)[1])
    return Module(module.encode(_kept(module, gone), module.bound))


def _kept(module: Module, gone: set[int]) -> Iterator[Instruction]:
    signatures: dict[tuple[int, ...], int] = {}
    alike: dict[int, int] = {}
    for op, words in module.instructions:
        if op in _LISTS:
            words = (*words[: _LISTS[op]], *(word for word in words[_LISTS[op] :] if word not in gone))
        if op == Op.TypeFunction:
            # Two may have become the same, and a module may declare each only once.
            alike[words[0]] = signatures.setdefault(words[1:], words[0])
            if alike[words[0]] != words[0]:
                continue
        elif op == Op.Function:
            words = (*words[:3], alike[words[3]])
        if not (op in _BEGIN_WITH_AN_ID and words[0] in gone) and not (
            op in (Op.Load, Op.AccessChain) and words[1] in gone
        ):
            yield Instruction(op, words)
