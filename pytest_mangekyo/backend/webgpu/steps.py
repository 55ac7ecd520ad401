"""The calls of each kind of step, whole or a range of its groups."""

from typing import Any

from wgpu import BufferUsage

from ...errors import Unsupported
from ...job.plan import COPY_BLOCK_BYTES, Attachment, Copy, Dispatch, Draw, Triple
from ...shader.spirv import BuiltIn, Module, Op
from .bindings import Bindings
from .device import Device
from .encoding import Call, RenderTarget, blend_constant, call, index_buffer, render_pass
from .graphics import blend_colour, pipeline_state
from .memory import WebGpuMemory
from .pipelines import WebGpuPipelines
from .programs import SpirvStage, stage_of
from .vertices import Drawn, has_large_points, interpolations

_COPY = "CommandEncoderCopyBufferToBuffer"


class WebGpuCopying:
    def __init__(self, device: Device, memory: WebGpuMemory, copy: Copy) -> None:
        self._copy, self._source, self._target = copy, memory.buffers[copy.source], memory.buffers[copy.target]
        # The rest of a buffer's last word is padding.
        ends_in_padding = copy.offsets[1] + copy.nbytes == memory.resources[copy.target].nbytes
        if any(offset % 4 for offset in copy.offsets) or (copy.nbytes % 4 and not ends_in_padding):
            raise Unsupported("WebGPU copies only whole words")
        self._nbytes = copy.nbytes + -copy.nbytes % 4
        # WebGPU cannot copy within a buffer.
        self._between = device.buffer(self._nbytes, BufferUsage.COPY_SRC) if copy.source == copy.target else None

    def calls(self, first: Triple, extent: Triple) -> list[Call]:
        start = first[0] * COPY_BLOCK_BYTES
        size = min(extent[0] * COPY_BLOCK_BYTES, self._nbytes - start)
        source, target = (self._source, self._copy.offsets[0] + start), (self._target, self._copy.offsets[1] + start)
        if self._between:
            return [call(_COPY, *source, self._between, 0, size), call(_COPY, self._between, 0, *target, size)]
        return [call(_COPY, *source, *target, size)]


class WebGpuDispatching:
    def __init__(self, device: Device, memory: WebGpuMemory, pipelines: WebGpuPipelines, step: Dispatch) -> None:
        self._step, self._pipelines = step, pipelines
        self._stages = {"compute": stage_of(step.program, "compute")}
        self._bindings = Bindings(device, memory, step, self._stages)
        self._indirect = step.indirect and (memory.buffers[step.indirect.buffer], step.indirect.offset)
        #: By first group: a pipeline and its bind group.
        self._bound: dict[Triple, tuple[Any, Any]] = {}
        self.setup((0, 0, 0))

    def setup(self, first: Triple) -> list[Call]:
        """WebGPU has no base for a dispatch, so a piece that starts further on runs a shader that adds one."""
        if first not in self._bound:
            pipeline = self._pipelines.get(self._step.name, self._stages, self._bindings, shifts=any(first))
            self._bound[first] = pipeline.handle, self._bindings.group(pipeline.layout, first if any(first) else None)
        handle, group = self._bound[first]
        return [
            call("ComputePassEncoderSetPipeline", handle),
            call("ComputePassEncoderSetBindGroup", 0, group, 0, None),
        ]

    def calls(self, first: Triple, extent: Triple) -> list[Call]:
        """Those in a compute pass, after the `setup`."""
        if self._indirect:
            return [call("ComputePassEncoderDispatchWorkgroupsIndirect", *self._indirect)]
        return [call("ComputePassEncoderDispatchWorkgroups", *extent)]


