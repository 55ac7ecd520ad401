"""Between arrays of pixels and the bytes of an image, and the making of mip levels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import ShaderError
from .formats import FORMATS, TexelFormat
from .packing import Packing

#: Where each channel of a packed format starts, and its bits.
_BITS = {
    "A2B10G10R10_UNORM_PACK32": ((0, 10), (10, 10), (20, 10), (30, 2)),
    "R5G6B5_UNORM_PACK16": ((11, 5), (5, 6), (0, 5)),
    "X8_D24_UNORM_PACK32": ((0, 24),),
    "D24_UNORM_S8_UINT": ((0, 24),),
    "B10G11R11_UFLOAT_PACK32": ((0, 11), (11, 11), (22, 10)),
    "E5B9G9R9_UFLOAT_PACK32": ((0, 9), (9, 9), (18, 9)),
}
DEPTH_AND_STENCIL = np.dtype([("depth", np.float32), ("stencil", np.uint8)])


def takes_floats(texel: TexelFormat) -> bool:
    """Whether an array of floats can be turned into it. For sRGB, it would be unclear which colours they mean."""
    return texel.kind == "f" and not texel.is_compressed and "SRGB" not in texel.name


def decoded(texel: TexelFormat, stored: np.ndarray) -> np.ndarray:
    """What a shader sees of rows of stored numbers, as rows of channels."""
    if texel.name in _BITS:
        starts, bits = np.array(_BITS[texel.name]).T
        parts = stored.astype(np.int64) >> starts & (1 << bits) - 1
        if texel.name.startswith("E5"):
            return np.asarray(parts * 2.0 ** ((stored >> 27).astype(int) - 24))
        if "UFLOAT" in texel.name:
            # They are half floats with no sign, and a shorter fraction.
            return np.asarray((parts << 15 - bits).astype(np.uint16).view(np.float16), np.float64)
        return np.asarray(parts / ((1 << bits) - 1))
    if texel.dtype.kind == "f" or texel.kind != "f":
        return stored.astype(np.float64)
    values = np.maximum(stored / np.iinfo(texel.dtype).max, -1)
    if "SRGB" in texel.name:
        colours = values[:, :3]
        values[:, :3] = np.where(colours <= 0.04045, colours / 12.92, ((colours + 0.055) / 1.055) ** 2.4)
    return np.asarray(values)


def encoded(texel: TexelFormat, values: np.ndarray) -> np.ndarray:
    """The nearest stored numbers to rows of channels."""
    values = np.array(values, np.float64)
    if texel.name in _BITS:
        starts, bits = np.array(_BITS[texel.name]).T
        shared = 0
        if texel.name.startswith("E5"):
            # Half a step is added, so that the largest channel cannot round up past its nine bits.
            exponent = np.frexp(np.maximum(values.max(1, keepdims=True) * (1024 / 1023), 2.0**-16))[1]
            parts, shared = np.rint(values * 2.0 ** (9 - exponent)), (exponent.astype(np.int64) + 15) << 27
        elif "UFLOAT" in texel.name:
            parts = np.rint(np.abs(values).astype(np.float16).view(np.uint16) / (1 << 15 - bits))
        else:
            parts = np.rint(values * ((1 << bits) - 1))
        return np.asarray((parts.astype(np.int64) << starts).sum(1, keepdims=True) | shared).astype(texel.dtype)
    if texel.dtype.kind == "f":
        return values.astype(texel.dtype)
    if "SRGB" in texel.name:
        colours = values[:, :3]
        values[:, :3] = np.where(colours <= 0.0031308, colours * 12.92, 1.055 * colours ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(values * (np.iinfo(texel.dtype).max if texel.kind == "f" else 1))).astype(texel.dtype)


def check_range(texel: TexelFormat, values: np.ndarray) -> None:
    """Rounding is fine, but a value that the format cannot hold would change silently."""
    if "NORM" in texel.name or texel.is_depth:
        low, high = -1.0 if "SNORM" in texel.name else 0.0, 1.0
    else:
        high = 64512.0 if "UFLOAT" in texel.name else float(np.finfo(texel.dtype).max)
        low, values = (0.0, values) if "UFLOAT" in texel.name else (-high, values[np.isfinite(values)])
    if not np.all((values >= low) & (values <= high)):
        raise ShaderError(f"{texel.name} holds numbers from {low:g} to {high:g}, and the array has others")


def halved(values: np.ndarray, axis: int) -> np.ndarray:
    """The next mip level along one axis. Each new texel is the mean of the area that it covers."""
    length = values.shape[axis]
    if length == 1:
        return values
    values, half = np.moveaxis(values, axis, -1), length // 2
    if length % 2 == 0:
        return np.moveaxis((values[..., 0::2] + values[..., 1::2]) / 2, -1, axis)
    place = np.arange(half)
    weighted = (half - place) * values[..., :-1:2] + half * values[..., 1::2] + (place + 1) * values[..., 2::2]
    return np.moveaxis(weighted / length, -1, axis)


@dataclass(frozen=True)
class TexelPacking(Packing):
    """All of an image's levels, one after another. A stencil follows the last."""

    format_name: str = ""
    #: Of the array that holds them on the host, and the numbers that it has for each texel.
    shape: tuple[int, ...] = ()
    numbers: int = 1

    def pack(self, array: np.ndarray) -> np.ndarray:
        texel = FORMATS[self.format_name]
        if texel.has_stencil:
            planes = (self.stored(array["depth"]).view(np.uint8), array["stencil"])
            return np.concatenate([plane.reshape(-1) for plane in planes])
        return self.stored(array).reshape(-1).view(np.uint8)

    def unpack(self, memory: np.ndarray, shape: tuple[int, ...], dtype: np.dtype[Any]) -> np.ndarray:
        texel = FORMATS[self.format_name]
        if not texel.has_stencil:
            return self.shown(memory.view(texel.dtype).reshape(-1, texel.numbers), dtype).reshape(self.shape)
        array = np.empty(self.shape, dtype)
        depths = memory[: -array.size].view(texel.dtype).reshape(-1, 1)
        array["depth"] = self.shown(depths, dtype["depth"]).reshape(self.shape)
        array["stencil"] = memory[-array.size :].reshape(self.shape)
        return array

    def stored(self, array: np.ndarray) -> np.ndarray:
        """As rows of the format's own numbers."""
        texel, rows = FORMATS[self.format_name], np.ascontiguousarray(array).reshape(-1, self.numbers)
        is_stored = rows.dtype == texel.dtype
        if self.numbers < (texel.numbers if is_stored else texel.channels):
            opaque = np.iinfo(rows.dtype).max if rows.dtype.kind != "f" and texel.kind == "f" else 1
            rows = np.pad(rows, ((0, 0), (0, 1)), constant_values=opaque)
        return rows if is_stored else encoded(texel, rows)

    def shown(self, stored: np.ndarray, dtype: np.dtype[Any]) -> np.ndarray:
        texel = FORMATS[self.format_name]
        rows = stored if dtype == texel.dtype else decoded(texel, stored).astype(dtype)
        return np.ascontiguousarray(rows[:, : self.numbers])
