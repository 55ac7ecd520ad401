"""Finishes in SPIR-V what `text.py` began, and links a draw's shaders as OpenGL would."""

import struct
from collections.abc import Collection, Iterable, Iterator, Mapping

from ...errors import ShaderError
from ..layout import Types
from ..probes.editor import Editor
from ..recipe import Compiled
from ..spirv import ACCESS_CHAINS, BuiltIn, Decoration, Instruction, Module, Op, Storage, text, words_of
from ..usage import Usage
from .text import ALL_LOOSE, DOT, FIRST_LOCATION, LOOSE, RENAMED


def settled(code: bytes) -> tuple[bytes, tuple[str, ...]]:
    """Also returns the inputs and outputs that had no location."""
    module = _with_one_block(Module(code))
    moves: dict[int, int] = {}
    for storage in (Storage.Input, Storage.Output):
        places = _locations(module, storage)
        free = _end(module, {one: place for one, place in places.items() if place < FIRST_LOCATION})
        for variable in sorted((one for one in places if places[one] >= FIRST_LOCATION), key=places.__getitem__):
            moves[variable], free = free, free + _span(module, module.pointee(variable))
    names = (
        Instruction(op, (words[0], *words_of(_own_name(text(words[1:])))) if op == Op.Name else words)
        for op, words in _moved(module, moves)
    )
    return module.encode(names, module.bound), tuple(_link_name(module, variable) for variable in moves)


def _own_name(name: str) -> str:
    return name.removesuffix(RENAMED).replace(DOT, ".")


def _with_one_block(module: Module) -> Module:
    """A device has room for a dozen uniform blocks, and a shader may have a hundred loose uniforms."""
    variables = (words[1] for words in module.every(Op.Variable) if words[2] == Storage.Uniform)
    blocks = {
        one: module.pointee(one) for one in variables if module.names.get(module.pointee(one), "").startswith(LOOSE)
    }
    if not blocks:
        return module
    editor, types, (kept, *dropped) = Editor(module), Types(module, {}), blocks
    whole, offset = editor.new_id(), 0
    names = [Instruction(Op.Name, (whole, *words_of(ALL_LOOSE)))]
    editor.decorate(whole, Decoration.Block)
    for member, block in enumerate(blocks.values()):
        fields = types.fields(block)
        offset += -offset % max(16, *(4 * one.dtype.itemsize for one in fields))
        for words in module.every(Op.MemberDecorate):
            if words[0] == block:
                editor.decorate_member(
                    whole, member, words[2], *([offset] if words[2] == Decoration.Offset else words[3:])
                )
        names.append(Instruction(Op.MemberName, (whole, member, *words_of(_own_name(module.names[block, 0])))))
        offset += max(one.end for one in fields)
    editor.declarations = [one for one in editor.declarations if one.op != Op.Variable or one.words[1] not in blocks]
    members = (module.definitions[block].words[1] for block in blocks.values())
    editor.declarations.append(Instruction(Op.TypeStruct, (whole, *members)))
    pointer = editor.type(Op.TypePointer, Storage.Uniform, whole)
    editor.declarations.append(Instruction(Op.Variable, (pointer, kept, Storage.Uniform)))
    numbers = {variable: editor.number(member) for member, variable in enumerate(blocks)}

    def joined(instruction: Instruction) -> Instruction:
        op, words = instruction
        is_loose = op in ACCESS_CHAINS and words[2] in numbers
        return Instruction(op, (*words[:2], kept, numbers[words[2]], *words[4:])) if is_loose else instruction

    editor.rewrite(joined)
    instructions = (module := Module(editor.code())).instructions
    at = next(at for at, one in enumerate(instructions) if one.op == Op.Name)
    return Module(module.encode(_without([*instructions[:at], *names, *instructions[at:]], dropped), module.bound))


