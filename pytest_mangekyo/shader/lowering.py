"""Rewrites a Vulkan shader for the APIs that lack push constants, descriptor sets or a base for a dispatch.

A back end applies them in this order: `alone`, `freezing.frozen`, `renumbered`, `push_as_buffer`, `from_first_group`.
They run in a device's process, so they do without numpy.
"""

from typing import Literal

from ..errors import ShaderError
from .indexing import Indexing
from .probes.editor import Editor
from .rebind import renumbered
from .spirv import MODELS, BuiltIn, Decoration, Instruction, Module, Op, Storage, group_size_words, text, words_of
from .usage import reached_functions, result_and_ids

#: A set and a binding.
Slot = tuple[int, int]

_ABOUT_AN_ID = (Op.Name, Op.Decorate, Op.DecorateId, Op.DecorateString, Op.ExecutionMode, Op.ExecutionModeId)
_SOURCE_NOTES = (Op.Line, Op.NoLine, Op.Source, Op.SourceContinued, Op.SourceExtension, Op.ModuleProcessed, Op.String)


def alone(module: Module, stage: str, entry: str) -> Module:
    """One entry point, renamed to main, without the functions and variables that it does not use or debug notes."""
    words = next(one for one in module.every(Op.EntryPoint) if one[0] == MODELS[stage] and text(one[2:]) == entry)
    listed = words[2 + len(words_of(entry)) :]
    module = _without_notes(module)
    functions = reached_functions(module, words[1])
    used = {operand for body in functions.values() for one in body for operand in result_and_ids(one)[1]}
    # An output that is never written must stay, for the next stage to link with.
    used |= {one[1] for one in module.every(Op.Variable) if one[1] in listed and one[2] == Storage.Output}
    kept, dropped, function = [], set(), None
    for instruction in module.instructions:
        op, own = instruction
        function = own[1] if op == Op.Function else function
        if (function not in functions) if function else (op == Op.Variable and own[1] not in used):
            dropped.add(result_and_ids(instruction)[0])
        elif op != Op.EntryPoint:
            kept.append(instruction)
    kept = [one for one in kept if not (one.op in _ABOUT_AN_ID and one.words[0] in dropped)]
    start = Instruction(Op.EntryPoint, (*words[:2], *words_of("main"), *(one for one in listed if one in used)))
    kept.insert(1 + next(at for at, one in enumerate(kept) if one.op == Op.MemoryModel), start)
    return Module(module.encode(kept, module.bound))


def _without_notes(module: Module) -> Module:
    sets = {words[0] for words in module.every(Op.ExtInstImport) if text(words[1:]).startswith("NonSemantic.")}
    kept = [
        Instruction(op, words)
        for op, words in module.instructions
        if op not in _SOURCE_NOTES
        and not (op == Op.ExtInstImport and words[0] in sets)
        and not (op == Op.ExtInst and words[2] in sets)
        and not (op == Op.Extension and text(words) == "SPV_KHR_non_semantic_info")
    ]
    return Module(module.encode(kept, module.bound))


def slots_of(module: Module) -> dict[int, Slot]:
    """By variable, for each resource. Several may share a slot."""
    found = ((words[1], module.decorations[words[1]]) for words in module.every(Op.Variable))
    return {
        variable: (own.get(Decoration.DescriptorSet, 0), own[Decoration.Binding])
        for variable, own in found
        if Decoration.Binding in own
    }


def push_kind(module: Module) -> Literal["uniform", "storage"] | None:
    """The kind of buffer that can hold its push constants where they lie. A uniform block pads arrays to 16 bytes."""
    blocks = [module.pointee(words[1]) for words in module.every(Op.Variable) if words[2] == Storage.PushConstant]
    return None if not blocks else "uniform" if all(_suits_uniforms(module, one) for one in blocks) else "storage"


