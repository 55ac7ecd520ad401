"""One draw: its shaders with their arguments, checked and ready for a device."""

import functools
import operator
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import ShaderError, explains_itself
from ..info import DeviceInfo
from ..shader.access import Access
from ..shader.cover import covering_shader
from ..shader.opengl.settling import linked, with_opengl_depth
from ..shader.recipe import Compiled
from .arguments import Arguments, bind
from .grids import command_place
from .linking import check_link, merged, uv_input
from .passes import Pass
from .plan import TOPOLOGIES, Draw, Place, Raster
from .raster import blend_of
from .resources import Buffer, BufferPart, buffer_of, whole
from .stages import ShaderStage, explained, loaded
from .support import exceeded, format_lacks, lacks, missing_features, program_for, require, texture_lacks
from .targets import Targets, overlap, targets_of
from .textures import TexturePart
from .vertex_input import feeds, index_part, input_blocks, interleaved, vertex_count

__tracebackhide__ = explains_itself

#: A long draw is cut into bands of rows, and every band goes through all vertices. That pays only for a few.
_MOST_VERTICES_IN_BANDS = 4096
_STORES = {"vertex": "vertexPipelineStoresAndAtomics", "fragment": "fragmentStoresAndAtomics"}
_VERTICES = "vertices= takes a count, a structured array of the inputs, or a buffer of draw commands"
_Shaders = Mapping[str, tuple[Compiled, str | None]]


@dataclass(frozen=True)
class DrawOptions:
    """The keywords of `gpu.draw`, as they were given."""

    size: tuple[int, int] | None = None
    image: Any = None
    vertices: Any = None
    instances: int = 1
    indices: Any = None
    per_instance: Collection[str] = ()
    topology: str = "triangles"
    depth: Any = False
    blend: Any = None
    clear: Sequence[float] | None = (0, 0, 0, 0)


def draw_pass(
    name: str,
    shaders: _Shaders,
    options: DrawOptions,
    given: Mapping[str, Any],
    device: DeviceInfo,
) -> Pass:
    """`shaders` has the code and the entry point of the "vertex" shader, the "fragment" shader, or both."""
    _check_choices(options)
    is_for_opengl = any(made.is_for_opengl for made, _ in shaders.values())
    with explained(name):
        vertex, fragment = _stages(_as_opengl_would(shaders) if is_for_opengl else shaders, given, options.topology)
        stages = [vertex, *filter(None, [fragment])]
        inputs = input_blocks(vertex.interface)
        blocks = [*merged([block for stage in stages for block in stage.interface.blocks]), *inputs]
    declared = sorted((one for stage in stages for one in stage.constants), key=lambda one: one.is_required)
    constants = list({constant.name: constant for constant in declared}.values())
    with explained(name, blocks, constants, (*vars(options), "entry", "defines")):
        outputs = fragment.interface.outputs if fragment else None
        blend = blend_of(options.blend)
        targets = targets_of(outputs, options.size, options.image, options.depth, blend, options.clear, device)
        members = interleaved(options.vertices, inputs)
        if twice := members.keys() & given.keys():
            raise ShaderError(f"{min(twice)} is a member of vertices= too")
        arguments = bind(
            blocks,
            constants,
            {**members, **given},
            spare=frozenset().union(*(stage.spare for stage in stages)),
            further_on=functools.reduce(operator.or_, (stage.interface.access_further_on for stage in stages)),
            most_sets=device.limits.descriptor_sets,
        )
        fed = list(feeds(inputs, arguments, options.per_instance))
        if indices := index_part(options.indices):
            arguments.reached.append((indices, Access.READ))
        is_counted = np.ndim(options.vertices) == 0 and not isinstance(options.vertices, Buffer | BufferPart)
        indirect = None if members or is_counted else _indirect(options, arguments)
        count = options.vertices if is_counted else None
        vertices = 0 if indirect else vertex_count(fed, indices, count, options.instances)
        _check_apart(arguments, targets)
        stages = [stage.fitted_to(arguments) for stage in stages]

    is_light = 0 < vertices * options.instances <= _MOST_VERTICES_IN_BANDS
    draw = Draw(
        name=name,
        vertex=program_for(stages[0], device),
        fragment=program_for(stages[1], device) if fragment else None,
        bindings=arguments.bindings,
        push=arguments.push,
        links=arguments.links,
        attributes=tuple(attribute for feed in fed for attribute in feed.attributes),
        indices=(Place(indices._root._id, indices._span[0]), indices.dtype.itemsize) if indices else None,
        vertices=vertices,
        instances=options.instances,
        indirect=indirect,
        topology=options.topology,
        size=targets.size,
        samples=targets.samples,
        colours=tuple(targets.colours),
        depth=targets.depth,
        depth_test=targets.depth_test,
        # OpenGL sees the winding with the first row at the bottom.
        raster=Raster(front="cw") if is_for_opengl else Raster(),
        divisible=is_light and not _writes(vertex),
    )
    require(name, _lacks(stages, arguments, targets, draw, device), device)
    for output, part in targets.parts.items():
        # A buffer keeps its name, but for the one that has always been the image's.
        if output == "image" or output not in arguments.outputs:
            arguments.name_output(output, part)
    uses = arguments.uses
    for part, access in targets.uses.items():
        uses[part._root] = access if part._root not in uses else Access.BOTH
    digest = vertex.hash[:8] + stages[-1].hash[8:]
    step = Pass(name, digest, arguments, (draw,), uses)
    is_clearing = draw.depth is None and options.clear is not None and "image" in targets.parts
    return replace(step, clears_depth_of=targets.parts["image"]._root) if is_clearing else step


