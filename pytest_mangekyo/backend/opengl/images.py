"""Textures, with the views that shaders and draws see of them."""

import ctypes as c
import math
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from ...job.formats import FORMATS
from ...job.plan import Geometry, View
from .api import gl, made
from .formats import GL_FORMATS
from .khronos import GL

_TARGETS = {
    "1d": GL.TEXTURE_1D,
    "1d_array": GL.TEXTURE_1D_ARRAY,
    "2d": GL.TEXTURE_2D,
    "2d_array": GL.TEXTURE_2D_ARRAY,
    "3d": GL.TEXTURE_3D,
    "cube": GL.TEXTURE_CUBE_MAP,
    "cube_array": GL.TEXTURE_CUBE_MAP_ARRAY,
}
_WITH_SAMPLES = {"2d": GL.TEXTURE_2D_MULTISAMPLE, "2d_array": GL.TEXTURE_2D_MULTISAMPLE_ARRAY}
#: For the types that keep a depth and a stencil together: a texel's bytes, and which of them are each.
_INTERLEAVED = {GL.UNSIGNED_INT_24_8: (4, range(1, 4), 0), GL.FLOAT_32_UNSIGNED_INT_24_8_REV: (8, range(4), 4)}
_FAR = {
    GL.FLOAT: struct.pack("f", 1),
    GL.UNSIGNED_SHORT: struct.pack("H", 0xFFFF),
    GL.UNSIGNED_INT_24_8: struct.pack("I", 0xFFFFFF00),
    GL.FLOAT_32_UNSIGNED_INT_24_8_REV: struct.pack("fI", 1, 0),
}


class OpenGlTexture:
    def __init__(self, owner: ExitStack, geometry: Geometry, format_name: str) -> None:
        self._owner, self._geometry = owner, geometry
        self._texel, self._format = FORMATS[format_name], GL_FORMATS[format_name]
        shape = geometry.shape + "_array" * (geometry.layers > 1)
        self.name = made(owner, gl.CreateTextures, gl.DeleteTextures, self._target(shape))
        self._views = {View(format_name, shape, (0, geometry.levels), (0, geometry.layers)): self.name}
        extent = self._extent(0)
        if geometry.samples > 1:
            storage = gl.TextureStorage2DMultisample if len(extent) == 2 else gl.TextureStorage3DMultisample
            storage(self.name, geometry.samples, self._format.internal, *extent, True)
        else:
            storage = (gl.TextureStorage1D, gl.TextureStorage2D, gl.TextureStorage3D)[len(extent) - 1]
            storage(self.name, geometry.levels, self._format.internal, *extent)

    def view(self, view: View) -> int:
        if view not in self._views:
            # A view must be made from a name that has no object yet.
            self._views[view] = name = made(self._owner, gl.GenTextures, gl.DeleteTextures)
            internal = GL_FORMATS[view.format].internal
            gl.TextureView(name, self._target(view.shape), self.name, internal, *view.levels, *view.layers)
        return self._views[view]

    def clear(self) -> None:
        """To zeros, or to the far plane."""
        if self._texel.is_compressed:
            self.fill(bytearray(sum(nbytes for _, nbytes in self._levels())))
            return
        value = _FAR[self._format.type] if self._texel.is_depth else None
        for level in range(self._geometry.levels):
            gl.ClearTexImage(self.name, level, self._format.channels, self._format.type, value)

    def fill(self, data: bytearray) -> None:
        internal, channels, number = self._format
        for level, part in self._parts(self._joined(data) if number in _INTERLEAVED else data):
            extent = self._extent(level)
            place = (self.name, level, *[0] * len(extent), *extent)
            if self._texel.is_compressed:
                write = gl.CompressedTextureSubImage3D if len(extent) == 3 else gl.CompressedTextureSubImage2D
                write(*place, internal, len(part), part)
            else:
                write = (gl.TextureSubImage1D, gl.TextureSubImage2D, gl.TextureSubImage3D)[len(extent) - 1]
                write(*place, channels, number, part)

    def contents(self) -> bytearray:
        if self._geometry.samples > 1:
            with ExitStack() as owner:
                return self._resolved(owner).contents()
        data = bytearray(sum(nbytes for _, nbytes in self._levels()))
        for level, part in self._parts(data):
            if self._texel.is_compressed:
                gl.GetCompressedTextureImage(self.name, level, len(part), part)
            else:
                gl.GetTextureImage(self.name, level, self._format.channels, self._format.type, len(part), part)
        return self._parted(data) if self._format.type in _INTERLEAVED else data

    def _target(self, shape: str) -> int:
        return (_WITH_SAMPLES if self._geometry.samples > 1 else _TARGETS)[shape]

    def _extent(self, level: int) -> tuple[int, ...]:
        """Layers are its last axis."""
        geometry = self._geometry
        return (*geometry.level(level)[: int(geometry.shape[0])], *[geometry.layers] * (geometry.layers > 1))

    def _levels(self) -> Iterator[tuple[int, int]]:
        """With the bytes that OpenGL moves for each."""
        for level in range(self._geometry.levels):
            width, height, depth = self._geometry.level(level)
            size = (width, height, depth * self._geometry.layers)
            together = _INTERLEAVED.get(self._format.type)
            yield level, together[0] * math.prod(size) if together else self._texel.nbytes(*size)

    def _parts(self, data: bytearray) -> Iterator[tuple[int, Any]]:
        offset = 0
        for level, nbytes in self._levels():
            yield level, (c.c_char * nbytes).from_buffer(data, offset)
            offset += nbytes

    def _joined(self, planes: bytearray) -> bytearray:
        stride, depth, stencil = _INTERLEAVED[self._format.type]
        texels = len(planes) // (4 + self._texel.has_stencil)
        data = bytearray(stride * texels)
        for own, theirs in enumerate(depth):
            data[theirs::stride] = planes[own : 4 * texels : 4]
        if self._texel.has_stencil:
            data[stencil::stride] = planes[4 * texels :]
        return data

    def _parted(self, data: bytearray) -> bytearray:
        stride, depth, stencil = _INTERLEAVED[self._format.type]
        planes = bytearray(len(data) // stride * 4)
        for own, theirs in enumerate(depth):
            planes[own::4] = data[theirs::stride]
        return planes + data[stencil::stride] if self._texel.has_stencil else planes

    def _resolved(self, owner: ExitStack) -> "OpenGlTexture":
        geometry = self._geometry
        plain = OpenGlTexture(owner, Geometry(geometry.shape, geometry.size, geometry.layers), self._texel.name)
        ends = {made(owner, gl.CreateFramebuffers, gl.DeleteFramebuffers): each for each in (self, plain)}
        whole = (0, 0, *geometry.size[:2])
        gl.Scissor(*whole)
        gl.ColorMask(True, True, True, True)
        for layer in range(geometry.layers):
            for framebuffer, texture in ends.items():
                view = texture.view(View(self._texel.name, layers=(layer, 1)))
                gl.NamedFramebufferTexture(framebuffer, GL.COLOR_ATTACHMENT0, view, 0)
            gl.BlitNamedFramebuffer(*ends, *whole, *whole, GL.COLOR_BUFFER_BIT, GL.NEAREST)
        return plain
