"""One draw: a vertex and a fragment shader with their arguments, checked and ready for a device."""

import itertools
import operator
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import ShaderError, Unsupported, explains_itself
from ..info import DeviceInfo
from ..shader.access import Access
from ..shader.layout import OPEN, Field
from ..shader.reflect import Block, Interface
from ..shader.varyings import Varying
from .arguments import Arguments, bind, binding_of
from .passes import Pass, ShaderStage, explained, loaded
from .plan import BLENDS, TOPOLOGIES, Attribute, Draw
from .resources import Buffer, DataBuffer, Image, as_data, buffer_of
from .support import check_support

__tracebackhide__ = explains_itself

#: A long draw is cut into bands of rows, and every band goes through all vertices. That pays only for a few.
_MOST_VERTICES_IN_BANDS = 4096
#: Vertex attributes are matched as blocks of a set that no shader has.
_ATTRIBUTE_SET = -1


@dataclass(frozen=True)
class DrawOptions:
    image: Image
    vertices: int | None
    instances: int
    indices: Any
    per_instance: Collection[str]
    topology: str
    depth: bool
    blend: str | None
    clear: Sequence[float] | None


def draw_pass(
    name: str,
    codes: Sequence[bytes],
    entries: Sequence[str | None],
    options: DrawOptions,
    given: Mapping[str, Any],
    device: DeviceInfo,
) -> Pass:
    """`codes` and `entries` are the vertex shader's and the fragment shader's."""
    _check_choices(options)
    with explained(name):
        vertex, fragment = map(loaded, codes, entries, ("vertex", "fragment"), (given, given))
        _check_match(vertex.interface, fragment.interface, options)
        inputs = {_as_block(varying): varying for varying in vertex.interface.inputs}
        blocks = _merged([*vertex.interface.blocks, *fragment.interface.blocks, *inputs])
    constants = list({constant.name: constant for constant in vertex.constants + fragment.constants}.values())
    with explained(name, blocks, constants):
        arguments = bind(blocks, constants, given)
        if strangers := set(options.per_instance) - {varying.name for varying in inputs.values()}:
            raise ShaderError(f"per_instance= names {min(strangers)}, which is not an input of the vertex shader")
        fed = {varying: arguments.buffers[block] for block, varying in inputs.items()}
        indices = _index_buffer(options.indices)
        vertices = _vertex_count(fed, indices, options)
    bound = {block: buffer for block, buffer in arguments.buffers.items() if block.kind != "vertex"}
    _check_device(name, (vertex, fragment), replace(arguments, buffers=bound), options, device)

    image = options.image
    is_light = vertices * options.instances <= _MOST_VERTICES_IN_BANDS
    bindings = {(block.set, block.binding): binding_of(block, buffer) for block, buffer in bound.items()}
    draw = Draw(
        name=name,
        vertex=vertex.program,
        fragment=fragment.program,
        bindings=tuple(bindings.values()),
        push=arguments.push,
        attributes=tuple(
            Attribute(
                one.location, buffer._id, np.dtype(one.dtype).kind, one.components, one.name in options.per_instance
            )
            for one, buffer in fed.items()
        ),
        indices=(indices._id, indices.dtype.itemsize) if indices else None,
        vertices=vertices,
        instances=options.instances,
        topology=options.topology,
        image=image._id,
        size=image._size,
        dtype=image.dtype.name,
        depth=bool(options.depth),
        blend=options.blend,
        clear=None if options.clear is None else tuple(map(float, options.clear)),
        divisible=is_light and not _writes(vertex),
    )
    arguments.outputs["image"] = (image, None)
    uses = arguments.uses | {image: Access.BOTH if options.clear is None else Access.REPLACE}
    if indices:
        uses[indices] = uses.get(indices, Access.NONE) | Access.READ
    return Pass(name, vertex.hash[:8] + fragment.hash[8:], arguments, (draw,), uses)


def _writes(stage: ShaderStage) -> bool:
    return any(Access.WRITE in block.access for block in stage.interface.blocks)


def _check_choices(options: DrawOptions) -> None:
    if options.topology not in TOPOLOGIES:
        raise ValueError(f"topology= is one of {', '.join(TOPOLOGIES)}, not {options.topology!r}")
    if options.depth not in (True, False):
        raise TypeError("depth= turns the depth test on; to set a shader's own `depth`, pass its block a dict")
    if options.blend not in (None, *BLENDS):
        raise ValueError(f"blend= is None or one of {', '.join(BLENDS)}, not {options.blend!r}")
    if options.blend and options.image.dtype == np.uint32:
        raise ValueError("an image of uint32 cannot be blended into")
    for what, count in (("vertices", options.vertices), ("instances", options.instances)):
        if count is not None and not 1 <= operator.index(count) < 1 << 32:
            raise ValueError(f"{what}= must be from 1 to {(1 << 32) - 1}, not {count}")
    if options.clear is not None:
        colour = np.asarray(options.clear)
        is_colour = colour.shape == (4,) and colour.dtype.kind in "iuf" and np.isfinite(colour).all()
        if not is_colour or (options.image.dtype == np.uint32 and not np.all((colour >= 0) & (colour < 1 << 32))):
            raise ValueError(f"clear= takes red, green, blue and alpha, or None, not {options.clear!r}")
    if isinstance(options.per_instance, str):
        raise TypeError(f"per_instance= takes a list of names, such as [{options.per_instance!r}]")


