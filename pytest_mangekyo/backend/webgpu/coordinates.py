"""Makes naga read the texel that a shader asks for. It would drop a fetch's offset, and round a layer down."""

from ...shader.khronos import Dim
from ...shader.probes.editor import Editor
from ...shader.spirv import Instruction, Op

#: Bits of an instruction's image operands. Those of a fetch follow in this order.
_LOD, _OFFSETS = 0x2, 0x8 | 0x10
_SAMPLING = (*range(Op.ImageSampleImplicitLod, Op.ImageSampleDrefExplicitLod + 1), Op.ImageGather, Op.ImageDrefGather)
_ONE_HALF = 0x3F000000


def mend_coordinates(editor: Editor) -> None:
    def replacement(instruction: Instruction) -> Instruction:
        op, words = instruction
        if op == Op.ImageFetch and len(words) > 4 and words[4] & _OFFSETS:
            mask, at = words[4] & ~_OFFSETS, 5 + bool(words[4] & _LOD)
            operands = (mask, *words[5:at], *words[at + 1 :]) if mask else ()
            return Instruction(op, (*words[:3], _moved(editor, words[3], words[at]), *operands))
        if op in _SAMPLING:
            image = editor.types[editor.type_of[words[2]]].words[1]
            _, _, shape, _, is_layered, *_ = editor.types[image].words
            if is_layered:
                rounded = _rounded(editor, words[3], 3 if shape == Dim.Cube else 2)
                return Instruction(op, (*words[:3], rounded, *words[4:]))
        return instruction

    editor.rewrite(replacement)


def _moved(editor: Editor, place: int, offset: int) -> int:
    own, theirs = (editor.types[editor.type_of[one]] for one in (place, offset))
    if own.words[2] > theirs.words[2] and theirs.op == Op.TypeVector:
        # The layer stays. wgpu loses the device over a vector made of a constant vector and a number.
        scalar = theirs.words[1]
        x, y = (editor.value(Op.CompositeExtract, scalar, offset, axis) for axis in (0, 1))
        longer = editor.type(Op.TypeVector, scalar, 3)
        offset = editor.value(Op.CompositeConstruct, longer, x, y, editor.constant(Op.Constant, scalar, 0))
    return editor.value(Op.IAdd, own.words[0], place, offset)


def _rounded(editor: Editor, place: int, axis: int) -> int:
    vector, real = editor.types[editor.type_of[place]].words[:2]
    layer = editor.value(Op.CompositeExtract, real, place, axis)
    beyond = editor.value(Op.FAdd, real, layer, editor.constant(Op.Constant, real, _ONE_HALF))
    whole = editor.value(Op.ConvertFToS, editor.type(Op.TypeInt, 32, 1), beyond)
    return editor.value(Op.CompositeInsert, vector, editor.value(Op.ConvertSToF, real, whole), place, axis)
