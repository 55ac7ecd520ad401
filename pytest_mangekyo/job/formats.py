"""The formats of texels and vertex data, under Vulkan's names.

The device's process reads this too, and must start without numpy.
"""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

#: GLSL's names for the formats of storage images, in the order of SPIR-V's numbers from 1.
_STORAGE_NAMES = (
    *("rgba32f", "rgba16f", "r32f", "rgba8", "rgba8_snorm", "rg32f", "rg16f", "r11f_g11f_b10f"),
    *("r16f", "rgba16", "rgb10_a2", "rg16", "rg8", "r16", "r8", "rgba16_snorm"),
    *("rg16_snorm", "rg8_snorm", "r16_snorm", "r8_snorm", "rgba32i", "rgba16i", "rgba8i", "r32i"),
    *("rg32i", "rg16i", "rg8i", "r16i", "r8i", "rgba32ui", "rgba16ui", "rgba8ui"),
    *("r32ui", "rgb10_a2ui", "rg32ui", "rg16ui", "rg8ui", "r16ui", "r8ui"),
)
#: Each encoding's kind of number in memory, its widths, and GLSL's and WebGPU's suffix for it.
_ENCODINGS = {
    "UNORM": ("u", (8, 16), "", "unorm"),
    "SNORM": ("i", (8, 16), "_snorm", "snorm"),
    "UINT": ("u", (8, 16, 32), "ui", "uint"),
    "SINT": ("i", (8, 16, 32), "i", "sint"),
    "SFLOAT": ("f", (16, 32), "f", "float"),
    "SRGB": ("u", (8,), "_srgb", "unorm-srgb"),
}
BLOCK_SIDE = 4


