"""Makes a shader's float32 functions err by as much as Vulkan allows.

The bounds are from "Precision and Operation of SPIR-V Instructions" in its specification.
"""

import struct

from pytest_mangekyo.shader.probes.editor import Editor
from pytest_mangekyo.shader.spirv import Module, Op, text

#: A float32's bits that give the power of two below it. Its last place is 2**-23 of that.
EXPONENT = 0x7F800000
#: Of SPIR-V, for floats.
ADD, SUB, MUL, DIV = 129, 131, 133, 136
#: Of GLSL.std.450.
ABS, SIGN, FRACT, SIN, COS, ATAN, ATAN2, POW, EXP, LOG, EXP2, LOG2 = 4, 6, 10, 13, 14, 18, 25, 26, 27, 28, 29, 30
SQRT, INVERSE_SQRT, STEP, LENGTH, DISTANCE, NORMALIZE = 31, 32, 48, 66, 67, 69
#: Units in the last place, and an absolute error. Of those that inherit theirs, only the part that always applies.
#: Halves are left to the rounding of the sum.
ERRORS = {
    **dict.fromkeys((SIN, COS), (0, 2.0**-11)),
    **dict.fromkeys((ATAN, ATAN2), (4096, 0)),
    **dict.fromkeys((EXP, EXP2, POW, LOG, LOG2), (3, 0)),
    **dict.fromkeys((INVERSE_SQRT, NORMALIZE), (2, 0)),
    **dict.fromkeys((SQRT, LENGTH, DISTANCE), (4, 0)),
}
DIVISION = (2, 0)


def loosened(code, way):
    """`way` is "high", "low", "outward" from zero, or "mixed" for a direction that the low bits decide."""
    editor = Editor(module := Module(code))
    imports = [words[0] for words in module.every(Op.ExtInstImport) if text(words[1:]) == "GLSL.std.450"]

    def constant(kind, value):
        op, words = editor.types[kind]
        if op == Op.TypeVector:
            return editor.constant(Op.ConstantComposite, kind, *[constant(words[1], value)] * words[2])
        if op == Op.TypeInt:
            return editor.number(value)
        return editor.constant(Op.Constant, kind, *struct.unpack("I", struct.pack("f", value)))

    def power_below(kind, value):
        op, words = editor.types[kind]
        whole = editor.type(op, editor.uint, words[2]) if op == Op.TypeVector else editor.uint
        bits = editor.value(Op.BitwiseAnd, whole, editor.value(Op.Bitcast, whole, value), constant(whole, EXPONENT))
        return editor.value(Op.Bitcast, kind, bits)

    def is_float32(kind):
        op, words = editor.types[kind]
        return is_float32(words[1]) if op == Op.TypeVector else (op, words[1:]) == (Op.TypeFloat, (32,))

    def replace(old):
        op, words = old
        function = words[3] if op == Op.ExtInst and words[2] in imports else None
        if not (errors := DIVISION if op == DIV else ERRORS.get(function)) or not is_float32(kind := words[0]):
            return old

        def glsl(number, *values):
            return editor.value(Op.ExtInst, kind, imports[0], number, *values)

        def times(value, factor):
            return editor.value(MUL, kind, value, constant(kind, factor))

        def plus(value, term):
            return editor.value(ADD, kind, value, constant(kind, term))

        exact = editor.value(op, kind, *words[2:])
        ulps, absolute = (constant(kind, part) for part in errors)
        if function in (EXP, EXP2):
            ulps = plus(times(glsl(ABS, words[4]), 2), 3)
        if function in (LOG, LOG2):
            # From a half to two, the bound is absolute instead.
            from_half, from_two = (glsl(STEP, constant(kind, edge), words[4]) for edge in (0.5, 2))
            is_near_one = editor.value(SUB, kind, from_half, from_two)
            ulps, absolute = plus(times(is_near_one, -3), 3), times(is_near_one, 2.0**-21)
        error = times(editor.value(MUL, kind, ulps, power_below(kind, exact)), 2.0**-23)
        error = editor.value(ADD, kind, error, absolute)
        if way == "outward" and imports:
            error = editor.value(MUL, kind, error, glsl(SIGN, exact))
        if way == "mixed" and imports:
            error = editor.value(MUL, kind, error, glsl(SIGN, plus(glsl(FRACT, times(exact, 40503.7)), -0.5)))
        return old._replace(op=SUB if way == "low" else ADD, words=(*words[:2], exact, error))

    editor.rewrite(replace)
    return editor.code()
