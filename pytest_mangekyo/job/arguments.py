"""Matches a job's keywords to what its shader declares."""

import dataclasses
import difflib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, is_dataclass
from typing import Any, cast

import numpy as np

from ..errors import ShaderError
from ..shader.access import Access
from ..shader.layout import Field
from ..shader.reflect import Block, Constant
from ..units import size_text
from .packing import as_array, converted, declared, inside, packing_for
from .plan import Binding, BindingKind
from .resources import Buffer, DataBuffer, as_data, buffer_of

_LARGEST_CONSTANTS = 16 << 20
#: A buffer, or one member of a block that has several.
Output = tuple[Buffer, str | None]


@dataclass
class Arguments:
    buffers: dict[Block, DataBuffer] = field(default_factory=dict)
    push: bytes = b""
    outputs: dict[str, Output] = field(default_factory=dict)
    #: The caller's own arrays, by the buffer that copies each.
    arrays: dict[Buffer, np.ndarray] = field(default_factory=dict)

    @property
    def uses(self) -> dict[Buffer, Access]:
        """A buffer that is bound and never touched counts as read."""
        found = dict.fromkeys(self.buffers.values(), Access.NONE)
        for block, buffer in self.buffers.items():
            found[buffer] |= block.access
        return {buffer: access or Access.READ for buffer, access in found.items()}


def binding_of(block: Block, buffer: Buffer, offset: int = 0, size: int | None = None) -> Binding:
    kind = cast("BindingKind", block.kind)
    return Binding(block.set, block.binding, kind, buffer._id, offset, size or buffer._layout.nbytes)


def describe(blocks: Sequence[Block], constants: Sequence[Constant]) -> str:
    rows = [(str(block.kind), " or ".join(block.names), declared(_contents(block))) for block in blocks]
    rows += [("constant", item.name, f"{'bool' if item.is_bool else item.dtype}, optional") for item in constants]
    return "\n".join(f"  {kind:<8}  {names}  ({contents})" for kind, names, contents in rows) or "  nothing"


def specialize(constants: Sequence[Constant], given: Mapping[str, Any]) -> dict[int, np.ndarray]:
    values = {}
    for constant in constants:
        if constant.name in given:
            with _about(constant.name):
                values[constant.id] = value = converted(given[constant.name], constant.dtype)
                if value.ndim or (constant.is_bool and value not in (0, 1)):
                    raise ShaderError(f"it takes one {'bool' if constant.is_bool else 'number'}")
    return values


def bind(blocks: Sequence[Block], constants: Sequence[Constant], given: Mapping[str, Any]) -> Arguments:
    values = _values_by_block(blocks, constants, _flattened(given, blocks))
    arguments = Arguments()
    # Blocks with one binding number are views of one buffer, so one keyword serves them all.
    views = defaultdict(list)
    for block in blocks:
        views[block.kind == "push", block.set, block.binding].append(block)
    for aliases in views.values():
        clash = f"{' and '.join(block.names[0] for block in aliases)} share binding {aliases[0].binding}"
        if len({block.kind for block in aliases}) > 1:
            raise ShaderError(f"{clash}, but differ in kind")
        named = [block for block in aliases if block in values]
        if len(named) > 1:
            raise ShaderError(f"{clash}: give just one, or renumber them if they are not one buffer")
        if not named:
            block = aliases[0]
            raise ShaderError(
                f"missing {block.names[0] if block.kind in ('storage', 'vertex') else ', '.join(block.members)}"
            )
        (block,) = named
        keyword, value = values[block]
        with _about(keyword):
            if block.kind == "push":
                arguments.push = _constant_bytes(block, value).tobytes()
            else:
                buffer = _buffer(block, value, arguments)
                arguments.buffers |= dict.fromkeys(aliases, buffer)
    return arguments


