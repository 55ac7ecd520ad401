"""What a WGSL entry point declares, in the terms that SPIR-V's reflection has."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np

from ...errors import ShaderError
from ..access import Access
from ..blocks import Block
from ..image_types import ImageType, Shape
from ..khronos import Capability
from ..layout import OPEN, Field
from ..reflect import Constant, Interface
from ..varyings import Varying
from .evaluation import SCALARS, Evaluator
from .layout import layout_of
from .resources import Resource, bindable, override_ids, resource
from .rewriting import built_ins, members_of
from .syntax import Declaration, WgslModule
from .usage import WgslUsage

#: What a device needs for each type, extension, or start of a built-in function's name.
_CAPABILITIES = {
    "f16": Capability.Float16,
    "f64": Capability.Float64,
    **dict.fromkeys(("i64", "u64"), Capability.Int64),
    "subgroups": Capability.GroupNonUniform,
    "clip_distances": Capability.ClipDistance,
}


def entry_point(module: WgslModule, wanted: str | None, stage: str) -> Declaration:
    names = [name for own, name in module.entry_points() if own == stage]
    if not names:
        others = sorted({other for other, _ in module.entry_points()})
        raise ShaderError(f"there is no {stage} entry point" + f", only {' and '.join(others)}" * bool(others))
    if (wanted := wanted or names[0] * (len(names) == 1)) not in names:
        raise ShaderError(f"pass entry= one of its {stage} entry points: {', '.join(names)}")
    return module.declarations[wanted]


def overrides(module: WgslModule, usage: WgslUsage) -> tuple[Constant, ...]:
    evaluator, found = Evaluator(module), []
    for number, one in override_ids(evaluator).items():
        if (scalar := evaluator.scalar_of(one)) not in SCALARS:
            raise module.error(one.name, f"the override {one.name.text} is no scalar")
        is_required = not one.value and one.name.text in usage.mentioned
        found.append(Constant(one.name.text, number, _dtype(scalar), scalar == "bool", is_required))
    return tuple(found)


def reflect(
    evaluator: Evaluator, entry: Declaration, usage: WgslUsage, stage: str, format_number: Callable[[str], int]
) -> Interface:
    """`format_number` gives SPIR-V's number for WebGPU's name of a format."""
    module, blocks = evaluator.module, {}
    for declared in bindable(evaluator):
        try:
            blocks[declared] = _block(evaluator, resource(evaluator, declared), usage, stage, format_number)
        except ShaderError:
            if declared.name.text in usage.mentioned:
                raise
    foreign = [block for block in blocks.values() if not block.is_used and len(module.entry_points()) > 1]
    own = [block for block in blocks.values() if block not in foreign]
    slots = [block.slot for block in own if block.is_used and block.kind != "push"]
    if twice := next((slot for slot in slots if slots.count(slot) > 1), None):
        raise ShaderError("{} uses two variables at @group({}) @binding({})".format(entry.name.text, *twice))
    shared = [
        one.type for one in module.every("var") if one.space == ("workgroup",) and one.name.text in usage.mentioned
    ]
    needs = {
        *module.enabled,
        *(
            "subgroups" if name.startswith("subgroup") else name
            for name in usage.mentioned - module.declarations.keys()
        ),
    }
    inputs = (name for parameter in entry.members for _, name in built_ins(evaluator, parameter))
    return Interface(
        entry=entry.name.text,
        group_size=_group_size(evaluator, entry) if stage == "compute" else (1, 1, 1),
        shared_bytes=sum(layout_of(evaluator, own_type).size for own_type in shared if own_type),
        blocks=tuple(own),
        capabilities=frozenset(_CAPABILITIES[name] for name in needs & _CAPABILITIES.keys()),
        reads_group_count="num_workgroups" in inputs,
        inputs=tuple(_varyings(evaluator, entry.members, has_names=True)),
        outputs=tuple(_varyings(evaluator, filter(None, [entry.result]), has_names=False)),
        # Its points are one pixel, and have no size to write.
        writes_point_size=stage == "vertex",
        access_further_on=Access.NONE,
        foreign=frozenset(name for block in foreign for name in block.names + block.members),
    )


def variable_number(module: WgslModule, name: str) -> int:
    return list(module.declarations).index(name)


def _dtype(scalar: str) -> np.dtype[Any]:
    return np.dtype(SCALARS[scalar][1])


def _group_size(evaluator: Evaluator, entry: Declaration) -> tuple[int, int, int]:
    sizes = entry.attributes["workgroup_size"].arguments if "workgroup_size" in entry.attributes else ()
    if not 1 <= len(sizes) <= 3:
        raise evaluator.module.error(entry.name, f"{entry.name.text} needs a @workgroup_size of one to three numbers")
    x, y, z = [*map(evaluator.integer, sizes), 1, 1][:3]
    return x, y, z


def _block(
    evaluator: Evaluator, own: Resource, usage: WgslUsage, stage: str, format_number: Callable[[str], int]
) -> Block:
    module, name, (group, binding) = evaluator.module, own.name, own.slot or (0, 0)
    numbered = [f"binding_{binding}" if group == 0 else f"binding_{group}_{binding}"] * bool(own.slot)
    block = Block(
        own.kind,
        (name, *numbered),
        variable_number(module, name),
        group,
        binding,
        usage.access(name) & own.access,
        is_used=name in usage.mentioned,
        compares=own.type.text == "sampler_comparison" or bool(own.texture and own.texture.is_depth),
        is_sampled=bool(own.texture and usage.partners[name]),
        places=((stage, variable_number(module, name)),),
        partners=frozenset((stage, variable_number(module, partner)) for partner in usage.partners[name]),
    )
    if texture := own.texture:
        is_storage = own.kind == "image"
        scalar = {"uint": "u32", "sint": "i32"}.get(texture.texel[-4:], "f32") if is_storage else texture.texel
        number = format_number(texture.texel) if is_storage else 0
        shape = cast("Shape", texture.shape)
        image = ImageType(shape, texture.is_layered, texture.is_multisampled, is_storage, _dtype(scalar), number)
        return replace(block, image=image, format_is_stated=is_storage)
    if own.kind == "sampler":
        return block
    # What is no struct is the sole member of its block.
    is_struct, fields = own.type.text in module.declarations, []
    for leaf in layout_of(evaluator, own.type).leaves:
        lengths = tuple(OPEN if length is None else length for length in leaf.shape)
        path, is_read = (name,) * (not is_struct) + leaf.path, Access.READ in usage.access(name, leaf.path)
        fields.append(Field(path, _dtype(leaf.scalar), leaf.offset, lengths, leaf.strides, is_read=is_read))
    block = replace(block, fields=tuple(fields))
    sole = block.members if own.kind == "storage" and len(block.members) == 1 else ()
    return replace(block, names=tuple(dict.fromkeys((name, *sole, *[own.type.text] * is_struct, *numbered))))


def _varyings(evaluator: Evaluator, declarations: Iterable[Declaration], has_names: bool) -> Iterator[Varying]:
    for declared in declarations:
        for path, one in members_of(evaluator, declared):
            if (location := evaluator.attribute(one, "location")) is not None and one.type:
                leaf = layout_of(evaluator, one.type).leaves[0]
                name = one.name.text if path or has_names else f"location_{location}"
                components = (leaf.shape or (1,))[0] or 1
                yield Varying(name, location, _dtype(leaf.scalar), components, is_partial="blend_src" in one.attributes)
