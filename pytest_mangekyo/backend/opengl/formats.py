"""OpenGL's words for each format, and what a device can do with it."""

from collections.abc import Iterator
from typing import NamedTuple

from ...job.formats import FORMATS, TexelFormat
from .api import array, asked, gl
from .khronos import GL


class GlFormat(NamedTuple):
    internal: int
    #: How its texels lie in memory. Both are 0 if it is compressed.
    channels: int = 0
    type: int = 0


_PLAIN = {
    ("UNORM", GL.UNSIGNED_BYTE, 8): (GL.R8, GL.RG8, GL.RGB8, GL.RGBA8),
    ("UNORM", GL.UNSIGNED_SHORT, 16): (GL.R16, GL.RG16, GL.RGB16, GL.RGBA16),
    ("SNORM", GL.BYTE, 8): (GL.R8_SNORM, GL.RG8_SNORM, GL.RGB8_SNORM, GL.RGBA8_SNORM),
    ("SNORM", GL.SHORT, 16): (GL.R16_SNORM, GL.RG16_SNORM, GL.RGB16_SNORM, GL.RGBA16_SNORM),
    ("UINT", GL.UNSIGNED_BYTE, 8): (GL.R8UI, GL.RG8UI, GL.RGB8UI, GL.RGBA8UI),
    ("UINT", GL.UNSIGNED_SHORT, 16): (GL.R16UI, GL.RG16UI, GL.RGB16UI, GL.RGBA16UI),
    ("UINT", GL.UNSIGNED_INT, 32): (GL.R32UI, GL.RG32UI, GL.RGB32UI, GL.RGBA32UI),
    ("SINT", GL.BYTE, 8): (GL.R8I, GL.RG8I, GL.RGB8I, GL.RGBA8I),
    ("SINT", GL.SHORT, 16): (GL.R16I, GL.RG16I, GL.RGB16I, GL.RGBA16I),
    ("SINT", GL.INT, 32): (GL.R32I, GL.RG32I, GL.RGB32I, GL.RGBA32I),
    ("SFLOAT", GL.HALF_FLOAT, 16): (GL.R16F, GL.RG16F, GL.RGB16F, GL.RGBA16F),
    ("SFLOAT", GL.FLOAT, 32): (GL.R32F, GL.RG32F, GL.RGB32F, GL.RGBA32F),
    ("SRGB", GL.UNSIGNED_BYTE, 8): (GL.SR8_EXT, GL.SRG8_EXT, GL.SRGB8, GL.SRGB8_ALPHA8),
}
_REALS = (GL.RED, GL.RG, GL.RGB, GL.RGBA)
_INTEGERS = (GL.RED_INTEGER, GL.RG_INTEGER, GL.RGB_INTEGER, GL.RGBA_INTEGER)
_ARRAYS = {
    "".join(f"{channel}{bits}" for channel in "RGBA"[: at + 1]) + f"_{encoding}": GlFormat(
        internal, (_INTEGERS if encoding.endswith("INT") else _REALS)[at], number
    )
    for (encoding, number, bits), internals in _PLAIN.items()
    for at, internal in enumerate(internals)
}
#: OpenGL scales a depth of 24 bits to 32 unless it travels with a stencil, so it always has one.
_DEPTH_24 = GlFormat(GL.DEPTH24_STENCIL8, GL.DEPTH_STENCIL, GL.UNSIGNED_INT_24_8)
GL_FORMATS = _ARRAYS | {
    "B8G8R8A8_UNORM": GlFormat(GL.RGBA8, GL.BGRA, GL.UNSIGNED_BYTE),
    "B8G8R8A8_SRGB": GlFormat(GL.SRGB8_ALPHA8, GL.BGRA, GL.UNSIGNED_BYTE),
    "A2B10G10R10_UNORM_PACK32": GlFormat(GL.RGB10_A2, GL.RGBA, GL.UNSIGNED_INT_2_10_10_10_REV),
    "A2B10G10R10_UINT_PACK32": GlFormat(GL.RGB10_A2UI, GL.RGBA_INTEGER, GL.UNSIGNED_INT_2_10_10_10_REV),
    "B10G11R11_UFLOAT_PACK32": GlFormat(GL.R11F_G11F_B10F, GL.RGB, GL.UNSIGNED_INT_10F_11F_11F_REV),
    "E5B9G9R9_UFLOAT_PACK32": GlFormat(GL.RGB9_E5, GL.RGB, GL.UNSIGNED_INT_5_9_9_9_REV),
    "R5G6B5_UNORM_PACK16": GlFormat(GL.RGB565, GL.RGB, GL.UNSIGNED_SHORT_5_6_5),
    "D32_SFLOAT": GlFormat(GL.DEPTH_COMPONENT32F, GL.DEPTH_COMPONENT, GL.FLOAT),
    "D16_UNORM": GlFormat(GL.DEPTH_COMPONENT16, GL.DEPTH_COMPONENT, GL.UNSIGNED_SHORT),
    "X8_D24_UNORM_PACK32": _DEPTH_24,
    "D24_UNORM_S8_UINT": _DEPTH_24,
    "D32_SFLOAT_S8_UINT": GlFormat(GL.DEPTH32F_STENCIL8, GL.DEPTH_STENCIL, GL.FLOAT_32_UNSIGNED_INT_24_8_REV),
    "BC1_RGB_UNORM_BLOCK": GlFormat(GL.COMPRESSED_RGB_S3TC_DXT1_EXT),
    "BC1_RGB_SRGB_BLOCK": GlFormat(GL.COMPRESSED_SRGB_S3TC_DXT1_EXT),
    "BC1_RGBA_UNORM_BLOCK": GlFormat(GL.COMPRESSED_RGBA_S3TC_DXT1_EXT),
    "BC1_RGBA_SRGB_BLOCK": GlFormat(GL.COMPRESSED_SRGB_ALPHA_S3TC_DXT1_EXT),
    "BC2_UNORM_BLOCK": GlFormat(GL.COMPRESSED_RGBA_S3TC_DXT3_EXT),
    "BC2_SRGB_BLOCK": GlFormat(GL.COMPRESSED_SRGB_ALPHA_S3TC_DXT3_EXT),
    "BC3_UNORM_BLOCK": GlFormat(GL.COMPRESSED_RGBA_S3TC_DXT5_EXT),
    "BC3_SRGB_BLOCK": GlFormat(GL.COMPRESSED_SRGB_ALPHA_S3TC_DXT5_EXT),
    "BC4_UNORM_BLOCK": GlFormat(GL.COMPRESSED_RED_RGTC1),
    "BC4_SNORM_BLOCK": GlFormat(GL.COMPRESSED_SIGNED_RED_RGTC1),
    "BC5_UNORM_BLOCK": GlFormat(GL.COMPRESSED_RG_RGTC2),
    "BC5_SNORM_BLOCK": GlFormat(GL.COMPRESSED_SIGNED_RG_RGTC2),
    "BC6H_UFLOAT_BLOCK": GlFormat(GL.COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT),
    "BC6H_SFLOAT_BLOCK": GlFormat(GL.COMPRESSED_RGB_BPTC_SIGNED_FLOAT),
    "BC7_UNORM_BLOCK": GlFormat(GL.COMPRESSED_RGBA_BPTC_UNORM),
    "BC7_SRGB_BLOCK": GlFormat(GL.COMPRESSED_SRGB_ALPHA_BPTC_UNORM),
}
_PACKED_VERTICES = ("B8G8R8A8_UNORM", "A2B10G10R10_UNORM_PACK32", "B10G11R11_UFLOAT_PACK32")
_MOST_SAMPLE_COUNTS = 16


