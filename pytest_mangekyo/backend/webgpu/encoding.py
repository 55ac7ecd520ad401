"""Commands as calls into wgpu's C interface, with their arguments made ready once.

WebGPU cannot submit a command buffer twice, so each round is encoded anew, and that must outrun the device.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from wgpu.backends.wgpu_native import ffi, lib

from .native import handle

#: A function, and its arguments after the encoder.
Call = tuple[Callable[..., Any], tuple[Any, ...]]
_KINDS = {
    kind: tuple(getattr(lib, name.format(kind)) for name in names)
    for kind in ("Compute", "Render")
    for names in [("wgpuCommandEncoderBegin{}Pass", "wgpu{}PassEncoderEnd", "wgpu{}PassEncoderRelease")]
}


class RenderTarget(NamedTuple):
    view: Any
    #: A colour, or a depth and a stencil. None keeps what it holds.
    clear: Sequence[float] | None
    has_stencil: bool = False
    resolved: Any = None


class TexturePlace(NamedTuple):
    texture: Any
    level: int
    #: All, DepthOnly or StencilOnly.
    aspect: str
    size: tuple[int, int, int]


def call(name: str, *arguments: Any) -> Call:
    """Of wgpu`name`. The caller keeps the objects among the arguments alive."""
    plain = (ffi.NULL if one is None else handle(one) if hasattr(one, "label") else one for one in arguments)
    return getattr(lib, f"wgpu{name}"), tuple(plain)


def command_buffer(device: Any, calls: Iterable[Call]) -> Any:
    encoder = lib.wgpuDeviceCreateCommandEncoder(handle(device), ffi.NULL)
    for function, arguments in calls:
        function(encoder, *arguments)
    finished = lib.wgpuCommandEncoderFinish(encoder, ffi.NULL)
    lib.wgpuCommandEncoderRelease(encoder)
    return finished


def _pass(encoder: Any, kind: str, described: Any, calls: Iterable[Call], _held: object) -> None:
    begin, end, release = _KINDS[kind]
    own = begin(encoder, described)
    for function, arguments in calls:
        function(own, *arguments)
    end(own)
    release(own)


def compute_pass(calls: Sequence[Call]) -> Call:
    """`calls` may still grow."""
    return _pass, ("Compute", ffi.NULL, calls, None)


def timestamp(queries: Any, number: int) -> Call:
    """An empty pass takes it, since only passes can on every route."""
    writes = ffi.new(
        "WGPUPassTimestampWrites*", (ffi.NULL, handle(queries), lib.WGPU_QUERY_SET_INDEX_UNDEFINED, number)
    )
    return _pass, ("Compute", ffi.new("WGPUComputePassDescriptor*", {"timestampWrites": writes}), (), writes)


def render_pass(colours: Sequence[RenderTarget | None], depth: RenderTarget | None, calls: Sequence[Call] = ()) -> Call:
    array = ffi.new("WGPURenderPassColorAttachment[]", [_colour(one) for one in colours])
    described = ffi.new("WGPURenderPassDescriptor*", {"colorAttachmentCount": len(array), "colorAttachments": array})
    attached = ffi.new("WGPURenderPassDepthStencilAttachment*")
    if depth:
        attached.view, described.depthStencilAttachment = handle(depth.view), attached
        attached.depthLoadOp, attached.depthStoreOp = _operations(depth)
        attached.depthClearValue, stencil = depth.clear or (1.0, 0)
        if depth.has_stencil:
            attached.stencilLoadOp, attached.stencilStoreOp = _operations(depth)
            attached.stencilClearValue = int(stencil)
    return _pass, ("Render", described, calls, (array, attached, colours, depth))


def _operations(target: RenderTarget) -> tuple[int, int]:
    return lib.WGPULoadOp_Load if target.clear is None else lib.WGPULoadOp_Clear, lib.WGPUStoreOp_Store


def _colour(target: RenderTarget | None) -> tuple[Any, ...]:
    if target is None:
        return ()
    resolved = handle(target.resolved) if target.resolved else ffi.NULL
    place = (handle(target.view), lib.WGPU_DEPTH_SLICE_UNDEFINED, resolved)
    return ffi.NULL, *place, *_operations(target), tuple(target.clear or ())


def blend_constant(colour: Sequence[float]) -> Call:
    return call("RenderPassEncoderSetBlendConstant", ffi.new("WGPUColor*", tuple(colour)))


def index_buffer(buffer: Any, offset: int, index_bytes: int) -> Call:
    kind = lib.WGPUIndexFormat_Uint16 if index_bytes == 2 else lib.WGPUIndexFormat_Uint32
    return call("RenderPassEncoderSetIndexBuffer", buffer, kind, offset, buffer.size - offset)


def texture_clear(texture: Any) -> Call:
    layers = texture.depth_or_array_layers if texture.dimension == "2d" else 1
    whole = ffi.new("WGPUImageSubresourceRange*", (lib.WGPUTextureAspect_All, 0, texture.mip_level_count, 0, layers))
    return call("CommandEncoderClearTexture", texture, whole)


def texture_copy(place: TexturePlace, buffer: Any, row_bytes: int, rows: int, *, inward: bool) -> Call:
    """wgpu's Python interface cannot name an aspect."""
    aspect = getattr(lib, f"WGPUTextureAspect_{place.aspect}")
    texels = ffi.new("WGPUTexelCopyTextureInfo*", (handle(place.texture), place.level, (0, 0, 0), aspect))
    memory = ffi.new("WGPUTexelCopyBufferInfo*", ((0, row_bytes, rows), handle(buffer)))
    size = ffi.new("WGPUExtent3D*", place.size)
    if inward:
        return call("CommandEncoderCopyBufferToTexture", memory, texels, size)
    return call("CommandEncoderCopyTextureToBuffer", texels, memory, size)
