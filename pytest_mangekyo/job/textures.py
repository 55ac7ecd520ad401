"""Images on the host. What an array leaves open is settled by the first shader or draw that takes it."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..errors import ShaderError
from .formats import BLOCK_SIDE, TexelFormat, named_format, natural_format
from .plan import IMAGE_DTYPES, BufferSpec, Geometry, ImageSpec, Resource
from .resources import Buffer, BufferPart, copy_of
from .texels import DEPTH_AND_STENCIL, TexelPacking, check_range, decoded, encoded, halved, takes_floats

#: The axes of each kind of array before its channels.
AXES = {
    "buffer": (("texels",),),
    "1d": (("width",), ("layers", "width")),
    "2d": (("height", "width"), ("layers", "height", "width")),
    "3d": (("depth", "height", "width"),),
    "cube": (("6", "side", "side"), ("cubes", "6", "side", "side")),
}
_LOOK_BYTES = 1 << 20
_SAMPLES = (1, 2, 4, 8, 16, 32, 64)


class Texture(Buffer):
    """An image of any kind. `texture[layer]` and `texture.level(n)` are parts of it."""

    #: True for one that a draw made for an output that was given no image.
    _is_implicit = False

    def __init__(
        self,
        source: np.ndarray | tuple[int, ...],
        dtype: DTypeLike | None = None,
        texel: TexelFormat | None = None,
        mips: bool | int | Sequence[np.ndarray] = False,
        samples: int = 1,
        restarts: bool = False,
    ) -> None:
        #: An image to write into is mostly given as zeros, which need no copy and no upload.
        self._is_blank = restarts and isinstance(source, np.ndarray) and _is_zero(source)
        if isinstance(source, np.ndarray):
            # A byte order that is not the machine's would reach the device as it is.
            shape, dtype = source.shape, dtype or source.dtype.newbyteorder("=")
            self._given = [np.zeros(shape, dtype) if self._is_blank else copy_of(_cast(source, dtype))]
        else:
            self._given, shape = [], tuple(map(operator.index, source))
            if dtype is None and texel is None:
                raise TypeError("use gpu.texture(array), gpu.texture(shape, dtype) or gpu.texture(shape, format=...)")
            dtype = _usual_dtype(texel) if texel and dtype is None else dtype
        if not shape or min(shape) < 1:
            raise ValueError(f"a texture's lengths must be at least 1, not {shape}")
        if samples not in _SAMPLES or (samples > 1 and (self._given or mips)):
            raise ValueError("samples= is a power of two up to 64, for a texture that starts blank and has no mips")
        if isinstance(mips, list | tuple) and self._given:
            self._given += [np.array(level) for level in mips]
            mips = len(self._given)
        if not isinstance(mips, int | np.integer) or mips < 0:
            raise TypeError(f"mips= takes True, a number of levels, or a list of the arrays after the first: {mips!r}")
        super().__init__(shape, np.dtype(dtype), restarts)
        self._format, self._mips, self._samples = texel, mips, samples
        self._geometry: Geometry | None = None
        self._is_storage = False
        #: By the size of a mip level: the depth that draws into it test, unless they are given another.
        self._depths: dict[tuple[int, int], Texture] = {}

    def __getitem__(self, layer: int) -> "TexturePart":
        return TexturePart(self)[layer]

    def level(self, number: int) -> "TexturePart":
        """One mip level, to draw into, to bind alone, or to look up in a result."""
        return TexturePart(self).level(number)

    def __repr__(self) -> str:
        return f"<Texture {self._format.name if self._format else self.dtype} {self.shape}>"

    @property
    def _settled(self) -> tuple[Geometry, TexelFormat]:
        assert self._geometry, "only textures that a job has bound reach the device"
        assert self._format
        return self._geometry, self._format

    @property
    def _layout(self) -> TexelPacking:
        geometry, texel = self._settled
        sizes = [geometry.level(number) for number in range(geometry.levels)]
        nbytes = sum(texel.nbytes(width, height, depth * geometry.layers) for width, height, depth in sizes)
        nbytes += texel.has_stencil * sum(map(math.prod, sizes)) * geometry.layers
        numbers = math.prod(self.shape[self._axes :])
        rows = sum(math.prod(self._level_shape(number)) for number in range(geometry.levels)) // numbers
        return TexelPacking(nbytes, (), texel.name, self.shape if geometry.levels == 1 else (rows, numbers), numbers)

    @property
    def _outlasts_a_test(self) -> bool:
        return not self._restarts and not self._is_implicit and self._samples == 1

    def _described(self, name: str) -> Resource:
        geometry, texel = self._settled
        if geometry.shape == "buffer":
            return BufferSpec(self._id, name, self._layout.nbytes)
        return ImageSpec(self._id, name, self._layout.nbytes, geometry, texel.name, self._is_storage)

    def _blank(self) -> np.ndarray:
        contents = np.zeros(self._layout.shape, self.dtype)
        if self._settled[1].is_depth:
            depth = contents["depth"] if self.dtype.names else contents
            depth[...] = 1 if depth.dtype.kind == "f" else np.iinfo(depth.dtype).max
        return contents

    def _shown(self, contents: np.ndarray, level: int = 0) -> np.ndarray:
        start = sum(math.prod(self._level_shape(number)) for number in range(level))
        shape = self._level_shape(level)
        return contents.reshape(-1)[start : start + math.prod(shape)].reshape(shape)

    def _settle(self, shape: str, is_layered: bool, kind: str, preferred: TexelFormat | None = None) -> None:
        """For a user that sees it as `shape`, and its texels as numbers of `kind`."""
        if self._geometry:
            return
        # A texture may have layers for another user, and an array has no other.
        possible = AXES[shape][is_layered:][: 1 if self._restarts else None]
        choices = [axes for axes in possible if _fits(self.shape, axes, self._format)]
        if not choices:
            raise ShaderError(f"shape {self.shape} does not fit; it takes {wanted_shape(shape, is_layered)}")
        self._axes = len(choices[0])
        numbers = math.prod(self.shape[self._axes :])
        if not self._format and preferred and _holds(preferred, self.dtype, numbers) and self.dtype == preferred.dtype:
            texel = preferred
        else:
            texel = self._format or _chosen_format(self.dtype, numbers, kind)
        if not _holds(texel, self.dtype, numbers):
            raise ShaderError(f"{texel.name} takes {_wanted_texels(texel)}, not {numbers} of {self.dtype}")
        dimensions = {"buffer": 1, "1d": 1, "3d": 3}.get(shape, 2)
        extent = self.shape[self._axes - dimensions : self._axes][::-1]
        width, height, depth = (*(length * (BLOCK_SIDE if texel.is_compressed else 1) for length in extent), 1, 1)[:3]
        most = max(width, height, depth).bit_length() if shape != "buffer" else 1
        levels = most if self._mips is True else max(1, int(self._mips))
        if levels > most:
            raise ShaderError(f"it has room for {most} mip levels, not {levels}")
        layers = math.prod(self.shape[: self._axes - dimensions])
        flat = "2d" if shape == "cube" else shape
        self._dimensions, self._format = dimensions, texel
        # No API averages depths on the way to the host.
        self._scratch = texel.is_depth and self._samples > 1
        self._geometry = Geometry(flat, (width, height, depth), layers, levels, self._samples)
        try:
            self._initial = self._all_levels()
        except ShaderError:
            self._geometry = None
            raise
        self._given = []

    def _level_shape(self, level: int) -> tuple[int, ...]:
        geometry, texel = self._settled
        side = BLOCK_SIDE if texel.is_compressed else 1
        extent = (-(-length // side) for length in geometry.level(level)[: self._dimensions][::-1])
        return (*self.shape[: self._axes - self._dimensions], *extent, *self.shape[self._axes :])

    def _all_levels(self) -> np.ndarray | None:
        (geometry, texel), levels, layout = self._settled, list(self._given), self._layout
        if self._is_blank and layout.numbers == texel.numbers and not texel.is_depth:
            return None
        for number, level in enumerate(levels):
            if (level.shape, level.dtype) != (wanted := self._level_shape(number), self.dtype):
                raise ShaderError(f"mip level {number} takes {self.dtype} {wanted}, not {level.dtype} {level.shape}")
            values = level["depth"] if texel.has_stencil else level
            if values.dtype.kind == "f" and (values.dtype != texel.dtype or texel.is_depth):
                check_range(texel, values)
        if not levels or geometry.levels == 1:
            return levels[0] if levels else None
        if len(levels) < geometry.levels:
            if texel.kind != "f" or texel.is_compressed or texel.has_stencil:
                raise ShaderError(f"mip levels of {texel.name} cannot be generated: give them as a list")
            values = decoded(texel, layout.stored(levels[0])).reshape(*self.shape[: self._axes], -1)
            for _ in range(1, geometry.levels):
                for axis in range(self._axes - self._dimensions, self._axes):
                    values = halved(values, axis)
                levels.append(layout.shown(encoded(texel, values.reshape(-1, values.shape[-1])), self.dtype))
        return np.concatenate([level.reshape(-1, layout.numbers) for level in levels])


class Image(Texture):
    """Rows of RGBA pixels, which draws fill. It is blank at the start of each test."""

    def __init__(self, size: Sequence[int], dtype: DTypeLike, restarts: bool = False) -> None:
        if not isinstance(size, tuple | list) or len(size) != 2 or min(map(operator.index, size)) < 1:
            raise ValueError(f"an image's size is (width, height), each at least 1, not {size!r}")
        if np.dtype(dtype).name not in IMAGE_DTYPES:
            raise ValueError(f"an image's dtype is one of {', '.join(IMAGE_DTYPES)}, not {np.dtype(dtype)}")
        texel = named_format(IMAGE_DTYPES[np.dtype(dtype).name])
        super().__init__((size[1], size[0], 4), texel.dtype, texel, restarts=restarts)
        self._settle("2d", False, texel.kind)

    def __repr__(self) -> str:
        return Buffer.__repr__(self)

    @property
    def _outlasts_a_test(self) -> bool:
        return False


@dataclass(frozen=True)
class TexturePart(BufferPart):
    """One layer of a texture, or one mip level, or both. None stands for all."""

    _root: Texture
    _layer: int | None = None
    _level: int | None = None
    #: "depth" or "stencil", of a texture that has both.
    _plane: str | None = None

    def __getitem__(self, layer: int) -> "TexturePart":
        if self._layer is not None or not 0 <= operator.index(layer) < math.prod(self._root.shape[:2]):
            raise IndexError(f"{self._root} has no layer {layer}")
        return replace(self, _layer=int(layer))

    def level(self, number: int) -> "TexturePart":
        if self._level is not None or operator.index(number) < 0:
            raise IndexError(f"{self._root} has no mip level {number}")
        return replace(self, _level=int(number))

    @property
    def _is_all(self) -> bool:
        return self._layer is None and self._level is None

    @property
    def _is_plain(self) -> bool:
        return self._is_all and not self._plane

    def _check(self) -> None:
        geometry = self._root._settled[0]
        for what, number, count in (
            ("layer", self._layer, geometry.layers),
            ("mip level", self._level, geometry.levels),
        ):
            if number is not None and number >= count:
                raise ShaderError(f"{self._root} has no {what} {number}: it has {count}, from 0")

    def _of(self, contents: np.ndarray) -> np.ndarray:
        self._check()
        root = self._root
        level = root._shown(contents, self._level or 0)
        level = level[self._plane] if self._plane else level
        layers = level.reshape(-1, *level.shape[root._axes - root._dimensions :])
        return level if self._layer is None else np.asarray(layers[self._layer])


def texture_part(value: Any) -> TexturePart:
    """An array becomes a texture that starts every run afresh."""
    if isinstance(value, np.ndarray) and value.ndim and value.size:
        value = Texture(value, restarts=True)
    if not isinstance(value, Texture | TexturePart):
        raise ShaderError(f"it takes an array of pixels or a gpu.texture, not {value!r:.60}")
    return TexturePart(value) if isinstance(value, Texture) else value


def wanted_shape(shape: str, is_layered: bool) -> str:
    axes = ", ".join(AXES[shape][is_layered])
    return f"({axes}) or ({axes}, channels), with 1 to 4 channels"


def _cast(array: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """Colours from 0 to 1 would turn black as integers."""
    with np.errstate(invalid="ignore"):
        cast = np.asarray(array, dtype)
    if cast.dtype.kind in "iu" and cast.dtype != array.dtype and not np.array_equal(cast, array):
        cure = '; to round colours to bytes, give format="rgba8" and no dtype' * (array.dtype.kind == "f")
        raise ValueError(f"{cast.dtype} cannot hold the array's values{cure}")
    return cast


def _is_zero(array: np.ndarray) -> bool:
    if not array.flags.c_contiguous or array.dtype.hasobject:
        return False
    memory = array.reshape(-1).view(np.uint8)
    return not any(memory[start : start + _LOOK_BYTES].max() for start in range(0, memory.size, _LOOK_BYTES))


def _fits(shape: tuple[int, ...], axes: tuple[str, ...], texel: TexelFormat | None) -> bool:
    most = texel.numbers if texel and texel.is_compressed else 4
    if len(shape) - len(axes) not in (0, 1) or math.prod(shape[len(axes) :]) > most:
        return False
    lengths = list(zip(axes, shape, strict=False))
    sides = {length for axis, length in lengths if axis == "side"}
    return len(sides) < 2 and all(length == 6 for axis, length in lengths if axis == "6")


def _usual_dtype(texel: TexelFormat) -> np.dtype[Any]:
    if texel.has_stencil:
        return DEPTH_AND_STENCIL
    return np.dtype(np.float32) if takes_floats(texel) and (texel.is_depth or "PACK" in texel.name) else texel.dtype


def _chosen_format(dtype: np.dtype[Any], channels: int, kind: str) -> TexelFormat:
    # Few devices take three channels, so alpha is added on the way there.
    if texel := natural_format(dtype, channels + (channels == 3), kind):
        return texel
    fitting = {"f": "float32, float16, or 8- or 16-bit integers", "u": "uint8 to uint32", "i": "int8 to int32"}[kind]
    raise ShaderError(f"its dtype is {dtype}, and the shader takes {fitting}")


def _holds(texel: TexelFormat, dtype: np.dtype[Any], numbers: int) -> bool:
    if texel.has_stencil:
        return dtype == DEPTH_AND_STENCIL and numbers == 1
    if dtype != texel.dtype and not (dtype.kind == "f" and takes_floats(texel)):
        return False
    wanted = texel.numbers if dtype == texel.dtype else texel.channels
    return numbers == wanted or (numbers, wanted) == (3, 4)


def _wanted_texels(texel: TexelFormat) -> str:
    if texel.has_stencil:
        return f"a structured array of {DEPTH_AND_STENCIL}"
    if texel.is_compressed:
        return f"uint8 of (block rows, block columns, {texel.numbers})"
    floats = f", or {texel.channels} of floats" * (takes_floats(texel) and texel.dtype.kind != "f")
    return f"{texel.numbers} of {texel.dtype} a texel{floats}"