@dataclass(frozen=True)
class TexelFormat:
    name: str
    #: A texel, or a block of them, is `numbers` of this type, such as u1 or f4.
    code: str
    numbers: int
    #: How many of red, green, blue and alpha it holds.
    channels: int
    aliases: tuple[str, ...] = ()

    @cached_property
    def dtype(self) -> "np.dtype[Any]":
        import numpy as np

        return np.dtype(self.code)

    @property
    def kind(self) -> str:
        """Of the numbers that a shader sees, as numpy has it: f, i or u."""
        return "f" if self.is_depth else "u" if "_UINT" in self.name else "i" if "_SINT" in self.name else "f"

    @property
    def is_depth(self) -> bool:
        return bool(re.match(r"(X8_)?D\d", self.name))

    @property
    def has_stencil(self) -> bool:
        return "_S8_" in self.name

    @property
    def is_compressed(self) -> bool:
        return self.name.endswith("_BLOCK")

    @property
    def storage_number(self) -> int:
        """SPIR-V's number for it, or 0 if a shader cannot name it."""
        return next((1 + _STORAGE_NAMES.index(name) for name in self.aliases if name in _STORAGE_NAMES), 0)

    def nbytes(self, width: int, height: int, slices: int) -> int:
        """Without the stencil, which lies apart."""
        side = BLOCK_SIDE if self.is_compressed else 1
        return -(-width // side) * -(-height // side) * slices * self.numbers * int(self.code[1:])


def _formats() -> Iterator[TexelFormat]:
    for encoding, (kind, widths, glsl, webgpu) in _ENCODINGS.items():
        for bits in widths:
            for channels in ("R", "RG", "RGB", "RGBA"):
                name = "".join(f"{channel}{bits}" for channel in channels) + f"_{encoding}"
                aliases = tuple(f"{channels.lower()}{bits}{suffix}" for suffix in (glsl, webgpu))
                aliases += ("srgb", "srgb8_alpha8") * (name == "R8G8B8A8_SRGB")
                yield TexelFormat(name, f"{kind}{bits // 8}", len(channels), len(channels), aliases)
    yield TexelFormat("B8G8R8A8_UNORM", "u1", 4, 4, ("bgra8", "bgra8unorm"))
    yield TexelFormat("B8G8R8A8_SRGB", "u1", 4, 4, ("bgra8_srgb", "bgra8unorm-srgb"))
    yield TexelFormat("A2B10G10R10_UNORM_PACK32", "u4", 1, 4, ("rgb10_a2", "rgb10a2unorm"))
    yield TexelFormat("A2B10G10R10_UINT_PACK32", "u4", 1, 4, ("rgb10_a2ui", "rgb10a2uint"))
    yield TexelFormat(
        "B10G11R11_UFLOAT_PACK32", "u4", 1, 3, ("r11f_g11f_b10f", "rg11b10ufloat", "r11g11b10f", "rg11b10f")
    )
    yield TexelFormat("E5B9G9R9_UFLOAT_PACK32", "u4", 1, 3, ("rgb9_e5", "rgb9e5ufloat"))
    yield TexelFormat("R5G6B5_UNORM_PACK16", "u2", 1, 3, ("rgb565",))
    yield TexelFormat("D32_SFLOAT", "f4", 1, 1, ("depth", "depth32f", "depth32float", "d32"))
    yield TexelFormat("D16_UNORM", "u2", 1, 1, ("depth16", "depth16unorm", "d16"))
    yield TexelFormat("X8_D24_UNORM_PACK32", "u4", 1, 1, ("depth24", "d24"))
    yield TexelFormat("D32_SFLOAT_S8_UINT", "f4", 1, 1, ("depth32f_stencil8", "depth32float-stencil8", "d32s8"))
    yield TexelFormat("D24_UNORM_S8_UINT", "u4", 1, 1, ("depth24_stencil8", "d24s8"))
    colour, signed = ("UNORM", "SRGB"), ("UNORM", "SNORM")
    for family, nbytes, count, encodings in (
        *(("BC1_RGBA", 8, 4, colour), ("BC1_RGB", 8, 3, colour), ("BC2", 16, 4, colour), ("BC3", 16, 4, colour)),
        *(("BC4", 8, 1, signed), ("BC5", 16, 2, signed), ("BC6H", 16, 3, ("UFLOAT", "SFLOAT")), ("BC7", 16, 4, colour)),
    ):
        short = family.removesuffix("_RGBA").lower()
        for encoding in encodings:
            aliases = (f"{short}_{encoding.lower()}", *[short] * (encoding == encodings[0]))
            yield TexelFormat(f"{family}_{encoding}_BLOCK", "u1", nbytes, count, aliases)


def _plain(name: str) -> str:
    return re.sub(r"^vkformat|(pack\d\d|block)$", "", re.sub(r"[\s_-]", "", name.lower()))


FORMATS = {one.name: one for one in _formats()}
_BY_ALIAS = {_plain(name): one for one in FORMATS.values() for name in (one.name, *one.aliases)}


def named_format(name: str) -> TexelFormat:
    """By Vulkan's, GLSL's or WebGPU's name."""
    if not isinstance(name, str) or _plain(name) not in _BY_ALIAS:
        known = [alias for one in FORMATS.values() for alias in (one.name, *one.aliases)]
        close = difflib.get_close_matches(str(name), known, 3) or ["rgba8", "srgb", "rgba16f", "depth", "bc7"]
        raise ValueError(f"there is no format {name!r}; try {' or '.join(close)}")
    return _BY_ALIAS[_plain(name)]


def storage_format(number: int) -> TexelFormat | None:
    return named_format(_STORAGE_NAMES[number - 1]) if 1 <= number <= len(_STORAGE_NAMES) else None


def natural_format(dtype: "np.dtype[Any]", channels: int, kind: str) -> TexelFormat | None:
    """The one in which a shader that reads numbers of `kind` sees such an array's. Small integers mean 0 to 1."""
    encodings = {"ff": "SFLOAT", "uf": "UNORM", "if": "SNORM", "uu": "UINT", "ii": "SINT"}
    prefix = "".join(f"{channel}{8 * dtype.itemsize}" for channel in "RGBA"[:channels])
    return FORMATS.get(f"{prefix}_{encodings.get(dtype.kind + kind)}") if channels <= 4 else None