class WebGpuDrawing:
    """Its groups are the image's rows."""

    def __init__(self, device: Device, memory: WebGpuMemory, pipelines: WebGpuPipelines, draw: Draw) -> None:
        self._draw, self._memory = draw, memory
        programs = {"vertex": draw.vertex, "fragment": draw.fragment}
        stages = {kind: stage_of(program, kind) for kind, program in programs.items() if program}
        modules = {kind: stage.module for kind, stage in stages.items() if isinstance(stage, SpirvStage)}
        left, top, width, height, near, far = draw.raster.viewport or (0, 0, *draw.size, 0, 1)
        if near > far or (height < 0 and "vertex" not in modules):
            raise Unsupported("WebGPU lacks viewports that are upside down, or whose depths are")
        self._has_squares = draw.topology == "points" and "vertex" in modules and has_large_points(modules["vertex"])
        if self._has_squares:
            _check_squares(draw, modules.get("fragment"))
        drawn = Drawn(
            flips=height > 0,
            is_indirect=bool(draw.indirect),
            squares=(width, abs(height)) if self._has_squares else None,
            interpolations=interpolations(modules["fragment"]) if "fragment" in modules else frozenset(),
        )
        bindings = Bindings(device, memory, draw, stages)
        self._pipeline = pipelines.get(
            draw.name, stages, bindings, drawn=drawn, state=pipeline_state(draw, self._has_squares)
        )
        self._group = bindings.group(self._pipeline.layout)
        self._setup = [
            call("RenderPassEncoderSetPipeline", self._pipeline.handle),
            call("RenderPassEncoderSetBindGroup", 0, self._group, 0, None),
            call("RenderPassEncoderSetViewport", left, min(top, top + height), width, abs(height), near, far),
            *self._feeds(),
        ]

    def calls(self, first: Triple, extent: Triple) -> list[Call]:
        """WebGPU clears only whole images, so the band that starts at the top does that for all."""
        draw = self._draw

        def target(attachment: Attachment | None) -> RenderTarget | None:
            clear = attachment.clear if attachment and first[0] == 0 else None
            return attachment and self._memory.images[attachment.image].target(attachment.view, clear)

        left, top, width, height = draw.raster.scissor or (0, 0, *draw.size)
        right, bottom = min(left + width, draw.size[0]), min(top + height, first[0] + extent[0])
        top = max(top, first[0])
        calls = []
        if left < right and top < bottom:
            scissor = call("RenderPassEncoderSetScissorRect", left, top, right - left, bottom - top)
            calls = [*self._setup, scissor, *self._draws()]
        return [render_pass([target(one) for one in draw.colours], target(draw.depth), calls)]

    def _feeds(self) -> list[Call]:
        draw, buffers, calls = self._draw, self._memory.buffers, []
        for number, attribute in enumerate(draw.attributes):
            buffer, offset = buffers[attribute.place.buffer], attribute.place.offset & ~3
            calls.append(call("RenderPassEncoderSetVertexBuffer", number, buffer, offset, buffer.size - offset))
        if draw.indices:
            calls.append(index_buffer(buffers[draw.indices[0].buffer], draw.indices[0].offset, draw.indices[1]))
        if colour := blend_colour(draw):
            calls.append(blend_constant(colour))
        if draw.depth_test.stencils:
            calls.append(call("RenderPassEncoderSetStencilReference", draw.depth_test.stencils[0].reference))
        return calls

    def _draws(self) -> list[Call]:
        draw = self._draw
        name = "RenderPassEncoderDraw" + "Indexed" * bool(draw.indices)
        if draw.indirect:
            (buffer, offset), count = draw.indirect
            stride = 20 if draw.indices else 16
            return [call(f"{name}Indirect", self._memory.buffers[buffer], offset + at * stride) for at in range(count)]
        counts = (4, draw.vertices) if self._has_squares else (draw.vertices, draw.instances)
        return [call(name, *counts, *[0] * (3 if draw.indices else 2))]


def _check_squares(draw: Draw, fragment: Module | None) -> None:
    if draw.indices or draw.indirect or draw.instances > 1:
        raise Unsupported("WebGPU lacks points of more than one pixel with indices, instances or draw commands")
    if fragment and any(fragment.built_in(words[1]) == BuiltIn.PointCoord for words in fragment.every(Op.Variable)):
        raise Unsupported("WebGPU lacks gl_PointCoord")
