"""The resources that a shader declares: buffers, constants, images and samplers."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from ..errors import ShaderError
from .access import Access
from .image_types import ImageType, image_type
from .khronos import SourceLanguage
from .layout import OPEN, Field, Types, contents
from .spirv import Decoration, Module, Op, Storage
from .usage import Route, Usage

# Names that a compiler made up, which a user would neither know nor want listed.
_GENERATED = re.compile(
    r"__member\d+|@data|_?|type\..*|\$Globals?|(RW)?(Structured|ByteAddress)Buffer.*|SLANG_ParameterGroup_.*"
    r"|([Gg]lobal|[Ee]ntryPoint)Params(_std\d+)?"
)
_RESOURCES = (Storage.Uniform, Storage.StorageBuffer, Storage.PushConstant, Storage.UniformConstant)
#: The numbers by which glslang and shaderc sign their output.
_GLSLANG = (8, 13)
Kind = Literal["storage", "uniform", "push", "vertex", "image", "texture", "combined", "sampler"]
DATA_KINDS = ("storage", "uniform", "push", "vertex")


@dataclass(frozen=True)
class Block:
    #: An image is one for storage, a texture is sampled, and a combined one brings its sampler.
    kind: Kind
    #: Every keyword that names the block, the most natural first.
    names: tuple[str, ...]
    variable: int
    set: int
    binding: int
    access: Access
    fields: tuple[Field, ...] = ()
    image: ImageType | None = None
    #: The length of an array of descriptors, which may be OPEN.
    count: int | None = None
    is_used: bool = field(default=True, compare=False)
    #: A ByteAddressBuffer, which gives its bytes no meaning.
    is_untyped: bool = False
    #: Whether it takes part in a depth comparison.
    compares: bool = field(default=False, compare=False)
    is_sampled: bool = field(default=False, compare=False)
    #: The stage and variable of each declaration of it. A draw's two shaders may both have one.
    places: tuple[tuple[str, int], ...] = ()
    #: The places of a sampler's textures, or of a texture's samplers.
    partners: frozenset[tuple[str, int]] = field(default=frozenset(), compare=False)
    #: For a storage image: whether its format is the author's and no compiler's guess, and what is done to it.
    format_is_stated: bool = False
    channels_written: int = field(default=4, compare=False)
    has_atomics: bool = field(default=False, compare=False)
    #: Its number among the input attachments.
    attachment: int = 0

    def __hash__(self) -> int:
        return self.variable

    def meets(self, other: "Block") -> bool:
        return not self.partners.isdisjoint(other.places)

    @cached_property
    def members(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(one.path[0] for one in self.fields))

    @cached_property
    def contents(self) -> tuple[Field, ...]:
        """A storage block with a sole member stands for that member."""
        return contents(self.fields) if self.kind in ("storage", "vertex") else self.fields

    @cached_property
    def member_keywords(self) -> tuple[str, ...]:
        return () if self.contents != self.fields or self.count is not None else self.members

    @property
    def slot(self) -> tuple[int, int]:
        return self.set, self.binding


def blocks(module: Module, types: Types, usage: Usage, variables: Iterable[int], stage: str) -> Iterator[Block]:
    storages = {words[1]: words[2] for words in module.every(Op.Variable)}
    for variable in variables:
        if storages[variable] not in _RESOURCES:
            continue
        try:
            block = _block(module, types, usage, variable, storages[variable])
            partners = frozenset((stage, partner) for partner in usage.partners[variable])
            yield replace(block, places=((stage, variable),), partners=partners)
        except ShaderError as error:
            if variable in usage.variables:
                raise ShaderError(f"{module.names.get(variable) or 'a resource'}: {error}") from None


def _block(module: Module, types: Types, usage: Usage, variable: int, storage: int) -> Block:
    own, type_id, count = module.decorations[variable], module.pointee(variable), None
    op, words = module.definitions[type_id]
    if op in (Op.TypeArray, Op.TypeRuntimeArray):
        type_id, count = words[1], types.integer(words[2]) if op == Op.TypeArray else OPEN
        op, words = module.definitions[type_id]
    set_number, binding = own.get(Decoration.DescriptorSet, 0), own.get(Decoration.Binding, 0)
    numbered = f"binding_{binding}" if set_number == 0 else f"binding_{set_number}_{binding}"
    # Slang prefixes an entry point's parameters.
    names = [module.names.get(variable, "").removeprefix("entryPointParams."), numbered]
    block = Block(
        "sampler",
        (),
        variable,
        set_number,
        binding,
        usage.access(variable) & Access.READ,
        count=count,
        is_used=variable in usage.variables,
        compares=variable in usage.comparing,
        is_sampled=variable in usage.sampled,
        attachment=own.get(Decoration.InputAttachmentIndex, 0),
    )
    if op == Op.TypeStruct:
        is_storage = storage == Storage.StorageBuffer or Decoration.BufferBlock in module.decorations[type_id]
        members = [module.decorations[type_id, number] for number in range(len(words) - 1)]
        is_writable = Decoration.NonWritable not in own and not all(Decoration.NonWritable in one for one in members)
        lead: Route = () if count is None else (None,)
        block = replace(
            block,
            kind="push" if storage == Storage.PushConstant else "storage" if is_storage else "uniform",
            access=usage.access(variable) if is_storage and is_writable else block.access,
            fields=tuple(_with_use(one, usage, variable, lead + one.route) for one in types.fields(type_id)),
            is_untyped="ByteAddressBuffer" in module.names.get(type_id, ""),
        )
        sole = [module.names.get((type_id, 0), "")] if is_storage and len(members) == 1 else []
        names[1:] = [*sole, module.names.get(type_id, ""), *[numbered] * (block.kind != "push")]
    elif op == Op.TypeSampledImage:
        block = replace(block, kind="combined", image=image_type(module, types, words[1]))
    elif op == Op.TypeImage:
        image = image_type(module, types, type_id)
        block = replace(block, kind="texture", image=image)
        if image.is_storage:
            languages = {source[:1] for source in module.every(Op.Source)}
            block = replace(
                block,
                kind="image",
                access=usage.access(variable),
                format_is_stated=module.generator in _GLSLANG and (SourceLanguage.HLSL,) not in languages,
                channels_written=usage.channels_written(variable),
                has_atomics=variable in usage.atomic,
            )
    elif op != Op.TypeSampler:
        is_structure = op == Op.TypeAccelerationStructureKHR
        what = "an acceleration structure, for ray tracing" if is_structure else "no buffer, image or sampler"
        raise ShaderError(f"it is {what}, which pytest-mangekyo cannot bind")
    spoken = dict.fromkeys(name for name in names if not _GENERATED.fullmatch(name))
    return replace(block, names=tuple(spoken) or ("push_constants",))


def _with_use(one: Field, usage: Usage, variable: int, route: Route) -> Field:
    is_read = Access.READ in usage.access(variable, route)
    return replace(one, is_read=is_read, through=usage.access_through(variable, route))
