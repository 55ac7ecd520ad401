"""Where WGSL puts the values of a type, by the alignments and sizes of its specification."""

import re
from typing import NamedTuple

from .evaluation import SCALARS, Evaluator, undeclared, with_suffix
from .syntax import Declaration, Node

_SHAPED = re.compile(r"(?:vec([2-4])|mat([2-4])x([2-4]))([fhiu]?)")
_MOST_LEAVES = 1 << 16


class Leaf(NamedTuple):
    """Scalars of one type at regular strides. A length of None is that of an open array."""

    path: tuple[str, ...]
    scalar: str
    offset: int = 0
    shape: tuple[int | None, ...] = ()
    strides: tuple[int, ...] = ()


class Layout(NamedTuple):
    leaves: tuple[Leaf, ...]
    align: int
    #: An open array counts as one element.
    size: int

    @property
    def is_open(self) -> bool:
        return None in self.leaves[-1].shape

    def repeated(self, length: int | None) -> "Layout":
        stride = _rounded(self.size, self.align)
        leaves = (one._replace(shape=(length, *one.shape), strides=(stride, *one.strides)) for one in self.leaves)
        return Layout(tuple(leaves), self.align, stride * (length or 1))


def layout_of(evaluator: Evaluator, node: Node) -> Layout:
    module, node = evaluator.module, evaluator.resolved(node)
    declared = module.declarations.get(node.text)
    if declared and declared.kind == "struct":
        return _struct(evaluator, declared)
    if node.text in SCALARS:
        size = int(SCALARS[node.text][1][1])
        return Layout((Leaf((), node.text),), size, size)
    shaped = _SHAPED.fullmatch(node.text)
    if shaped and shaped[4]:
        node = node._replace(parts=(Node("name", with_suffix(shaped[4]), (), node.start),))
    if node.kind != "name" or not (shaped or node.text in ("array", "atomic")):
        raise module.error(node, undeclared(node.text, "type"))
    if not node.parts:
        raise module.error(node, f"{node.text} needs the type of its elements")
    inner = layout_of(evaluator, node.parts[0])
    if shaped:
        rows = int(shaped[1] or shaped[3])
        vector = inner.repeated(rows)._replace(align=inner.size * (rows + rows % 2))
        return vector.repeated(int(shaped[2])) if shaped[2] else vector
    if node.text == "atomic":
        return inner
    length = evaluator.integer(node.parts[1]) if node.parts[1:] else None
    if inner.is_open or (length is not None and length < 1):
        raise module.error(node, "an array's elements have a fixed size, and it has at least one")
    return inner.repeated(length)


def _struct(evaluator: Evaluator, declared: Declaration) -> Layout:
    leaves: list[Leaf] = []
    end, widest = 0, 1
    for member in declared.members:
        assert member.type
        own = layout_of(evaluator, member.type)
        align, size = evaluator.attribute(member, "align"), evaluator.attribute(member, "size")
        align, size = own.align if align is None else align, own.size if size is None else size
        if align < 1 or align.bit_count() > 1 or size < own.size:
            raise evaluator.module.error(member.name, "@align takes a power of two, and @size at least the type's")
        if own.is_open and member is not declared.members[-1]:
            raise evaluator.module.error(member.name, "only the last member may be an array without a length")
        start = _rounded(end, align)
        leaves += (one._replace(path=(member.name.text, *one.path), offset=start + one.offset) for one in own.leaves)
        end, widest = start + size, max(widest, align)
        if len(leaves) > _MOST_LEAVES:
            raise evaluator.module.error(declared.name, f"{declared.name.text} has more members than can be packed")
    if not leaves:
        raise evaluator.module.error(declared.name, f"{declared.name.text} has no members")
    return Layout(tuple(leaves), widest, _rounded(end, widest))


def _rounded(number: int, multiple: int) -> int:
    return number + -number % multiple
