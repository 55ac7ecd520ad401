"""Textures. Their rows pass through buffers in which WebGPU wants them padded."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from wgpu import BufferUsage, TextureUsage

from ...errors import Unsupported
from ...job.formats import BLOCK_SIDE, FORMATS
from ...job.plan import ImageSpec, View
from .device import Device
from .encoding import Call, RenderTarget, TexturePlace, call, render_pass, texture_clear, texture_copy
from .formats import texture_name

_ROW_ALIGNMENT = 256
_FAR = (1.0, 0)
#: Nothing can be copied into a depth of floats, so it is drawn.
_DEPTH_WRITER = """
@group(0) @binding(0) var<storage> depths: array<f32>;
override width: u32;
override height: u32;
struct Corner { @builtin(position) place: vec4f, @location(0) @interpolate(flat) layer: u32 }
@vertex fn cover(@builtin(vertex_index) corner: u32, @builtin(instance_index) layer: u32) -> Corner {
    return Corner(vec4f(f32(corner & 1) * 4 - 1, f32(corner >> 1) * 4 - 1, 0, 1), layer);
}
@fragment fn fill(at: Corner) -> @builtin(frag_depth) f32 {
    return depths[(at.layer * height + u32(at.place.y)) * width + u32(at.place.x)];
}
"""


class _Plane(NamedTuple):
    """One aspect of one level."""

    place: TexturePlace
    row_bytes: int
    #: Of one layer, and of all.
    rows: int
    all_rows: int

    @property
    def pitch(self) -> int:
        return self.row_bytes + -self.row_bytes % _ROW_ALIGNMENT


class WebGpuImage:
    def __init__(self, device: Device, wanted: ImageSpec) -> None:
        self._device, self.geometry, self.format = device, wanted.geometry, FORMATS[wanted.format]
        geometry, able = self.geometry, device.info._offers.formats[wanted.format]
        if geometry.shape == "1d" and (geometry.layers > 1 or geometry.levels > 1):
            raise Unsupported("WebGPU lacks 1d images with layers or mip levels")
        if self.format.is_compressed and any(side % BLOCK_SIDE for side in geometry.size[:2]):
            raise Unsupported("WebGPU lacks compressed images whose sides are no multiples of 4")
        if geometry.samples > 1 and geometry.layers > 1:
            raise Unsupported("WebGPU lacks layered images with several samples a texel")
        usage = TextureUsage.RENDER_ATTACHMENT * ("draw" in able and geometry.shape == "2d")
        self.texture = self._made(geometry.samples, usage | TextureUsage.STORAGE_BINDING * wanted.is_storage)

    def _made(self, samples: int, usage: int) -> Any:
        width, height, depth = self.geometry.size
        return self._device.handle.create_texture(
            size=(width, height, depth * self.geometry.layers),
            mip_level_count=self.geometry.levels,
            sample_count=samples,
            dimension=self.geometry.shape,
            format=texture_name(self.format.name),
            usage=usage | TextureUsage.TEXTURE_BINDING | TextureUsage.COPY_SRC | TextureUsage.COPY_DST,
        )

    def view(self, view: View, *, as_target: bool = False) -> Any:
        """A shader sees the depth of an image that also has a stencil."""
        return self.texture.create_view(
            dimension=view_dimension(view),
            aspect="depth-only" if self.format.is_depth and not as_target else "all",
            base_mip_level=view.levels[0],
            mip_level_count=view.levels[1],
            base_array_layer=view.layers[0],
            array_layer_count=view.layers[1],
        )

    def target(self, view: View, clear: Sequence[float] | None) -> RenderTarget:
        return RenderTarget(self.view(view, as_target=True), clear, self.format.has_stencil)

    def clear(self) -> None:
        calls = [texture_clear(self.texture)]
        if self.format.is_depth:
            calls = [render_pass((), one) for level in range(self.geometry.levels) for one in self._layers(level, _FAR)]
        self._device.execute("clearing an image", calls)

    def write(self, data: memoryview) -> None:
        for plane in self._planes(self.texture):
            own, data = data[: plane.row_bytes * plane.all_rows], data[plane.row_bytes * plane.all_rows :]
            if plane.place.aspect == "DepthOnly" and self.format.code == "f4":
                self._draw_depths(plane, own)
                continue
            padded = _repitched(own, plane.row_bytes, plane.pitch)
            buffer = self._device.buffer(len(padded), BufferUsage.COPY_SRC, padded)
            self._device.execute("an upload", [texture_copy(plane.place, buffer, plane.pitch, plane.rows, inward=True)])

    def read(self) -> bytearray:
        contents = bytearray()
        for plane in self._planes(self.texture if self.geometry.samples == 1 else self._resolved()):
            buffer = self._device.buffer(plane.pitch * plane.all_rows, BufferUsage.MAP_READ)
            copy = texture_copy(plane.place, buffer, plane.pitch, plane.rows, inward=False)
            padded = self._device.execute("a download", [copy], (buffer, buffer.size))
            contents += _repitched(memoryview(padded), plane.pitch, plane.row_bytes)
        return contents

    def _planes(self, texture: Any) -> Iterator[_Plane]:
        side = BLOCK_SIDE if self.format.is_compressed else 1
        for aspect in ["DepthOnly", *["StencilOnly"] * self.format.has_stencil] if self.format.is_depth else ["All"]:
            for level in range(self.geometry.levels):
                width, height, depth = self.geometry.level(level)
                size = (width + -width % side, height + -height % side, depth * self.geometry.layers)
                row_bytes = width if aspect == "StencilOnly" else self.format.nbytes(width, 1, 1)
                rows = size[1] // side
                yield _Plane(TexturePlace(texture, level, aspect, size), row_bytes, rows, rows * size[2])

    def _layers(self, level: int, clear: Sequence[float] | None) -> list[RenderTarget]:
        views = (View(self.format.name, "2d", (level, 1), (layer, 1)) for layer in range(self.geometry.layers))
        return [self.target(view, clear) for view in views]

    def _resolved(self) -> Any:
        plain = self._made(1, TextureUsage.RENDER_ATTACHMENT)
        target = self._layers(0, None)[0]._replace(resolved=plain.create_view())
        self._device.execute("averaging an image's samples", [render_pass([target], None)])
        return plain

    def _draw_depths(self, plane: _Plane, data: memoryview) -> None:
        if not all(0 <= depth <= 1 for depth in data.cast("f")):
            raise Unsupported("WebGPU lacks depths outside 0 to 1")
        device, (width, height, _) = self._device.handle, plane.place.size
        module = device.create_shader_module(code=_DEPTH_WRITER)
        pipeline = device.create_render_pipeline(
            layout="auto",
            vertex={"module": module, "constants": (sizes := {"width": width, "height": height})},
            fragment={"module": module, "targets": [], "constants": sizes},
            depth_stencil={"format": self.texture.format, "depth_write_enabled": True, "depth_compare": "always"},
        )
        entries = [{"binding": 0, "resource": self._device.buffer(len(data), BufferUsage.STORAGE, bytes(data))}]
        group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
        bind: list[Call] = [
            call("RenderPassEncoderSetPipeline", pipeline),
            call("RenderPassEncoderSetBindGroup", 0, group, 0, None),
        ]
        passes = [
            render_pass((), target, [*bind, call("RenderPassEncoderDraw", 3, 1, 0, layer)])
            for layer, target in enumerate(self._layers(plane.place.level, _FAR))
        ]
        self._device.execute("an upload", passes)


def view_dimension(view: View) -> str:
    if view.shape == "1d_array":
        raise Unsupported("WebGPU lacks 1d images with layers")
    return view.shape.replace("_", "-")


def _repitched(rows: memoryview, old: int, new: int) -> bytes:
    """Pads each row with zeros, or cuts that off."""
    if old == new:
        return bytes(rows)
    padding = bytes(max(0, new - old))
    return padding.join(rows[start : start + min(old, new)] for start in range(0, len(rows), old)) + padding