def _check_match(vertex: Interface, fragment: Interface, options: DrawOptions) -> None:
    # A block or an array covers more locations than its first.
    if all(varying.dtype is not None for varying in vertex.outputs + fragment.inputs):
        for needed in fragment.inputs:
            if problem := _link_problem(needed, vertex.outputs):
                raise ShaderError(f"the fragment shader reads {needed.name} at location {needed.location}, {problem}")
    if options.topology == "points" and not vertex.writes_point_size:
        raise ShaderError("to draw points, the vertex shader must write gl_PointSize or SV_PointSize")
    image = options.image
    kind = "u" if image.dtype == np.uint32 else "f"
    for output in fragment.outputs:
        if output.location == 0 and output.dtype is not None and output.dtype.kind != kind:
            raise ShaderError(f"the fragment shader writes {output.dtype}, which an image of {image.dtype} cannot take")


def _link_problem(needed: Varying, outputs: Sequence[Varying]) -> str | None:
    given = next((output for output in outputs if output.location == needed.location), None)
    namesakes = [output.location for output in outputs if output.name == needed.name]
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


def _as_block(varying: Varying) -> Block:
    if varying.dtype is None or varying.dtype.itemsize != 4:
        raise ShaderError(f"the vertex input {varying.name} must be a scalar or a vector of 32-bit numbers")
    shape, strides = (
        ((OPEN, varying.components), (4 * varying.components, 4)) if varying.components > 1 else ((OPEN,), (4,))
    )
    field = Field((varying.name,), varying.dtype, 0, shape, strides)
    names = tuple(dict.fromkeys((varying.name, f"location_{varying.location}")))
    return Block("vertex", names, 0, _ATTRIBUTE_SET, varying.location, Access.READ, (field,))


def _merged(blocks: Sequence[Block]) -> list[Block]:
    """What both stages declare alike is one block, and so are their push constants, whatever each holds."""
    merged: dict[object, Block] = {}
    for block in blocks:
        key = "push" if block.kind == "push" else replace(block, variable=0, access=Access.NONE)
        if first := merged.get(key):
            fields = tuple(dict.fromkeys(first.fields + block.fields))
            if len({field.path for field in fields}) < len(fields):
                raise ShaderError("the two shaders give a push constant of one name different types or offsets")
            for own, other in itertools.product(first.fields, set(block.fields) - set(first.fields)):
                if own not in block.fields and own.offset < other.end and other.offset < own.end:
                    raise ShaderError(
                        f"the push constants {own.name} and {other.name} overlap: both shaders share one block, "
                        "so declare it alike or give the members offsets"
                    )
            names = tuple(dict.fromkeys(first.names + block.names))
            block = replace(first, names=names, fields=fields, access=first.access | block.access)
        merged[key] = block
    return list(merged.values())


def _index_buffer(indices: Any) -> DataBuffer | None:
    if indices is None:
        return None
    if not isinstance(indices, Buffer):
        array = np.asarray(indices)
        if array.dtype.kind not in "iu" or not array.size or array.min() < 0 or array.max() >= 1 << 32:
            raise ShaderError("indices= takes whole numbers from 0 up")
        indices = buffer_of(array.astype(np.uint32), restarts=True)
    if indices.dtype not in (np.uint16, np.uint32):
        raise ShaderError(f"a buffer of indices has uint16 or uint32, not {indices.dtype}")
    indices = as_data(indices)
    indices._lay_out([Field((), indices.dtype, 0, (OPEN,), (indices.dtype.itemsize,))])
    return indices


def _vertex_count(fed: Mapping[Varying, Buffer], indices: Buffer | None, options: DrawOptions) -> int:
    """By default all the indices, or else all the vertices that there are inputs for, or else one triangle."""
    lengths = {varying.name: buffer.nbytes // (4 * varying.components) for varying, buffer in fed.items()}
    per_vertex = [length for name, length in lengths.items() if name not in options.per_instance]
    listed = indices.nbytes // indices.dtype.itemsize if indices else None
    reached = vertices = options.vertices or listed or max(per_vertex, default=3)
    if indices and listed:
        if vertices > listed:
            raise ShaderError(f"vertices={vertices}, but there are only {listed} indices")
        reached = 1 if indices._initial is None else int(indices._initial.ravel()[:vertices].max()) + 1
    for name, length in lengths.items():
        needed, what = (options.instances, "instances") if name in options.per_instance else (reached, "vertices")
        if length < needed:
            raise ShaderError(f"{name}: it has {length} elements, but {needed} {what} read it")
    return int(vertices)


def _check_device(
    name: str, stages: Sequence[ShaderStage], arguments: Arguments, options: DrawOptions, device: DeviceInfo
) -> None:
    needed = ["graphicsQueue", *["blendFloat32"] * bool(options.blend and options.image.dtype == np.float32)]
    for stage, feature in zip(stages, ("vertexPipelineStoresAndAtomics", "fragmentStoresAndAtomics"), strict=True):
        needed += [feature] * _writes(stage)
    missing = [
        feature.replace("graphicsQueue", "a graphics queue") for feature in needed if feature not in device.features
    ]
    if (side := max(options.image.shape[:2])) > device.limits.image_side:
        missing.append(f"maxFramebufferWidth and Height of {side} (it has {device.limits.image_side})")
    if (
        largest := max((one._layout.nbytes for one in arguments.buffers.values()), default=0)
    ) > device.limits.storage_bytes:
        missing.append(f"maxStorageBufferRange of {largest} (it has {device.limits.storage_bytes})")
    if missing:
        raise Unsupported(f"{device.id} lacks what {name} needs: {'; '.join(missing)}")
    for stage in stages:
        check_support(name, stage.module.version, stage.interface, arguments, device)
