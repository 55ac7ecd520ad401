"""A draw's vertices and indices."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import ShaderError
from ..shader.access import Access
from ..shader.blocks import Block
from ..shader.layout import OPEN, Field
from ..shader.reflect import Interface
from ..shader.varyings import Varying
from .arguments import Arguments
from .formats import natural_format
from .packing import Packing
from .plan import Attribute, Place
from .resources import Buffer, BufferPart, BufferSlice, buffer_of, whole
from .values import about, as_array

#: Vertex attributes are matched as blocks of a set that no shader has.
_ATTRIBUTE_SET = -1


@dataclass(frozen=True)
class Feed:
    name: str
    #: How many vertices or instances it has data for.
    length: int
    attributes: tuple[Attribute, ...]


def input_blocks(vertex: Interface) -> dict[Block, Varying]:
    found = {}
    for varying in vertex.inputs:
        if varying.dtype is None or varying.dtype.itemsize > 4 or varying.is_partial:
            raise ShaderError(
                f"pytest-mangekyo cannot feed the vertex input {varying.name}: it feeds scalars, vectors and matrices "
                "of up to 32 bits a number, each on locations of its own"
            )
        field = _field(varying, varying.dtype, (varying.name,))
        names = tuple(dict.fromkeys((varying.name, f"location_{varying.location}")))
        slot = (_ATTRIBUTE_SET, varying.location)
        found[
            Block("vertex", names, 0, *slot, Access.READ, (field,), is_used=varying.is_used, places=(("vertex", 0),))
        ] = varying
    return found


def interleaved(vertices: Any, inputs: Collection[Block]) -> dict[str, Any]:
    """The members of a structured array or buffer that name inputs, if `vertices` is one."""
    members = getattr(getattr(vertices, "dtype", None), "names", None) or ()
    if not (named := [name for name in members if any(name in block.names for block in inputs)]):
        return {}
    part = whole(buffer_of(vertices, restarts=True) if isinstance(vertices, np.ndarray) else vertices)
    return {name: part[name] for name in named}


def feeds(inputs: Mapping[Block, Varying], arguments: Arguments, per_instance: Collection[str]) -> Iterator[Feed]:
    if strangers := set(per_instance) - {name for block in inputs for name in block.names}:
        raise ShaderError(f"per_instance= names {min(strangers)}, which is not an input of the vertex shader")
    for block, varying in inputs.items():
        keyword, value = arguments.inputs.get(block, (None, None))
        if value is None and varying.is_used:
            raise ShaderError(f"missing {varying.name}")
        with about(keyword):
            yield _feed(varying, value, arguments, not set(per_instance).isdisjoint(block.names))


def _feed(varying: Varying, value: Any, arguments: Arguments, per_instance: bool) -> Feed:
    assert varying.dtype
    own = _field(varying, varying.dtype, ())
    is_idle = value is None
    if is_idle:
        # Vulkan wants data even for an input that is never read, so all vertices share one zero.
        value = np.zeros(own.closed(1).shape, own.dtype)
    if isinstance(value, Buffer | BufferPart):
        part = whole(value)
    else:
        part = whole(buffer_of(as_array(value, [own], convert_arrays=False), restarts=True))
        if isinstance(value, np.ndarray):
            arguments.arrays[part._root] = value
    dtype = part._stand_in.dtype
    if dtype.names:
        raise ShaderError(f"it takes one member of a structured array, such as [{dtype.names[0]!r}]")
    if not (texel := natural_format(dtype, varying.components, varying.dtype.kind)):
        raise ShaderError(f"its dtype is {dtype}, not {varying.dtype}")
    field = _member_field(part, varying) if part._member else _plain_field(part, _field(varying, dtype, ()))
    arguments.reached.append((part, Access.READ))
    vectors = replace(field, shape=varying.lengths, strides=field.strides[1 : 1 + len(varying.lengths)])
    offsets = [field.offset + int(np.dot(index, vectors.strides)) for index in np.ndindex(vectors.shape)]
    stride = 0 if is_idle else field.strides[0]
    if any(number % dtype.itemsize for number in (stride, *offsets)):
        raise ShaderError(
            f"its numbers do not lie on multiples of {dtype.itemsize} bytes: make the dtype with align=True"
        )
    attributes = tuple(
        Attribute(varying.location + number, Place(part._root._id, offset), stride, texel.name, per_instance)
        for number, offset in enumerate(offsets)
    )
    return Feed(varying.name, 0 if is_idle else field.shape[0], attributes)


def _field(varying: Varying, dtype: np.dtype[Any], path: tuple[str, ...]) -> Field:
    shape = (*varying.lengths, *[varying.components] * (varying.components > 1))
    strides = tuple(dtype.itemsize * math.prod(shape[axis:]) for axis in range(len(shape) + 1))
    return Field(path, dtype, 0, (OPEN, *shape), strides)


def _plain_field(part: BufferSlice, dense: Field) -> Field:
    """A compute shader may already have padded the vectors."""
    padded = part._root._packing.fields if part._root._packing else ()
    if len(padded) == 1 and padded[0].shape[1:] == dense.shape[1:] and part.dtype == part._root.dtype:
        dense, (offset, size) = padded[0], part._span
    else:
        offset, size = part._lay_out([dense])
    return replace(dense, offset=offset, shape=(size // dense.strides[0], *dense.shape[1:]))


def _member_field(part: BufferSlice, varying: Varying) -> Field:
    root, member = part._root, part._stand_in
    wanted = _field(varying, member.dtype, ()).shape[1:]
    if member.shape[len(part.shape) :] != wanted:
        raise ShaderError(f"the member has shape {member.shape[len(part.shape) :]}, and the input takes {wanted}")
    root._keep_to(root._packing or Packing(root.nbytes))
    shape = (math.prod(part.shape), *wanted)
    for field in root._layout.fields:
        if (
            field.path == part._member
            and field.shape[1:] == wanted
            and list(field.strides) == sorted(field.strides)[::-1]
        ):
            return replace(field, offset=field.offset + part._span[0], shape=shape)
    if not root._layout.is_plain:
        raise ShaderError("another job has laid this member out in a way that vertex input cannot read")
    dtype, offset = part.dtype, part._start
    for name in part._member:
        dtype, offset = dtype[name].base, offset + dict(dtype.fields or {})[name][1]
    return Field((), member.dtype, offset, shape, (part.dtype.itemsize, *_field(varying, member.dtype, ()).strides[1:]))


def index_part(indices: Any) -> BufferSlice | None:
    if indices is None:
        return None
    if not isinstance(indices, Buffer | BufferPart):
        array = np.asarray(indices)
        if array.dtype.kind not in "iu" or not array.size or array.min() < 0 or array.max() >= 1 << 32:
            raise ShaderError("indices= takes whole numbers from 0 up")
        indices = buffer_of(array.astype(np.uint32), restarts=True)
    part = whole(indices)
    if part.dtype not in (np.uint16, np.uint32):
        raise ShaderError(f"a buffer of indices has uint16 or uint32, not {part.dtype}")
    part._lay_out(None)
    return part


def vertex_count(fed: Collection[Feed], indices: BufferSlice | None, vertices: int | None, instances: int) -> int:
    """By default all the indices, or else all the vertices that there are inputs for, or else one triangle."""
    fed = [feed for feed in fed if feed.length]
    per_vertex = [feed.length for feed in fed if not feed.attributes[0].per_instance]
    listed = math.prod(indices.shape) if indices else None
    reached = vertices = vertices or listed or max(per_vertex, default=3)
    if indices and listed:
        if vertices > listed:
            raise ShaderError(f"vertices={vertices}, but there are only {listed} indices")
        known = None if indices._root._edits else indices._root._initial
        reached = 1 if known is None else int(indices._of(known).ravel()[:vertices].max()) + 1
    for feed in fed:
        needed, what = (instances, "instances") if feed.attributes[0].per_instance else (reached, "vertices")
        if feed.length < needed:
            cause = f"an index is {needed - 1}" if indices and what == "vertices" else f"{needed} {what} read it"
            raise ShaderError(f"{feed.name}: it has {feed.length} elements, but {cause}")
    return int(vertices)