def abilities(name: str) -> frozenset[str]:
    return frozenset(_abilities(FORMATS[name]))


def _abilities(texel: TexelFormat) -> Iterator[str]:
    def has(question: int) -> bool:
        return bool(asked(gl.GetInternalformativ, GL.TEXTURE_2D, GL_FORMATS[texel.name].internal, question, 1))

    is_array = texel.name in _ARRAYS and not texel.name.endswith("SRGB")
    if is_array or texel.name in _PACKED_VERTICES:
        yield "vertex"
    if not has(GL.INTERNALFORMAT_SUPPORTED):
        return
    yield "sample"
    # The specification lists the formats of texel buffers and storage images.
    is_for_texels = is_array and not texel.name.endswith("SNORM") and (texel.channels != 3 or texel.code[1] == "4")
    found = {
        "filter": texel.kind == "f" and has(GL.FILTER),
        "store": bool(texel.storage_number),
        "texels": is_for_texels,
        "storage_texels": is_for_texels and bool(texel.storage_number),
        "draw": not texel.is_compressed and has(GL.FRAMEBUFFER_RENDERABLE),
    }
    found["blend"] = found["draw"] and texel.kind == "f" and not texel.is_depth and has(GL.FRAMEBUFFER_BLEND)
    yield from filter(found.get, found)


def sample_counts(name: str) -> frozenset[int]:
    counts = array("i", [1] * _MOST_SAMPLE_COUNTS)
    gl.GetInternalformativ(GL.TEXTURE_2D_MULTISAMPLE, GL_FORMATS[name].internal, GL.SAMPLES, len(counts), counts)
    return frozenset([1, *filter(None, counts)])
