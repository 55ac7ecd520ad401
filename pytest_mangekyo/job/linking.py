"""Holds a draw's two shaders to each other."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from ..errors import ShaderError
from ..shader.blocks import Block
from ..shader.layout import Field
from ..shader.reflect import Interface
from ..shader.varyings import Varying


def check_link(vertex: Interface, fragment: Interface) -> None:
    # A block or an array covers more locations than its first.
    varyings = vertex.outputs + fragment.inputs
    if all(one.dtype is not None and not one.lengths and not one.is_partial for one in varyings):
        for needed in fragment.inputs:
            if problem := _link_problem(needed, vertex.outputs):
                raise ShaderError(f"the fragment shader reads {needed.name} at location {needed.location}, {problem}")


def _link_problem(needed: Varying, outputs: Sequence[Varying]) -> str | None:
    given = next((output for output in outputs if output.location == needed.location), None)
    namesakes = [output.location for output in outputs if output.name == needed.name]
    if not needed.is_used and given is None:
        return None
    if namesakes and needed.location not in namesakes:
        return (
            f"but the vertex shader writes it at {namesakes[0]}; HLSL and Slang number them by order, not by semantic"
        )
    if given is None:
        return "which the vertex shader does not write"
    if given.dtype != needed.dtype or given.components < needed.components:
        written = f"{given.components} of {given.dtype}"
        return f"as {needed.components} of {needed.dtype}, where the vertex shader writes {written}"
    return None


def uv_input(fragment: Interface) -> Varying | None:
    """The one input that a fragment shader may read when it draws alone."""
    read = [one for one in fragment.inputs if one.is_used]
    is_uv = all(one.dtype == "float32" and one.components > 1 and not one.lengths for one in read)
    is_named = all(one.components == 2 or re.search(r"(?i)uv|coord|tex", one.name) for one in read)
    if len(read) > 1 or not is_uv or not is_named:
        names = " and ".join(one.name for one in read)
        raise ShaderError(f"it reads {names}, and a fragment shader alone gets only its UV: give it a vertex shader")
    return read[0] if read else None


def merged(blocks: Sequence[Block]) -> list[Block]:
    """What both stages declare alike is one block, and so are their push constants, whatever each holds."""
    found: list[Block] = []
    for block in blocks:
        at = next((at for at, other in enumerate(found) if _is_same(other, block)), None)
        if at is None:
            found.append(block)
            continue
        first = found[at]
        if block.kind == "push" and (clash := _clash(first.fields, block.fields)):
            raise ShaderError(clash)
        uses = {one: one for one in block.fields}
        fields = [_joined(one, uses.pop(one, one)) for one in first.fields]
        found[at] = replace(
            first,
            names=tuple(dict.fromkeys(first.names + block.names)),
            fields=(*fields, *uses),
            access=first.access | block.access,
            places=first.places + block.places,
            partners=first.partners | block.partners,
            channels_written=min(first.channels_written, block.channels_written),
            is_used=first.is_used or block.is_used,
            compares=first.compares or block.compares,
            is_sampled=first.is_sampled or block.is_sampled,
            has_atomics=first.has_atomics or block.has_atomics,
        )
    return found


def _is_same(first: Block, second: Block) -> bool:
    if first.kind != second.kind or {stage for stage, _ in first.places} & {stage for stage, _ in second.places}:
        return False
    if first.kind == "push":
        return True
    if (first.slot, first.count, first.image, first.names[0]) != (
        second.slot,
        second.count,
        second.image,
        second.names[0],
    ):
        return False
    # A stage often declares only the members that it needs.
    return first.fields == second.fields or (first.kind == "uniform" and not _clash(first.fields, second.fields))


def _joined(first: Field, second: Field) -> Field:
    return replace(first, is_read=first.is_read or second.is_read, through=first.through | second.through)


def _clash(first: Sequence[Field], second: Sequence[Field]) -> str | None:
    fields = {*first, *second}
    if len({one.path for one in fields}) < len(fields):
        return "the two shaders give a push constant of one name different types or offsets"
    for own, other in itertools.product((one for one in first if one not in second), second):
        if other not in first and own.offset < other.end and other.offset < own.end:
            return (
                f"the push constants {own.name} and {other.name} overlap: both shaders share one block, "
                "so declare it alike or give the members offsets"
            )
    return None