def _as_opengl_would(shaders: _Shaders) -> _Shaders:
    changed = dict(shaders)
    if "vertex" in shaders:
        vertex, entry = shaders["vertex"]
        changed["vertex"] = with_opengl_depth(vertex), entry
        if "fragment" in shaders:
            changed["fragment"] = linked(vertex, shaders["fragment"][0]), shaders["fragment"][1]
    return changed


def _stages(shaders: _Shaders, given: Mapping[str, Any], topology: str) -> tuple[ShaderStage, ShaderStage | None]:
    stages = {kind: loaded(made, entry, kind, given) for kind, (made, entry) in shaders.items()}
    vertex, fragment = stages.get("vertex"), stages.get("fragment")
    if vertex is None:
        assert fragment
        uv = uv_input(fragment.interface)
        vertex = loaded(covering_shader(uv.location if uv else None), None, "vertex", {})
    elif fragment:
        check_link(vertex.interface, fragment.interface)
    if topology == "points" and not vertex.interface.writes_point_size:
        raise ShaderError("to draw points, the vertex shader must write gl_PointSize or SV_PointSize")
    return vertex, fragment


def _check_choices(options: DrawOptions) -> None:
    if options.topology not in TOPOLOGIES:
        raise ValueError(f"topology= is one of {', '.join(TOPOLOGIES)}, not {options.topology!r}")
    if isinstance(options.vertices, Mapping) or getattr(options.vertices, "dtype", np.dtype(int)).kind == "f":
        raise TypeError(f"{_VERTICES}; pass any other data by the name of the vertex shader's input")
    for what, count in (("vertices", options.vertices), ("instances", options.instances)):
        is_data = what == "vertices" and (isinstance(count, Buffer | BufferPart | None) or np.ndim(count))
        if not is_data and not 1 <= operator.index(count) < 1 << 32:
            raise ValueError(f"{what}= must be from 1 to {(1 << 32) - 1}, not {count}")
    if isinstance(options.per_instance, str):
        raise TypeError(f"per_instance= takes a list of names, such as [{options.per_instance!r}]")


def _indirect(options: DrawOptions, arguments: Arguments) -> tuple[Place, int]:
    if not isinstance(commands := options.vertices, Buffer | BufferPart | np.ndarray):
        raise TypeError(_VERTICES)
    if options.instances != 1:
        raise TypeError("with draw commands in vertices=, those say how many instances there are")
    part = whole(buffer_of(commands, restarts=True) if isinstance(commands, np.ndarray) else commands)
    words = 4 if options.indices is None else 5
    what = "vertices= names no input of the vertex shader; for draw commands it"
    if part.nbytes % (4 * words):
        raise ShaderError(f"{what} takes {words} uint32 for each draw, not {part}")
    arguments.reached.append((part, Access.READ))
    return command_place(part, words, what)


def _check_apart(arguments: Arguments, targets: Targets) -> None:
    for block in arguments.slots:
        for item in arguments.bound[block]:
            if not isinstance(item.part, TexturePart):
                continue
            if any(overlap(item.part, target) for target in targets.uses):
                raise ShaderError(f"{block.names[0]} is also drawn into, and a draw cannot read what it fills")
            geometry = item.part._root._settled[0]
            if item.kind == "attachment" and geometry.level(item.part._level or 0)[:2] != targets.size:
                raise ShaderError(f"{block.names[0]} is an input attachment, and takes the draw's size, {targets.size}")


def _writes(stage: ShaderStage) -> bool:
    through = [one.through for block in stage.interface.blocks for one in block.fields]
    accesses = [block.access for block in stage.interface.blocks] + through + [stage.interface.access_further_on]
    return any(Access.WRITE in access for access in accesses)


def _lacks(
    stages: Sequence[ShaderStage], arguments: Arguments, targets: Targets, draw: Draw, device: DeviceInfo
) -> Iterator[str]:
    needed = ["graphicsQueue", *(_STORES[stage.kind] for stage in stages if _writes(stage))]
    yield from missing_features(needed + ["multiDrawIndirect"] * bool(draw.indirect and draw.indirect[1] > 1), device)
    yield from targets.lacks(device)
    for part in targets.uses:
        yield from texture_lacks(part._root, device)
    for attribute in draw.attributes:
        yield from format_lacks(attribute.format, "vertex", device)
        demands = [
            ("maxVertexInputAttributes", attribute.location + 1),
            ("maxVertexInputBindingStride", attribute.stride),
        ]
        yield from exceeded([*demands, ("maxVertexInputBindings", len(draw.attributes))], device)
    sizes = (binding.size for binding in draw.bindings if binding.kind == "storage")
    if (largest := max(sizes, default=0)) > device.limits.storage_bytes:
        yield f"maxStorageBufferRange of {largest} (it has {device.limits.storage_bytes})"
    for stage in stages:
        yield from lacks(stage, arguments, device)
