"""naga refuses a constant that is infinite or NaN, so each function makes those that it needs from their bits."""

import itertools

from ...shader.khronos import Capability
from ...shader.probes.editor import Editor
from ...shader.spirv import Instruction, Op
from ...shader.usage import with_ids

#: By a float's width: the bits of its exponent, in its last word.
_EXPONENTS = {16: 0x7C00, 32: 0x7F800000, 64: 0x7FF00000}


def mend_infinities(editor: Editor) -> None:
    refused: dict[int, Instruction] = {}
    for one in editor.declarations:
        if _is_not_finite(editor, one) or (one.op == Op.ConstantComposite and refused.keys() & one.words[2:]):
            refused[one.words[1]] = one
    if not refused:
        return
    kept = [
        one
        for one in editor.declarations
        if one.op not in (Op.Constant, Op.ConstantComposite) or one.words[1] not in refused
    ]
    starts: list[tuple[int, int]] = []
    editor.declarations = [_without_start(one, refused, starts) for one in kept]
    main, body = next(editor.module.every(Op.EntryPoint))[1], editor.body
    edges = [at for at, one in enumerate(body) if one.op == Op.Function] + [len(body)]
    editor.body = []
    for first, end in itertools.pairwise(edges):
        editor.body += _mended(editor, body[first:end], refused, starts if body[first].words[1] == main else [])


def _is_not_finite(editor: Editor, instruction: Instruction) -> bool:
    op, words = instruction
    if op != Op.Constant or editor.types[words[0]].op != Op.TypeFloat:
        return False
    exponent = _EXPONENTS[editor.types[words[0]].words[1]]
    return words[-1] & exponent == exponent


def _without_start(one: Instruction, refused: dict[int, Instruction], starts: list[tuple[int, int]]) -> Instruction:
    """A variable that starts as one of them is added to `starts`, with that constant."""
    if one.op != Op.Variable or not refused.keys() & one.words[3:]:
        return one
    starts.append((one.words[1], one.words[3]))
    return Instruction(one.op, one.words[:3])


def _mended(
    editor: Editor, function: list[Instruction], refused: dict[int, Instruction], starts: list[tuple[int, int]]
) -> list[Instruction]:
    making: list[Instruction] = []
    made: dict[int, int] = {}

    def value(op: int, type_id: int, *operands: int) -> int:
        making.append(Instruction(op, (type_id, new := editor.new_id(), *operands)))
        return new

    def from_bits(type_id: int, *bits: int) -> int:
        single = editor.type(Op.TypeFloat, 32)
        if (width := editor.types[type_id].words[1]) == 32:
            return value(Op.Bitcast, single, editor.number(*bits))
        if width == 64:
            editor.require(Capability.Int64)
            return value(Op.Bitcast, type_id, editor.constant(Op.Constant, editor.type(Op.TypeInt, 64, 0), *bits))
        sign, fraction = bits[0] >> 15 & 1, bits[0] & 0x3FF
        return value(Op.FConvert, type_id, from_bits(single, sign << 31 | _EXPONENTS[32] | fraction << 13))

    def local(given: int) -> int:
        if given in refused and given not in made:
            op, (type_id, _, *parts) = refused[given]
            is_number = op == Op.Constant
            made[given] = (
                from_bits(type_id, *parts) if is_number else value(Op.CompositeConstruct, type_id, *map(local, parts))
            )
        return made.get(given, given)

    mended = [with_ids(_without_start(one, refused, starts), local) for one in function]
    stores = [Instruction(Op.Store, (variable, local(start))) for variable, start in starts]
    label = next(at for at, one in enumerate(mended) if one.op == Op.Label)
    at = 1 + max((at for at, one in enumerate(mended) if one.op == Op.Variable), default=label)
    return [*mended[:at], *making, *stores, *mended[at:]]