def _as_dicts(value: Any) -> Any:
    """A dataclass stands for a struct, as a dict does. Unlike `dataclasses.asdict`, this copies no buffer."""
    if is_dataclass(value) and not isinstance(value, type):
        value = {member.name: getattr(value, member.name) for member in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {name: _as_dicts(part) for name, part in value.items()}
    if isinstance(value, list | tuple) and value and (is_dataclass(value[0]) or isinstance(value[0], Mapping)):
        return [_as_dicts(part) for part in value]
    return value


def _flattened(given: Mapping[str, Any], blocks: Sequence[Block]) -> dict[str, Any]:
    """Slang calls the resources in a struct or ParameterBlock `p.x`; they may be given as `p=dict(x=...)`."""
    dotted = {name for block in blocks for name in block.names if "." in name}
    flat: dict[str, Any] = {}
    for keyword, given_value in given.items():
        value = _as_dicts(given_value)
        if isinstance(value, Mapping) and (inner := {key for key in value if f"{keyword}.{key}" in dotted}):
            flat |= {f"{keyword}.{key}": value[key] for key in inner}
            value = {key: part for key, part in value.items() if key not in inner}
            if not value:
                continue
        flat[keyword] = value
    return flat


@contextmanager
def _about(keyword: str | None) -> Iterator[None]:
    try:
        yield
    except ShaderError as error:
        raise ShaderError(f"{keyword}: {error}" if keyword else str(error)) from None


def _contents(block: Block) -> tuple[Field, ...]:
    """A storage block with a sole member stands for that member."""
    is_wrapper = block.kind in ("storage", "vertex") and len(block.members) == 1
    return inside(block.fields, block.members[0]) if is_wrapper else block.fields


def _member_keywords(block: Block) -> tuple[str, ...]:
    return () if _contents(block) != block.fields else block.members


def _values_by_block(
    blocks: Sequence[Block], constants: Sequence[Constant], given: Mapping[str, Any]
) -> dict[Block, tuple[str | None, Any]]:
    """Each block's keyword and value; members that were given one by one become a dict with no keyword."""
    values: dict[Block, tuple[str | None, Any]] = {}
    constant_names = [constant.name for constant in constants]
    for keyword, value in given.items():
        holders = [block for block in blocks if keyword in _member_keywords(block)]
        wholes = [block for block in blocks if keyword in block.names and block not in holders]
        matches = wholes + holders
        if not holders and len({(block.kind, block.set, block.binding) for block in wholes}) == 1:
            # Views of one buffer under one name: the value's type picks.
            matches = sorted(wholes, key=lambda block: block.fields[0].dtype != getattr(value, "dtype", None))[:1]
        if len(matches) > 1:
            choices = ", ".join(block.names[-1] for block in matches)
            raise ShaderError(f"{keyword} is in more than one block; pass each block by its own name: {choices}")
        if not matches:
            if keyword in constant_names:
                continue
            known = [name for block in blocks for name in block.names + _member_keywords(block)] + constant_names
            close = difflib.get_close_matches(keyword, known, 1)
            hint = f"did you mean {close[0]}?" if close else "compilers drop what a shader never uses"
            raise ShaderError(f"nothing is called {keyword} ({hint})")
        (block,) = matches
        if block in values and (wholes or values[block][0]):
            raise ShaderError(f"{keyword} sets {block.names[0]}, which is already set")
        if wholes:
            values[block] = (keyword, value)
        elif isinstance(value, Buffer):
            raise ShaderError(f"{keyword} is one member of {block.names[0]}, and a gpu.buffer must be a whole block")
        else:
            values.setdefault(block, (None, {}))[1][keyword] = value
    return values


def _constant_bytes(block: Block, value: Any) -> np.ndarray:
    array = as_array(value, block.fields, convert_arrays=True)
    packing = packing_for(array.shape, array.dtype, block.fields)
    if packing.nbytes > _LARGEST_CONSTANTS:
        raise ShaderError(f"{block.names[0]} spans more than the {size_text(_LARGEST_CONSTANTS)} that constants may")
    memory = packing.pack(array.copy())
    # Push constants come in words, and a uniform block is read in whole 16-byte rows.
    return np.pad(memory, (0, -memory.size % (4 if block.kind == "push" else 16)))


def _buffer(block: Block, value: Any, arguments: Arguments) -> DataBuffer:
    fields = _contents(block)
    if isinstance(value, Buffer):
        buffer = as_data(value)
    elif block.kind == "uniform":
        buffer = buffer_of(_constant_bytes(block, value))
        fields = (Field((), buffer.dtype, 0, buffer.shape, (1,)),)
    else:
        buffer = buffer_of(as_array(value, fields, convert_arrays=False), restarts=True)
        if isinstance(value, np.ndarray):
            arguments.arrays[buffer] = value
    buffer._lay_out(fields)
    if block.kind == "storage":
        members = _member_keywords(block) if buffer.dtype.names else ()
        arguments.outputs |= dict.fromkeys(block.names, (buffer, None))
        arguments.outputs |= {member: (buffer, member) for member in members}
    return buffer
