"""Records each kind of step, whole or a range of its groups."""

from contextlib import ExitStack
from typing import Any

from ...job.formats import FORMATS
from ...job.plan import COPY_BLOCK_BYTES, Attachment, Copy, Dispatch, Draw, Place, Triple, addresses, exchanged
from .api import call, ffi, lib, vk
from .descriptors import descriptor_sets
from .graphics import attachments
from .logical import LogicalDevice
from .memory import VulkanMemory
from .pipelines import Pipeline


class Copying:
    def __init__(self, memory: VulkanMemory, copy: Copy) -> None:
        self._buffers, self._nbytes = (memory.handle(copy.source), memory.handle(copy.target)), copy.nbytes
        self._offsets = copy.offsets

    def bind(self, commands: Any) -> None:
        pass

    def record(self, commands: Any, first: Triple, extent: Triple) -> None:
        offset = first[0] * COPY_BLOCK_BYTES
        size = min(extent[0] * COPY_BLOCK_BYTES, self._nbytes - offset)
        region = ffi.new("VkBufferCopy*", (self._offsets[0] + offset, self._offsets[1] + offset, size))
        lib.vkCmdCopyBuffer(commands, *self._buffers, 1, region)


class _Shading:
    def __init__(
        self, device: LogicalDevice, owner: ExitStack, memory: VulkanMemory, step: Dispatch | Draw, pipeline: Pipeline
    ) -> None:
        self._pipeline, self._push = pipeline, exchanged(step.push, addresses(step.links, memory.address))
        self._labels, self._name = device.labels, step.name
        self._sets = descriptor_sets(device, owner, memory, step.bindings, pipeline.set_layouts)
        place = step.indirect[0] if isinstance(step, Draw) and step.indirect else step.indirect
        self._indirect = (memory.handle(place.buffer), place.offset) if isinstance(place, Place) else None

    def bind(self, commands: Any) -> None:
        pipeline, sets, push = self._pipeline, self._sets, self._push
        lib.vkCmdBindPipeline(commands, pipeline.bind_point, pipeline.handle)
        if len(sets):
            lib.vkCmdBindDescriptorSets(commands, pipeline.bind_point, pipeline.layout, 0, len(sets), sets, 0, ffi.NULL)
        if push:
            lib.vkCmdPushConstants(commands, pipeline.layout, pipeline.stages, 0, len(push), ffi.from_buffer(push))


class Dispatching(_Shading):
    def record(self, commands: Any, first: Triple, extent: Triple) -> None:
        self._labels.begin(commands, self._name)
        if self._indirect:
            lib.vkCmdDispatchIndirect(commands, *self._indirect)
        elif any(first):
            lib.vkCmdDispatchBase(commands, *first, *extent)
        else:
            # The synchronization checks of older validation layers see only this form.
            lib.vkCmdDispatch(commands, *extent)
        self._labels.end(commands)


class Drawing(_Shading):
    """Its groups are the image's rows."""

    def __init__(
        self, device: LogicalDevice, owner: ExitStack, memory: VulkanMemory, draw: Draw, pipeline: Pipeline
    ) -> None:
        super().__init__(device, owner, memory, draw, pipeline)
        self._draw = draw
        width, height = draw.size
        targets = attachments(draw)
        views = [memory.image(target.image).view(target.view, as_target=True) for target in targets]
        info = vk.VkFramebufferCreateInfo(
            renderPass=pipeline.render_pass, pAttachments=views, width=width, height=height, layers=1
        )
        self._framebuffer = device.make(owner, "Framebuffer", info)
        self._viewport = ffi.new("VkViewport*", draw.raster.viewport or (0, 0, width, height, 0, 1))
        self._feeds = ffi.new("VkBuffer[]", [memory.handle(one.place.buffer) for one in draw.attributes])
        self._offsets = ffi.new("VkDeviceSize[]", [one.place.offset for one in draw.attributes])
        self._indices = draw.indices and memory.handle(draw.indices[0].buffer)
        self._clear = ffi.new("VkClearValue[]", [_clear_value(target) for target in targets])

    def bind(self, commands: Any) -> None:
        super().bind(commands)
        lib.vkCmdSetViewport(commands, 0, 1, self._viewport)
        if len(self._feeds):
            lib.vkCmdBindVertexBuffers(commands, 0, len(self._feeds), self._feeds, self._offsets)
        if self._draw.indices:
            index_type = vk.VK_INDEX_TYPE_UINT16 if self._draw.indices[1] == 2 else vk.VK_INDEX_TYPE_UINT32
            lib.vkCmdBindIndexBuffer(commands, self._indices, self._draw.indices[0].offset, index_type)

    def record(self, commands: Any, first: Triple, extent: Triple) -> None:
        draw = self._draw
        band = ((0, first[0]), (draw.size[0], extent[0]))
        begin = vk.VkRenderPassBeginInfo(
            renderPass=self._pipeline.render_pass,
            framebuffer=self._framebuffer,
            renderArea=band,
            clearValueCount=len(self._clear),
            pClearValues=self._clear,
        )
        self._labels.begin(commands, self._name)
        call("vkCmdBeginRenderPass", commands, begin, vk.VK_SUBPASS_CONTENTS_INLINE)
        lib.vkCmdSetScissor(commands, 0, 1, ffi.new("VkRect2D*", _within(band, draw.raster.scissor)))
        if self._indirect and draw.indirect:
            play = lib.vkCmdDrawIndexedIndirect if draw.indices else lib.vkCmdDrawIndirect
            play(commands, *self._indirect, draw.indirect[1], 20 if draw.indices else 16)
        elif draw.indices:
            lib.vkCmdDrawIndexed(commands, draw.vertices, draw.instances, 0, 0, 0)
        else:
            lib.vkCmdDraw(commands, draw.vertices, draw.instances, 0, 0)
        lib.vkCmdEndRenderPass(commands)
        self._labels.end(commands)


_Rectangle = tuple[tuple[int, int], tuple[int, int]]


def _within(band: _Rectangle, scissor: tuple[int, ...] | None) -> _Rectangle:
    if scissor is None:
        return band
    (_, first_row), (width, rows) = band
    left, top = min(scissor[0], width), min(max(scissor[1], first_row), first_row + rows)
    right, bottom = min(scissor[0] + scissor[2], width), min(scissor[1] + scissor[3], first_row + rows)
    return (left, top), (right - left, max(0, bottom - top))


def _clear_value(target: Attachment) -> dict[str, Any]:
    texel, values = FORMATS[target.view.format], list(target.clear or ())
    if texel.is_depth:
        return {"depthStencil": values}
    member = {"f": "float32", "u": "uint32", "i": "int32"}[texel.kind]
    return {"color": {member: values if texel.kind == "f" else list(map(int, values))}}
