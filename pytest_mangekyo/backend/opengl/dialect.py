"""Turns Vulkan's SPIR-V into OpenGL's, as ARB_gl_spirv describes that."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

from ...job.plan import Program
from ...shader.freezing import frozen
from ...shader.khronos import Capability, ExecutionMode
from ...shader.lowering import Slot, alone, from_first_group, push_as_buffer, slots_of
from ...shader.probes.editor import Editor
from ...shader.rebind import renumbered
from ...shader.spirv import ACCESS_CHAINS, BuiltIn, Decoration, Instruction, Module, Op, Storage, words_of
from .doubles import with_doubles_packed
from .samplers import SAMPLED_WORD, SamplerPlace, with_samplers_combined

#: Each has binding points of its own.
KINDS = ("storage", "uniform", "texture", "image")
#: Slots that no shader has, for the buffers that the lowering adds.
PUSH, FIRST_GROUP = (0, 0xFFFFFFFF), (0, 0xFFFFFFFE)
_BUILT_INS: dict[int, int] = {BuiltIn.VertexIndex: BuiltIn.VertexId, BuiltIn.InstanceIndex: BuiltIn.InstanceId}
_FOR_STORAGE = 2
_TERMINATING = Instruction(Op.Extension, words_of("SPV_KHR_terminate_invocation"))


class Unit(NamedTuple):
    """What one binding point takes."""

    slot: Slot
    element: int
    #: For a texture that came without a sampler: those that it may be used with.
    samplers: tuple[SamplerPlace, ...] = ()


class Lowered(NamedTuple):
    code: bytes
    units: Mapping[str, list[Unit]]
    clip_distances: int


@functools.lru_cache(64)
def for_opengl(
    program: Program, stage: str, taken: tuple[int, ...], is_shifted: bool, fragment: Program | None
) -> Lowered:
    """`taken` counts the binding points of each kind that an earlier stage has."""
    module = push_as_buffer(with_doubles_packed(_settled(program, stage)), PUSH[1])
    if is_shifted and stage != "fragment":
        module = from_first_group(module, FIRST_GROUP[1]) if stage == "compute" else _from_first_instance(module)
    if fragment and stage == "vertex":
        module = _with_outputs_for(module, _settled(fragment, "fragment"))
    module, samplers = with_samplers_combined(module, stage)
    units: dict[str, list[Unit]] = {kind: [] for kind in KINDS}
    numbers = {}
    for variable, slot in slots_of(module).items():
        kind, count = _kind_and_count(module, variable)
        numbers[variable] = (0, taken[KINDS.index(kind)] + len(units[kind]))
        units[kind] += [Unit(slot, element, samplers.get(variable, ())) for element in range(count)]
    module = renumbered(module, numbers)
    instructions = module.instructions if stage == "compute" else _named_apart(module, stage)
    kept = (_in_its_words(one) for one in instructions if one != _TERMINATING)
    return Lowered(module.encode(kept, module.bound), units, _clip_distances(module))


def _settled(program: Program, stage: str) -> Module:
    return frozen(alone(Module(program.code), stage, program.entry), dict(program.constants))


def _in_its_words(instruction: Instruction) -> Instruction:
    op, words = instruction
    if op == Op.Decorate and words[1] == Decoration.BuiltIn:
        return Instruction(op, (*words[:2], _BUILT_INS.get(words[2], words[2])))
    if op == Op.ExecutionMode and words[1] == ExecutionMode.OriginUpperLeft:
        return Instruction(op, (words[0], ExecutionMode.OriginLowerLeft))
    # Mesa takes the newer form in silence, and discards nothing.
    return Instruction(Op.Kill, ()) if op == Op.TerminateInvocation else instruction


def _named_apart(module: Module, stage: str) -> list[Instruction]:
    """Names mean nothing in SPIR-V, yet a driver may link by them. So only those of one varying are alike."""
    structs = (
        words[0] for words in module.every(Op.TypeStruct) if Decoration.BuiltIn not in module.decorations[words[0], 0]
    )
    names = {one: f"{stage}_{one}" for one in (*structs, *slots_of(module))}
    for location, variable in _by_location(module, Storage.Output if stage == "vertex" else Storage.Input).items():
        names[variable] = name = f"varying_{location}_{module.decorations[variable].get(Decoration.Component, 0)}"
        if module.pointee(variable) in names:
            names[module.pointee(variable)] = f"{name}_block"
    kept = [one for one in module.instructions if one.op != Op.Name or one.words[0] not in names]
    at = next(at for at, one in enumerate(kept) if one.op in (Op.Decorate, Op.MemberDecorate, Op.TypeVoid))
    return [*kept[:at], *(Instruction(Op.Name, (one, *words_of(name))) for one, name in names.items()), *kept[at:]]


def _element_and_count(module: Module, type_id: int) -> tuple[int, int]:
    op, words = module.definitions[type_id]
    return (words[1], module.literal(words[2]) or 1) if op == Op.TypeArray else (type_id, 1)


def _kind_and_count(module: Module, variable: int) -> tuple[str, int]:
    type_id, count = _element_and_count(module, module.pointee(variable))
    op, words = module.definitions[type_id]
    if op != Op.TypeStruct:
        return "image" if op == Op.TypeImage and words[SAMPLED_WORD] == _FOR_STORAGE else "texture", count
    is_storage = module.definitions[variable].words[2] == Storage.StorageBuffer
    return "storage" if is_storage or Decoration.BufferBlock in module.decorations[type_id] else "uniform", count


def _clip_distances(module: Module) -> int:
    """OpenGL clips by those alone that are turned on. GLSL declares one even where it writes none."""
    if (Capability.ClipDistance,) not in module.every(Op.Capability):
        return 0
    for target, own in list(module.decorations.items()):
        if own.get(Decoration.BuiltIn) == BuiltIn.ClipDistance:
            if isinstance(target, tuple):
                return _element_and_count(module, module.definitions[target[0]].words[1 + target[1]])[1]
            return _element_and_count(module, module.pointee(target))[1]
    return 0


def _from_first_instance(module: Module) -> Module:
    """OpenGL's number of an instance leaves out the first one's."""
    built_ins = {module.built_in(words[1]): words[1] for words in module.every(Op.Variable)}
    if (index := built_ins.get(BuiltIn.InstanceIndex)) is None:
        return module
    editor = Editor(module)
    if (base := built_ins.get(BuiltIn.BaseInstance)) is None:
        editor.require(Capability.DrawParameters)
        editor.require_extension("SPV_KHR_shader_draw_parameters")
        base = editor.variable(Storage.Input, module.pointee(index))
        editor.decorate(base, Decoration.BuiltIn, BuiltIn.BaseInstance)
        editor.list_in_entry_points(base)

    def shifted(instruction: Instruction) -> Instruction:
        op, words = instruction
        if op != Op.Load or words[2] != index:
            return instruction
        parts = (editor.value(Op.Load, editor.pointee(variable), variable) for variable in (index, base))
        return Instruction(Op.IAdd, (*words[:2], *parts))

    editor.rewrite(shifted)
    return Module(editor.code())


def _by_location(module: Module, storage: int) -> dict[int, int]:
    variables = (words[1] for words in module.every(Op.Variable) if words[2] == storage)
    found = ((variable, module.decorations[variable]) for variable in variables)
    return {own[Decoration.Location]: one for one, own in found if Decoration.Location in own}


def _with_outputs_for(vertex: Module, fragment: Module) -> Module:
    """Vulkan lets an input take the first components of a longer output, and OpenGL wants them alike.

    So that output moves to a private variable, and its first components are copied out at the end.
    """
    inputs, narrower = _by_location(fragment, Storage.Input), {}
    for location, output in _by_location(vertex, Storage.Output).items():
        op, words = vertex.definitions[vertex.pointee(output)]
        if op == Op.TypeVector and location in inputs and Decoration.Component not in vertex.decorations[output]:
            theirs = fragment.definitions[fragment.pointee(inputs[location])]
            if (count := theirs.words[2] if theirs.op == Op.TypeVector else 1) < words[2]:
                narrower[output] = words[1], count
    if not narrower:
        return vertex
    editor = Editor(vertex)
    wide = {output: editor.variable(Storage.Private, vertex.pointee(output)) for output in narrower}
    types = {one: editor.type(Op.TypeVector, *own) if own[1] > 1 else own[0] for one, own in narrower.items()}
    editor.declarations = [one for one in editor.declarations if one.op != Op.Variable or one.words[1] not in wide]
    for output, type_id in types.items():
        pointer = editor.type(Op.TypePointer, Storage.Output, type_id)
        editor.declarations.append(Instruction(Op.Variable, (pointer, output, Storage.Output)))

    def copy_out() -> None:
        for output, (_, count) in narrower.items():
            whole = editor.value(Op.Load, vertex.pointee(output), wide[output])
            picking = (Op.VectorShuffle, whole, whole, *range(count)) if count > 1 else (Op.CompositeExtract, whole, 0)
            editor.add(Op.Store, output, editor.value(picking[0], types[output], *picking[1:]))

    def moved(instruction: Instruction) -> Instruction:
        op, words = instruction
        if op == Op.Store and words[0] in wide:
            return Instruction(op, (wide[words[0]], *words[1:]))
        if op in (Op.Load, *ACCESS_CHAINS) and words[2] in wide:
            own = words[0] if op == Op.Load else editor.type(Op.TypePointer, Storage.Private, narrower[words[2]][0])
            return Instruction(op, (own, words[1], wide[words[2]], *words[3:]))
        return instruction

    editor.rewrite(moved)
    editor.before_returns(copy_out)
    return Module(editor.code())
