"""Records each kind of step, whole or a range of its groups."""

from contextlib import ExitStack
from typing import Any

from ...job.plan import COPY_BLOCK_BYTES, Copy, Dispatch, Draw, Triple
from .api import call, ffi, lib, vk
from .logical import LogicalDevice
from .memory import VulkanMemory
from .pipelines import DESCRIPTOR_TYPES, Pipeline


class Copying:
    def __init__(self, memory: VulkanMemory, copy: Copy) -> None:
        self._buffers, self._nbytes = (memory.handle(copy.source), memory.handle(copy.target)), copy.nbytes

    def bind(self, commands: Any) -> None:
        pass

    def record(self, commands: Any, first: Triple, extent: Triple) -> None:
        offset = first[0] * COPY_BLOCK_BYTES
        region = ffi.new("VkBufferCopy*", (offset, offset, min(extent[0] * COPY_BLOCK_BYTES, self._nbytes - offset)))
        lib.vkCmdCopyBuffer(commands, *self._buffers, 1, region)


class _Shading:
    def __init__(
        self, device: LogicalDevice, owner: ExitStack, memory: VulkanMemory, step: Dispatch | Draw, pipeline: Pipeline
    ) -> None:
        self._pipeline, self._push = pipeline, step.push
        self._labels, self._name = device.labels, step.name
        self._sets = sets = ffi.new("VkDescriptorSet[]", len(pipeline.set_layouts))
        if not step.bindings:
            return
        sizes = ffi.new("VkDescriptorPoolSize[]", [(DESCRIPTOR_TYPES[binding.kind], 1) for binding in step.bindings])
        pool_info = vk.VkDescriptorPoolCreateInfo(maxSets=len(sets), poolSizeCount=len(sizes), pPoolSizes=sizes)
        allocation = vk.VkDescriptorSetAllocateInfo(
            descriptorPool=device.make(owner, "DescriptorPool", pool_info),
            descriptorSetCount=len(sets),
            pSetLayouts=pipeline.set_layouts,
        )
        call("vkAllocateDescriptorSets", device.handle, allocation, sets)
        for binding in step.bindings:
            window = vk.VkDescriptorBufferInfo(
                buffer=memory.handle(binding.resource), offset=binding.offset, range=binding.size
            )
            write = vk.VkWriteDescriptorSet(
                dstSet=sets[binding.set],
                dstBinding=binding.number,
                descriptorCount=1,
                descriptorType=DESCRIPTOR_TYPES[binding.kind],
                pBufferInfo=window,
            )
            call("vkUpdateDescriptorSets", device.handle, 1, write, 0, None)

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
        if any(first):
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
        views = memory.image(draw.image).views(draw.has_depth)
        info = vk.VkFramebufferCreateInfo(
            renderPass=pipeline.render_pass, pAttachments=views, width=width, height=height, layers=1
        )
        self._framebuffer = device.make(owner, "Framebuffer", info)
        self._viewport = ffi.new("VkViewport*", (0, 0, width, height, 0, 1))
        self._feeds = ffi.new("VkBuffer[]", [memory.handle(attribute.buffer) for attribute in draw.attributes])
        self._offsets = ffi.new("VkDeviceSize[]", len(self._feeds))
        self._indices = draw.indices and memory.handle(draw.indices[0])
        colour = list(draw.clear or ())
        channels = {"uint32": list(map(int, colour))} if draw.dtype == "uint32" else {"float32": colour}
        self._clear = ffi.new("VkClearValue[]", [{"color": channels}, {"depthStencil": (1.0, 0)}])

    def bind(self, commands: Any) -> None:
        super().bind(commands)
        lib.vkCmdSetViewport(commands, 0, 1, self._viewport)
        if len(self._feeds):
            lib.vkCmdBindVertexBuffers(commands, 0, len(self._feeds), self._feeds, self._offsets)
        if self._draw.indices:
            index_type = vk.VK_INDEX_TYPE_UINT16 if self._draw.indices[1] == 2 else vk.VK_INDEX_TYPE_UINT32
            lib.vkCmdBindIndexBuffer(commands, self._indices, 0, index_type)

    def record(self, commands: Any, first: Triple, extent: Triple) -> None:
        draw = self._draw
        band = ((0, first[0]), (draw.size[0], extent[0]))
        begin = vk.VkRenderPassBeginInfo(
            renderPass=self._pipeline.render_pass,
            framebuffer=self._framebuffer,
            renderArea=band,
            clearValueCount=1 + draw.has_depth,
            pClearValues=self._clear,
        )
        self._labels.begin(commands, self._name)
        call("vkCmdBeginRenderPass", commands, begin, vk.VK_SUBPASS_CONTENTS_INLINE)
        lib.vkCmdSetScissor(commands, 0, 1, ffi.new("VkRect2D*", band))
        if draw.indices:
            lib.vkCmdDrawIndexed(commands, draw.vertices, draw.instances, 0, 0, 0)
        else:
            lib.vkCmdDraw(commands, draw.vertices, draw.instances, 0, 0)
        lib.vkCmdEndRenderPass(commands)
        self._labels.end(commands)