def _suits_uniforms(module: Module, type_id: int) -> bool:
    op, words = module.definitions[type_id]
    if op == Op.TypeArray:
        return module.decorations[type_id][Decoration.ArrayStride] % 16 == 0 and _suits_uniforms(module, words[1])
    if op != Op.TypeStruct:
        return op not in (Op.TypeInt, Op.TypeFloat) or words[1] >= 32
    members = sorted((module.decorations[type_id, at][Decoration.Offset], at) for at in range(len(words) - 1))
    follows_aggregate = False
    for offset, at in members:
        is_aggregate = module.definitions[words[1 + at]].op in (Op.TypeStruct, Op.TypeArray, Op.TypeMatrix)
        is_misplaced = (is_aggregate or follows_aggregate) and offset % 16
        is_packed = module.decorations[type_id, at].get(Decoration.MatrixStride, 0) % 16
        if is_misplaced or is_packed or not _suits_uniforms(module, words[1 + at]):
            return False
        follows_aggregate = is_aggregate
    return True


def push_as_buffer(module: Module, binding: int) -> Module:
    """The push constants become a buffer of their `push_kind` in set 0, with the same offsets."""
    if not (kind := push_kind(module)):
        return module
    storage = Storage.Uniform if kind == "uniform" else Storage.StorageBuffer
    variables = [words[1] for words in module.every(Op.Variable) if words[2] == Storage.PushConstant]
    places: dict[int, int] = {Op.TypePointer: 1, Op.Variable: 2}
    changed = [
        Instruction(op, (*words[:at], storage, *words[at + 1 :]))
        if (at := places.get(op)) and words[at] == Storage.PushConstant
        else Instruction(op, words)
        for op, words in module.instructions
    ]
    editor = Editor(Module(module.encode(changed, module.bound)))
    if kind == "storage":
        if module.version < (1, 3):
            editor.require_extension("SPV_KHR_storage_buffer_storage_class")
        for variable in variables:
            editor.decorate(variable, Decoration.NonWritable)
    return renumbered(Module(editor.code()), dict.fromkeys(variables, (0, binding)))


def from_first_group(module: Module, binding: int) -> Module:
    """Does what vkCmdDispatchBase does: it adds the three uints of a new uniform block in set 0 to the group's id.

    The module must be `alone` and frozen.
    """
    ids = (BuiltIn.WorkgroupId, BuiltIn.GlobalInvocationId)
    variables = {words[1] for words in module.every(Op.Variable) if module.built_in(words[1]) in ids}
    if any(map(Indexing(module).escapes, variables)):
        raise ShaderError("on this API, pytest-mangekyo cannot run part of a shader that takes the address of its id")
    editor = Editor(module)
    triple = editor.type(Op.TypeVector, editor.uint, 3)
    block = editor.new_type(Op.TypeStruct, triple)
    editor.decorate(block, Decoration.Block)
    editor.decorate_member(block, 0, Decoration.Offset, 0)
    first = editor.variable(Storage.Uniform, block)
    sizes, _ = group_size_words(module, next(module.every(Op.EntryPoint))[1])

    def offset_of(variable: int, indices: tuple[int, ...]) -> int:
        pointer = editor.type(Op.TypePointer, Storage.Uniform, triple)
        offset = editor.value(Op.Load, triple, editor.value(Op.AccessChain, pointer, first, editor.number(0)))
        if module.built_in(variable) == BuiltIn.GlobalInvocationId:
            size = editor.constant(Op.ConstantComposite, triple, *map(editor.number, sizes))
            offset = editor.value(Op.IMul, triple, offset, size)
        if not indices:
            return offset
        if (axis := module.literal(indices[0])) is None:
            return editor.value(Op.VectorExtractDynamic, editor.uint, offset, indices[0])
        return editor.value(Op.CompositeExtract, editor.uint, offset, axis)

    def shifted(instruction: Instruction) -> Instruction:
        op, words = instruction
        if op != Op.Load or module.path(words[2])[0] not in variables:
            return instruction
        offset = offset_of(*module.path(words[2]))
        return Instruction(Op.IAdd, (*words[:2], editor.value(Op.Load, words[0], *words[2:]), offset))

    editor.rewrite(shifted)
    return renumbered(Module(editor.code()), {first: (0, binding)})
