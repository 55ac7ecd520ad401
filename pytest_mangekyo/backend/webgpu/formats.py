"""What WebGPU calls each format, and can do with it, by the tables of its specification."""

import re
from collections.abc import Collection

import wgpu

from ...job.formats import FORMATS, TexelFormat

#: A depth of 24 bits is left out, since WebGPU cannot copy one, and may make it a float.
_TEXTURE_NAMES = {name for name in wgpu.TextureFormat if "depth24" not in name}
_BLOCK_CHANNELS = {"BC4": "r", "BC5": "rg", "BC6H": "rgb"}
_BLOCK_ENCODINGS = {"SRGB": "unorm-srgb", "SFLOAT": "float"}
#: The feature that each group of formats needs.
_GATES = {
    r"bc.*": "texture-compression-bc",
    r"(r|rg|rgba)16[us]norm": "texture-format16bit-norm",
    r"depth32float-stencil8": "depth32float-stencil8",
}
_STORED = re.compile(r"rgba8(.norm|.int)|rgba16(.int|float)|(r|rg|rgba)32.*")
_NEVER_DRAWN = re.compile(r"bc.*|.*snorm|(r|rg|rgba)16unorm|rgb9e5ufloat")


def texture_name(name: str) -> str | None:
    texel = FORMATS[name]
    names = texel.aliases
    if texel.is_compressed and not name.startswith("BC1_RGB_"):
        family, *_, encoding, _ = name.split("_")
        channels = _BLOCK_CHANNELS.get(family, "rgba")
        names = (f"{family}-{channels}-{_BLOCK_ENCODINGS.get(encoding, encoding)}".lower(),)
    return next((one for one in names if one in _TEXTURE_NAMES), None)


def vertex_name(name: str) -> str | None:
    texel = FORMATS[name]
    packed = {"A2B10G10R10_UNORM_PACK32": "unorm10-10-10-2", "B8G8R8A8_UNORM": "unorm8x4-bgra"}
    if found := re.fullmatch(r"R(\d+)(?:[GBA]\1)*_S?(FLOAT|[US]INT|[US]NORM)", name):
        packed[name] = f"{found[2].lower()}{found[1]}" + f"x{texel.numbers}" * (texel.numbers > 1)
    return packed[name] if packed.get(name) in set(wgpu.VertexFormat) else None


def abilities(texel: TexelFormat, features: Collection[str]) -> frozenset[str]:
    """As `Offers.formats` has them."""
    able = {"vertex": bool(vertex_name(texel.name))}
    name = texture_name(texel.name)
    if name and all(feature in features for pattern, feature in _GATES.items() if re.fullmatch(pattern, name)):
        is_real, is_wide = texel.kind == "f" and not texel.is_depth, name.endswith("32float")
        is_drawn = not _NEVER_DRAWN.fullmatch(name) and ("11" not in name or "rg11b10ufloat-renderable" in features)
        able |= {
            "sample": True,
            "filter": is_real and (not is_wide or "float32-filterable" in features),
            "store": bool(_STORED.fullmatch(name)) or (name == "bgra8unorm" and "bgra8unorm-storage" in features),
            "draw": is_drawn,
            "blend": is_drawn and is_real and (not is_wide or "float32-blendable" in features),
        }
    return frozenset(ability for ability, can in able.items() if can)


def sample_counts(texel: TexelFormat, able: Collection[str]) -> frozenset[int]:
    """Four are promised, but not for colours of 32 bits. Reading averages them, which integers do not allow."""
    is_promised = "draw" in able and (texel.is_depth or (texel.kind == "f" and texel.code != "f4"))
    return frozenset({1, 4} if is_promised else {1})
