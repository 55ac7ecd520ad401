"""What a shader says of the images that it takes."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..errors import ShaderError
from .khronos import Capability, Dim
from .layout import Types
from .spirv import Module

Shape = Literal["1d", "2d", "3d", "cube", "buffer", "attachment"]
_SHAPES: dict[int, Shape] = {
    Dim.D1: "1d",
    Dim.D2: "2d",
    Dim.D3: "3d",
    Dim.Cube: "cube",
    Dim.Buffer: "buffer",
    Dim.SubpassData: "attachment",
}
FORMATLESS = (Capability.StorageImageReadWithoutFormat, Capability.StorageImageWriteWithoutFormat)


@dataclass(frozen=True)
class ImageType:
    shape: Shape
    is_layered: bool
    is_multisampled: bool
    is_storage: bool
    #: What the shader sees of a texel.
    dtype: np.dtype[Any]
    #: SPIR-V's number for the format of a storage image; 0 if it is unknown.
    format: int

    @property
    def text(self) -> str:
        words = ["multisampled"] * self.is_multisampled + [self.shape] + ["array"] * self.is_layered
        return f"{' '.join(words)} of {self.dtype}"


def image_type(module: Module, types: Types, type_id: int) -> ImageType:
    _, sampled_type, dim, _, arrayed, multisampled, sampled, known_format, *_ = module.definitions[type_id].words
    if dim not in _SHAPES:
        raise ShaderError("it takes a rectangle or tile image, which pytest-mangekyo cannot bind")
    is_storage = sampled == 2 and dim != Dim.SubpassData
    return ImageType(
        _SHAPES[dim], bool(arrayed), bool(multisampled), is_storage, types.scalar(sampled_type), known_format
    )
