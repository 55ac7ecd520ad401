"""Makes a Vulkan vertex shader draw the same picture on WebGPU, whose y points up and whose points are one pixel."""

import struct
from collections.abc import Collection
from typing import NamedTuple

from ...errors import Unsupported
from ...shader.lowering import alone
from ...shader.probes.editor import Editor
from ...shader.spirv import BuiltIn, Decoration, Instruction, Module, Op, Storage
from .mending import built_in_value

_INTERPOLATIONS = (Decoration.Flat, Decoration.NoPerspective, Decoration.Centroid, Decoration.Sample)
_BASES = (BuiltIn.BaseVertex, BuiltIn.BaseInstance)
#: A location, and one of the decorations that say how it is interpolated.
Interpolation = tuple[int, int]


class Drawn(NamedTuple):
    """What a vertex shader must know of its draw."""

    flips: bool
    is_indirect: bool
    #: The viewport's width and height, if each point is to be a square: one instance of four vertices.
    squares: tuple[float, float] | None
    interpolations: frozenset[Interpolation]


def interpolations(fragment: Module) -> frozenset[Interpolation]:
    inputs = (fragment.decorations[words[1]] for words in fragment.every(Op.Variable) if words[2] == Storage.Input)
    located = (own for own in inputs if Decoration.Location in own)
    return frozenset((own[Decoration.Location], mark) for own in located for mark in _INTERPOLATIONS if mark in own)


def has_large_points(module: Module) -> bool:
    """Unless all that it stores as a size is the constant 1."""
    place = _output(module, BuiltIn.PointSize)
    paths = ((module.path(pointer), value) for pointer, value, *_ in module.every(Op.Store))
    sizes = [value for (root, indices), value in paths if place == (root, *map(module.literal, indices))]
    return any(module.literal(size) != _bits(1) for size in sizes)


def for_webgpu(module: Module, drawn: Drawn) -> Module:
    """The module must be `alone`."""
    built_ins = {module.built_in(words[1]) for words in module.every(Op.Variable)}
    if drawn.is_indirect and not built_ins.isdisjoint(_BASES):
        raise Unsupported("WebGPU lacks the base vertex and instance of an indirect draw")
    module = _without(module, [*_BASES, *[BuiltIn.InstanceIndex] * bool(drawn.squares)])
    editor = Editor(_redecorated(module, drawn))
    if _output(module, BuiltIn.Position):
        editor.before_returns(lambda: _move(editor, drawn))
    return Module(editor.code())


def _without(module: Module, built_ins: Collection[int]) -> Module:
    """They read as zero."""
    editor = Editor(module)

    def replacement(instruction: Instruction) -> Instruction:
        op, words = instruction
        if op == Op.Load and module.built_in(words[2]) in built_ins:
            return Instruction(Op.CopyObject, (*words[:2], editor.constant(Op.Constant, words[0], 0)))
        return instruction

    editor.rewrite(replacement)
    return alone(Module(editor.code()), "vertex", "main")


def _redecorated(module: Module, drawn: Drawn) -> Module:
    """WebGPU wants an output to be interpolated as the fragment shader's input is, where Vulkan ignores it."""
    instructions = []
    for op, words in module.instructions:
        mark = words[1] if op == Op.Decorate else None
        if mark == Decoration.Location and module.definitions[words[0]].words[2:3] == (Storage.Output,):
            marks = sorted(own for location, own in drawn.interpolations if location == words[2])
            instructions += [Instruction(op, (words[0], own)) for own in marks]
        elif mark == Decoration.BuiltIn and words[2] == BuiltIn.VertexIndex and drawn.squares:
            words = (*words[:2], BuiltIn.InstanceIndex)
        if mark not in _INTERPOLATIONS and op != Op.Extension:
            instructions.append(Instruction(op, words))
    return Module(module.encode(instructions, module.bound))


def _output(module: Module, built_in: int) -> tuple[int, ...] | None:
    """Its variable, and its number in that if it is a member of GLSL's gl_PerVertex."""
    for _, variable, storage, *_ in module.every(Op.Variable):
        if storage == Storage.Output:
            if module.built_in(variable) == built_in:
                return (variable,)
            block = module.pointee(variable)
            for member in range(len(module.definitions[block].words) - 1):
                if module.decorations[block, member].get(Decoration.BuiltIn) == built_in:
                    return variable, member
    return None


def _move(editor: Editor, drawn: Drawn) -> None:
    real = editor.type(Op.TypeFloat, 32)
    vector = editor.type(Op.TypeVector, real, 4)

    def number(value: float) -> int:
        return editor.constant(Op.Constant, real, _bits(value))

    def pointer(built_in: int, type_id: int) -> int:
        variable, *member = _output(editor.module, built_in) or ()
        own = editor.type(Op.TypePointer, Storage.Output, type_id)
        return editor.value(Op.AccessChain, own, variable, *map(editor.number, member)) if member else variable

    place = pointer(BuiltIn.Position, vector)
    position = editor.value(Op.Load, vector, place)
    x, y, z, w = (editor.value(Op.CompositeExtract, real, position, axis) for axis in range(4))
    if drawn.squares:
        corner = built_in_value(editor, BuiltIn.VertexIndex)
        reach = editor.value(Op.FMul, real, editor.value(Op.Load, real, pointer(BuiltIn.PointSize, real)), w)

        def moved(centre: int, bit: int, pixels: float) -> int:
            own = editor.value(Op.BitwiseAnd, editor.uint, corner, editor.number(bit))
            is_near = editor.value(Op.IEqual, editor.bool, own, editor.number(0))
            side = editor.value(Op.Select, real, is_near, number(-1 / pixels), number(1 / pixels))
            return editor.value(Op.FAdd, real, centre, editor.value(Op.FMul, real, side, reach))

        x, y = moved(x, 1, drawn.squares[0]), moved(y, 2, drawn.squares[1])
    y = editor.value(Op.FNegate, real, y) if drawn.flips else y
    editor.add(Op.Store, place, editor.value(Op.CompositeConstruct, vector, x, y, z, w))


def _bits(value: float) -> int:
    return int.from_bytes(struct.pack("<f", value), "little")
