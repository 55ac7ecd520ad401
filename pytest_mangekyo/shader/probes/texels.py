"""The coordinates by which a shader reads or writes one texel, each beside its limit."""

from collections.abc import Iterator
from typing import NamedTuple

from ..khronos import Capability, Dim
from ..spirv import Instruction, Op
from .editor import Editor


class TexelAccess(NamedTuple):
    verb: str
    #: Where the image stands among the operands, with its coordinates next, and where the mask of further ones does.
    image: int
    mask: int


TEXEL_ACCESSES: dict[int, TexelAccess] = {
    Op.ImageFetch: TexelAccess("reads", 2, 4),
    Op.ImageRead: TexelAccess("reads", 2, 4),
    Op.ImageWrite: TexelAccess("writes", 0, 3),
    # Only atomics use it. It takes a pointer to the image, and has no mask.
    Op.ImageTexelPointer: TexelAccess("writes", 2, 5),
}
_UNITS: dict[int, tuple[str, ...]] = {
    Dim.Buffer: ("texel",),
    Dim.D1: ("texel",),
    Dim.D2: ("column", "row"),
    Dim.Cube: ("column", "row"),
    Dim.D3: ("column", "row", "slice"),
}
#: Bits of the mask. No other that these accesses take comes before them.
_LEVEL, _OFFSET = 0x2, 0x8 | 0x10


def coordinates(editor: Editor, instruction: Instruction, of_layered: bool) -> Iterator[tuple[int, int, str]]:
    """Each one and its limit, as uints, and what it counts."""
    (op, words), access = instruction, TEXEL_ACCESSES[instruction.op]
    image, place = words[access.image : access.image + 2]
    if op == Op.ImageTexelPointer:
        image = editor.value(Op.Load, editor.pointee(image), image)
    _, _, dim, _, is_layered, is_multisampled, sampled, *_ = editor.types[editor.type_of[image]].words
    if dim not in _UNITS or (is_layered and not of_layered):
        return
    editor.require(Capability.ImageQuery)
    units, zero = _UNITS[dim] + ("layer",) * is_layered, editor.number(0)
    mask, *more = words[access.mask :] or (0,)
    level = editor.as_uint(more.pop(0)) if mask & _LEVEL else zero
    size_type = editor.type(Op.TypeVector, editor.uint, len(units)) if len(units) > 1 else editor.uint
    if sampled == 1 and not is_multisampled and dim != Dim.Buffer:
        levels = editor.value(Op.ImageQueryLevels, editor.uint, image)
        yield level, levels, "mip level"
        level = editor.value(
            Op.Select, editor.uint, editor.value(Op.ULessThan, editor.bool, level, levels), level, zero
        )
        size = editor.value(Op.ImageQuerySizeLod, size_type, image, level)
    else:
        size = editor.value(Op.ImageQuerySize, size_type, image)
    # A cube's third coordinate counts faces, and its size does not.
    for axis, unit in enumerate(units[:2] if dim == Dim.Cube else units):
        index = _component(editor, place, axis)
        if mask & _OFFSET and unit != "layer":
            index = editor.value(Op.IAdd, editor.uint, index, _component(editor, more[0], axis))
        yield index, _component(editor, size, axis), unit


def _component(editor: Editor, value: int, axis: int) -> int:
    op, words = editor.types[editor.type_of[value]]
    return editor.as_uint(editor.value(Op.CompositeExtract, words[1], value, axis) if op == Op.TypeVector else value)
