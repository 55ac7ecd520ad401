"""NVIDIA's OpenGL takes a bit cast of a double for one of a float, and then does not link the program."""

from ...shader.khronos import Capability, GlslOp
from ...shader.probes.editor import Editor
from ...shader.spirv import Instruction, Module, Op, text, words_of

_GLSL = "GLSL.std.450"


def with_doubles_packed(module: Module) -> Module:
    """Casts between a double and its two halves become the functions that GLSL has for them."""
    if (Capability.Float64,) not in module.every(Op.Capability):
        return module
    module, glsl = _with_glsl(module)
    editor = Editor(module)
    double, halves = editor.type(Op.TypeFloat, 64), editor.type(Op.TypeVector, editor.uint, 2)

    def is_pair(type_id: int) -> bool:
        op, words = editor.types[type_id]
        return op == Op.TypeVector and words[2] == 2

    def packed(instruction: Instruction) -> Instruction:
        if instruction.op != Op.Bitcast:
            return instruction
        target, result, value = instruction.words
        if (source := editor.type_of[value]) == double and is_pair(target):
            words = editor.value(Op.ExtInst, halves, glsl, GlslOp.UnpackDouble2x32, value)
            return Instruction(Op.CopyObject if target == halves else Op.Bitcast, (target, result, words))
        if target == double and is_pair(source):
            words = value if source == halves else editor.value(Op.Bitcast, halves, value)
            return Instruction(Op.ExtInst, (target, result, glsl, GlslOp.PackDouble2x32, words))
        return instruction

    editor.rewrite(packed)
    return Module(editor.code())


def _with_glsl(module: Module) -> tuple[Module, int]:
    """With the id of that set of instructions."""
    for number, *name in module.every(Op.ExtInstImport):
        if text(name) == _GLSL:
            return module, number
    instructions = list(module.instructions)
    at = next(at for at, one in enumerate(instructions) if one.op == Op.MemoryModel)
    instructions.insert(at, Instruction(Op.ExtInstImport, (module.bound, *words_of(_GLSL))))
    return Module(module.encode(instructions, module.bound + 1)), module.bound
