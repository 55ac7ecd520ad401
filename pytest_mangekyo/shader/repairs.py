"""Mends what Slang is known to get wrong, in HLSL that DXC takes and in its own SPIR-V."""

import re
from collections.abc import Collection

from .khronos import Capability, SourceLanguage
from .spirv import Decoration, Instruction, Module, Op, Storage, words_of

_BUILT_IN = re.compile(r'\[\[\s*vk::builtin\s*\(\s*"(PointSize|DrawIndex)"\s*\)\s*\]\]([^;:(){}]*:[ \t]*)\w+')
_NO_KERNEL = re.compile(r"\[\s*numthreads\s*\([^()\[\]]*\)\s*\](?=\s*(?:bool|u?int|float|half)[\dx]*\s)")


def for_slang(source: str) -> str:
    """Slang has other words for DXC's built-ins, and crashes on a group size for a function that returns a value."""
    source = _BUILT_IN.sub(r"\2SV_\1", source)
    return _NO_KERNEL.sub(lambda found: "\n" * found[0].count("\n"), source)


def needs_newer_spirv(module: Module) -> bool:
    """Whether Slang has written what is invalid below SPIR-V 1.4, without raising the version."""
    # It gives buffers a storage class from which a matrix may not be loaded.
    if (Capability.CooperativeMatrixKHR,) in module.every(Op.Capability):
        return True
    # Nor may a pointer of that class be kept in a variable, or chosen.
    uniform = {words[0] for words in module.every(Op.TypePointer) if words[1] == Storage.Uniform}
    held = [words[2] for words in module.every(Op.TypePointer)] + [w[0] for w in module.every(Op.Select, Op.Phi)]
    if not uniform.isdisjoint(held):
        return True
    # It lets one bool select among whole vectors or structs.
    bools = {words[0] for words in module.every(Op.TypeBool)}
    composites = {words[0] for words in module.every(Op.TypeVector, Op.TypeMatrix, Op.TypeArray, Op.TypeStruct)}
    conditions = {words[2] for words in module.every(Op.Select) if words[0] in composites}
    is_old = module.version < (1, 4)
    return is_old and any(len(w) > 1 and w[0] in bools and w[1] in conditions for _, w in module.instructions)


def tidied_slang_output(code: bytes, byte_buffers: Collection[str] = ()) -> bytes:
    """Gives each resource a binding of its own, and names no source language.

    With HLSL's register shifts, Slang puts counters and entry point parameters on bindings that are taken.
    Older validators reject the number that it gives its language.
    """
    module = _with_true_byte_buffers(Module(code), byte_buffers)
    owners: dict[tuple[int, int], str | None] = {}
    moved: dict[str | None, int] = {}
    spare = 1 + max((own.get(Decoration.Binding, 0) for own in module.decorations.values()), default=0)
    instructions = []
    for op, words in module.instructions:
        if op == Op.Source:
            words = (SourceLanguage.Unknown, *words[1:])
        elif op == Op.Decorate and words[1] == Decoration.Binding:
            # Views of one resource under several types share its name, and stay together.
            name = module.names.get(words[0])
            slot = (module.decorations[words[0]].get(Decoration.DescriptorSet, 0), words[2])
            if owners.setdefault(slot, name) != name:
                words = (*words[:2], moved.setdefault(name, spare + len(moved)))
        instructions.append(Instruction(op, words))
    return module.encode(instructions, module.bound)


def _with_true_byte_buffers(module: Module, names: Collection[str]) -> Module:
    """Slang views a ByteAddressBuffer as arrays of what is loaded from it, and pads three numbers to four.

    Each view gets a type of its own, with no padding, and with a name that says what it is.
    """
    bound, named, decorated, body = module.bound, [], [], []
    for op, words in module.instructions:
        is_view = op == Op.Variable and module.names.get(words[1], "").removeprefix("entryPointParams.") in names
        if is_view and (block := module.definitions[module.pointee(words[1])]).op == Op.TypeStruct:
            array, struct, pointer, bound = bound, bound + 1, bound + 2, bound + 3
            old_struct, old_array = block.words
            element = module.definitions[old_array].words[1]
            stride = module.decorations[old_array][Decoration.ArrayStride]
            if module.definitions[element].op == Op.TypeVector and module.definitions[element].words[2] == 3:
                stride = stride * 3 // 4
            kind = Decoration.Block if Decoration.Block in module.decorations[old_struct] else Decoration.BufferBlock
            named.append(Instruction(Op.Name, (struct, *words_of("ByteAddressBuffer"))))
            decorated += [
                Instruction(Op.Decorate, (array, Decoration.ArrayStride, stride)),
                Instruction(Op.Decorate, (struct, kind)),
                Instruction(Op.MemberDecorate, (struct, 0, Decoration.Offset, 0)),
            ]
            body += [
                Instruction(Op.TypeRuntimeArray, (array, element)),
                Instruction(Op.TypeStruct, (struct, array)),
                Instruction(Op.TypePointer, (pointer, words[2], struct)),
            ]
            words = (pointer, *words[1:])
        body.append(Instruction(op, words))
    if not named:
        return module
    at = next(at for at, one in enumerate(body) if one.op in (Op.Decorate, Op.MemberDecorate))
    return Module(module.encode(body[:at] + named + decorated + body[at:], bound))
