"""A job's dispatches bound to their pipelines and buffers, ready to be recorded."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from ..job.plan import Dispatch
from ..job.slices import Slice, boxes
from .api import call, ffi, lib, vk
from .commands import BETWEEN_DISPATCHES
from .logical import Device
from .memory import Memory
from .pipelines import COMPUTE, Pipeline, Pipelines, descriptor_type

_BIND_POINT = vk.VK_PIPELINE_BIND_POINT_COMPUTE


class Frame:
    def __init__(
        self,
        device: Device,
        owner: ExitStack,
        pipelines: Pipelines,
        memory: Memory,
        dispatches: Sequence[Dispatch],
    ) -> None:
        self.dispatches = dispatches
        self.name = " + ".join(dict.fromkeys(dispatch.name for dispatch in dispatches))
        self._pipelines = [pipelines.get(dispatch) for dispatch in dispatches]
        self._sets = [
            _descriptor_sets(device, owner, memory, dispatch, pipeline)
            for dispatch, pipeline in zip(dispatches, self._pipelines, strict=True)
        ]

    def record(self, parts: Sequence[Slice], repeats: int, commands: Any) -> None:
        """Every dispatch waits for the one before it, across passes and across frames."""
        calls = [
            (part.dispatch, first, extent)
            for part in parts
            for first, extent in boxes(part.start, part.stop, self.dispatches[part.dispatch].groups)
        ]
        bound = None
        for number, first, extent in calls * repeats:
            if bound is not None:
                BETWEEN_DISPATCHES.record(commands)
            if number != bound:
                self._bind(commands, number)
                bound = number
            if any(first):
                lib.vkCmdDispatchBase(commands, *first, *extent)
            else:
                # The synchronization checks of older validation layers see only this form.
                lib.vkCmdDispatch(commands, *extent)

    def _bind(self, commands: Any, number: int) -> None:
        pipeline, sets, push = self._pipelines[number], self._sets[number], self.dispatches[number].push
        lib.vkCmdBindPipeline(commands, _BIND_POINT, pipeline.handle)
        if len(sets):
            lib.vkCmdBindDescriptorSets(commands, _BIND_POINT, pipeline.layout, 0, len(sets), sets, 0, ffi.NULL)
        if push:
            lib.vkCmdPushConstants(commands, pipeline.layout, COMPUTE, 0, len(push), ffi.from_buffer(push))


def _descriptor_sets(device: Device, owner: ExitStack, memory: Memory, dispatch: Dispatch, pipeline: Pipeline) -> Any:
    sets = ffi.new("VkDescriptorSet[]", len(pipeline.set_layouts))
    if not dispatch.bindings:
        return sets
    sizes = ffi.new("VkDescriptorPoolSize[]", [(descriptor_type(binding), 1) for binding in dispatch.bindings])
    pool_info = vk.VkDescriptorPoolCreateInfo(maxSets=len(sets), poolSizeCount=len(sizes), pPoolSizes=sizes)
    allocation = vk.VkDescriptorSetAllocateInfo(
        descriptorPool=device.make(owner, "DescriptorPool", pool_info),
        descriptorSetCount=len(sets),
        pSetLayouts=pipeline.set_layouts,
    )
    call("vkAllocateDescriptorSets", device.handle, allocation, sets)
    for binding in dispatch.bindings:
        window = vk.VkDescriptorBufferInfo(
            buffer=memory.handle(binding.buffer), offset=binding.offset, range=binding.size
        )
        write = vk.VkWriteDescriptorSet(
            dstSet=sets[binding.set],
            dstBinding=binding.number,
            descriptorCount=1,
            descriptorType=descriptor_type(binding),
            pBufferInfo=window,
        )
        call("vkUpdateDescriptorSets", device.handle, 1, write, 0, None)
    return sets
