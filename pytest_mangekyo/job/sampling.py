"""Holds textures and samplers to what a shader expects of them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import ShaderError
from ..shader.blocks import Block
from ..shader.image_types import ImageType
from .bound import Bound
from .formats import FORMATS, TexelFormat, natural_format, storage_format
from .plan import COMPARISONS, BindingKind, Sampler, View
from .resources import BufferSlice, DataBuffer, whole
from .textures import AXES, TexturePart, texture_part, wanted_shape

_FILTERS = ("nearest", "linear")
_WRAPS = ("clamp", "repeat", "mirror", "border")
_BORDERS = ("transparent", "black", "white")
_NUMBERS = {"f": "floats", "u": "unsigned integers", "i": "signed integers"}


def chosen(what: str, value: Any, choices: Sequence[str]) -> str:
    """One of `choices`, in any case."""
    if not isinstance(value, str) or (word := value.strip().lower().replace("-", "_").replace(" ", "_")) not in choices:
        raise ValueError(f"{what} is one of {', '.join(choices)}, not {value!r}")
    return word


def checked_sampler(
    filter: str | Sequence[str], wrap: str | Sequence[str], anisotropy: float, compare: str | None, border: str
) -> Sampler:
    def for_each(what: str, given: str | Sequence[str], choices: Sequence[str]) -> tuple[str, str, str]:
        words = [chosen(what, word, choices) for word in (given if isinstance(given, tuple | list) else [given])]
        if not 1 <= len(words) <= 3:
            raise ValueError(f"{what} takes one word, or up to three, not {given!r}")
        first, second, third = (*words, words[-1], words[-1])[:3]
        return first, second, third

    if not isinstance(anisotropy, int | float) or not 1 <= anisotropy < math.inf:
        raise ValueError(f"anisotropy= is a number from 1 up, not {anisotropy!r}")
    comparison = None if compare is None else chosen("compare=", compare, COMPARISONS)
    filters, wraps = for_each("filter=", filter, _FILTERS), for_each("wrap=", wrap, _WRAPS)
    return Sampler(filters, wraps, float(anisotropy), comparison, chosen("border=", border, _BORDERS))


def bound_sampler(given: Any, compares: bool, textures: Sequence[tuple[Block, Bound]]) -> Sampler:
    """The default is linear and clamps. It is nearest where nothing can be filtered, and compares where it must."""
    sampled = [FORMATS[item.view.format] for block, item in textures if item.view and block.is_sampled]
    for_integers = any(texel.kind != "f" for texel in sampled)
    if given is None:
        filter = "linear" if sampled and not for_integers else "nearest"
        given = checked_sampler(filter, "clamp", 1, "less_equal" if compares else None, "transparent")
    if not isinstance(given, Sampler):
        raise ShaderError(f"it takes a gpu.sampler(...), not {given!r:.60}")
    if sampled and compares != bool(given.compare):
        raise ShaderError(
            "the shader compares depths, so its sampler needs compare=" if compares else
            "the sampler has compare=, but the shader compares nothing: that takes a shadow or comparison sampler"
        )  # fmt: skip
    if for_integers and given.is_linear:
        raise ShaderError('integers cannot be filtered: give the sampler filter="nearest"')
    return replace(given, for_integers=for_integers)


def bound_image(block: Block, value: Any) -> Bound:
    """`value` may be a pair of a texture and its sampler."""
    image, sampler = block.image, None
    assert image
    if isinstance(value, tuple | list) and len(value) == 2 and isinstance(value[1], Sampler) and not image.is_storage:
        value, sampler = value
    declared = storage_format(image.format)
    if image.shape == "buffer" and isinstance(value, DataBuffer | BufferSlice):
        return _texels_of(whole(value), block, declared)
    part = texture_part(value)
    shape = "2d" if image.shape == "attachment" else image.shape
    preferred = declared if block.format_is_stated else None
    if block.compares:
        preferred = FORMATS["D16_UNORM" if part._root.dtype == np.uint16 else "D32_SFLOAT"]
    if part._layer is not None and shape not in ("1d", "2d"):
        raise ShaderError(f"it takes a whole {image.text}, not one layer")
    part._root._settle(shape, image.is_layered or part._layer is not None, image.dtype.kind, preferred)
    geometry, texel = part._root._settled
    _check_geometry(part, image, shape)
    _check_format(texel, block, declared)
    part._root._is_storage |= image.is_storage
    if image.shape == "buffer":
        return Bound(_texel_kind(image), part, 0, part._root._layout.nbytes, View(texel.name))
    is_one_level = part._level is not None or image.is_storage or image.shape == "attachment"
    levels = (part._level or 0, 1 if is_one_level else geometry.levels)
    layers = (0, geometry.layers) if part._layer is None else (part._layer, 1)
    view = View(texel.name, shape + "_array" * image.is_layered, levels, layers, block.attachment)
    kinds: dict[str, BindingKind] = {"image": "image", "texture": "texture", "combined": "combined"}
    item = Bound("attachment" if image.shape == "attachment" else kinds[block.kind], part, view=view, sampler=sampler)
    if block.kind == "combined":
        return Bound("combined", part, view=view, sampler=bound_sampler(sampler, block.compares, [(block, item)]))
    return item


def _texel_kind(image: ImageType) -> BindingKind:
    return "storage_texels" if image.is_storage else "texels"


def _texels_of(part: BufferSlice, block: Block, declared: TexelFormat | None) -> Bound:
    assert block.image
    texel = natural_format(part.dtype, math.prod(part.shape[1:]), block.image.dtype.kind)
    if not texel:
        wanted = f"{wanted_shape('buffer', False)}, of {_NUMBERS[block.image.dtype.kind]}"
        raise ShaderError(f"{part} does not fit; it takes {wanted}")
    _check_format(texel, block, declared)
    return Bound(_texel_kind(block.image), part, *part._lay_out(None), View(texel.name))


def _check_geometry(part: TexturePart, image: ImageType, shape: str) -> None:
    texture, geometry = part._root, part._root._settled[0]
    part._check()
    layers = geometry.layers if part._layer is None else 1
    fits = geometry.shape == shape and (image.is_layered or layers == 1)
    if shape == "cube":
        fits = geometry.can_be_cube and (image.is_layered or layers == 6)
    if not fits:
        axes = ", ".join(AXES[shape][image.is_layered])
        raise ShaderError(f"{texture} is {geometry.shape} with {layers} layers, and the shader takes ({axes})")
    if image.is_multisampled != (geometry.samples > 1):
        cure = "gpu.texture(shape, dtype, samples=4)" if image.is_multisampled else "a texture with one sample a texel"
        raise ShaderError(f"it takes {cure}")


def _check_format(texel: TexelFormat, block: Block, declared: TexelFormat | None) -> None:
    assert block.image
    if texel.kind != block.image.dtype.kind:
        seen = f"{_NUMBERS[texel.kind]}, and the shader takes {_NUMBERS[block.image.dtype.kind]}"
        raise ShaderError(f"{texel.name} gives {seen}")
    if block.compares and not texel.is_depth:
        raise ShaderError(f"the shader compares depths, so it takes float32 with no channels, not {texel.name}")
    if declared and texel != declared and (block.format_is_stated or not texel.storage_number):
        fitting = f"{declared.numbers} of {declared.dtype} a texel"
        raise ShaderError(f"the shader declares {declared.aliases[0]}, which is {fitting}, not {texel.name}")
    if texel.channels > block.channels_written:
        raise ShaderError(f"the shader writes {block.channels_written} channels, and {texel.name} has {texel.channels}")
    if block.has_atomics and texel.name not in ("R32_UINT", "R32_SINT", "R32_SFLOAT"):
        raise ShaderError(f"atomics take an image of one 32-bit channel, not {texel.name}")
