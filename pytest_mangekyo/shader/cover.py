"""The vertex shader of a fragment shader that draws alone. It is written out here, so that no compiler is needed."""

import functools
import itertools
import struct

from .khronos import MAGIC, Capability, ExecutionModel
from .spirv import BuiltIn, Decoration, Op, Storage, words_of

_LOGICAL, _GLSL450, _SPIRV_1_3 = 0, 1, 0x10300


@functools.cache
def covering_shader(location: int | None) -> bytes:
    """One triangle over the whole image. At `location` it gives (u, v, 0, 1), from 0 at the top left to 1."""
    ids = itertools.count(1)
    main, void, signature, uint, real, vec4, from_input, to_output, index, position, uv = itertools.islice(ids, 11)
    one, two, zero_f, one_f, two_f, label, number, doubled, column, row, u, v = itertools.islice(ids, 12)
    twice_u, twice_v, x, y, corner, coordinates, bound = itertools.islice(ids, 7)
    instructions = [
        (Op.Capability, Capability.Shader),
        (Op.MemoryModel, _LOGICAL, _GLSL450),
        (Op.EntryPoint, ExecutionModel.Vertex, main, *words_of("main"), index, position, uv),
        (Op.Decorate, index, Decoration.BuiltIn, BuiltIn.VertexIndex),
        (Op.Decorate, position, Decoration.BuiltIn, BuiltIn.Position),
        (Op.Decorate, uv, Decoration.Location, location or 0),
        (Op.TypeVoid, void),
        (Op.TypeFunction, signature, void),
        (Op.TypeInt, uint, 32, 0),
        (Op.TypeFloat, real, 32),
        (Op.TypeVector, vec4, real, 4),
        (Op.TypePointer, from_input, Storage.Input, uint),
        (Op.TypePointer, to_output, Storage.Output, vec4),
        (Op.Variable, from_input, index, Storage.Input),
        *((Op.Variable, to_output, variable, Storage.Output) for variable in (position, uv)),
        *((Op.Constant, uint, name, value) for name, value in ((one, 1), (two, 2))),
        *((Op.Constant, real, name, _bits(value)) for name, value in ((zero_f, 0), (one_f, 1), (two_f, 2))),
        (Op.Function, void, main, 0, signature),
        (Op.Label, label),
        (Op.Load, uint, number, index),
        (Op.ShiftLeftLogical, uint, doubled, number, one),
        *((Op.BitwiseAnd, uint, result, source, two) for result, source in ((column, doubled), (row, number))),
        *((Op.ConvertUToF, real, result, source) for result, source in ((u, column), (v, row))),
        *((Op.FMul, real, result, source, two_f) for result, source in ((twice_u, u), (twice_v, v))),
        *((Op.FSub, real, result, source, one_f) for result, source in ((x, twice_u), (y, twice_v))),
        (Op.CompositeConstruct, vec4, corner, x, y, zero_f, one_f),
        (Op.CompositeConstruct, vec4, coordinates, u, v, zero_f, one_f),
        (Op.Store, position, corner),
        (Op.Store, uv, coordinates),
        (Op.Return,),
        (Op.FunctionEnd,),
    ]
    words = [MAGIC, _SPIRV_1_3, 0, bound, 0]
    for op, *operands in instructions:
        words += [(len(operands) + 1) << 16 | op, *operands]
    return struct.pack(f"<{len(words)}I", *words)


def _bits(value: float) -> int:
    return int.from_bytes(struct.pack("<f", value), "little")