def _without(instructions: Iterable[Instruction], variables: Collection[int]) -> Iterator[Instruction]:
    for op, words in instructions:
        if op == Op.EntryPoint:
            first = 2 + len(words_of(text(words[2:])))
            yield Instruction(op, (*words[:first], *(one for one in words[first:] if one not in variables)))
        elif op not in (Op.Name, Op.Decorate, Op.Variable) or words[op == Op.Variable] not in variables:
            yield Instruction(op, words)


def _locations(module: Module, storage: int) -> dict[int, int]:
    own = ((words[1], module.decorations[words[1]]) for words in module.every(Op.Variable) if words[2] == storage)
    return {variable: found[Decoration.Location] for variable, found in own if Decoration.Location in found}


def _span(module: Module, type_id: int) -> int:
    op, words = module.definitions[type_id]
    if op == Op.TypeStruct:
        return sum(_span(module, member) for member in words[1:])
    if op in (Op.TypeArray, Op.TypeMatrix):
        return _span(module, words[1]) * (words[2] if op == Op.TypeMatrix else module.literal(words[2]) or 1)
    return 2 if op == Op.TypeVector and words[2] > 2 and module.definitions[words[1]].words[1] == 64 else 1


def _end(module: Module, places: Mapping[int, int]) -> int:
    return max((place + _span(module, module.pointee(one)) for one, place in places.items()), default=0)


def _link_name(module: Module, variable: int) -> str:
    """A block meets its like by the name of its type."""
    is_block = Decoration.Block in module.decorations[module.pointee(variable)]
    return module.names.get(module.pointee(variable) if is_block else variable, "")


def _moved(module: Module, moves: Mapping[int, int]) -> Iterable[Instruction]:
    for op, words in module.instructions:
        is_moved = op == Op.Decorate and words[0] in moves and words[1] == Decoration.Location
        yield Instruction(op, (*words[:2], moves[words[0]]) if is_moved else words)


def linked(vertex: Compiled, fragment: Compiled) -> Compiled:
    """The fragment shader, with each input that either side gave no location at that of its namesake."""
    first, second = Module(vertex.code), Module(fragment.code)
    outputs, inputs = _locations(first, Storage.Output), _locations(second, Storage.Input)
    namesakes = {_link_name(first, variable): place for variable, place in outputs.items()}
    used = Usage(second, next(second.every(Op.EntryPoint))[1]).variables
    moves, unfed = {}, []
    for variable in inputs:
        name = _link_name(second, variable)
        if name in namesakes and name in (*vertex.unplaced, *fragment.unplaced):
            moves[variable] = namesakes[name]
        elif name in fragment.unplaced:
            if variable in used:
                raise ShaderError(f"the fragment shader reads {name}, and the vertex shader has no output of that name")
            unfed.append(variable)
    return fragment._replace(code=second.encode(_without(_moved(second, moves), unfed), second.bound))


def with_opengl_depth(vertex: Compiled) -> Compiled:
    """Its z then runs from -w to w, and not from 0."""
    module = Module(vertex.code)
    editor = Editor(module)
    routes = [
        (variable, *([editor.number(target[1])] if isinstance(target, tuple) else []))
        for target, own in list(module.decorations.items())
        for _, variable, storage, *_ in module.every(Op.Variable)
        if own.get(Decoration.BuiltIn) == BuiltIn.Position and storage == Storage.Output
        if target == variable or (isinstance(target, tuple) and target[0] == module.pointee(variable))
    ]
    real = editor.type(Op.TypeFloat, 32)
    half = editor.constant(Op.Constant, real, *struct.unpack("I", struct.pack("f", 0.5)))
    pointer = editor.type(Op.TypePointer, Storage.Output, real)

    def remap() -> None:
        for route in routes:
            z, w = (editor.value(Op.AccessChain, pointer, *route, editor.number(axis)) for axis in (2, 3))
            total = editor.value(Op.FAdd, real, *(editor.value(Op.Load, real, one) for one in (z, w)))
            editor.add(Op.Store, z, editor.value(Op.FMul, real, total, half))

    editor.before_returns(remap)
    return vertex._replace(code=editor.code())
