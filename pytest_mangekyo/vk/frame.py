"""A job's dispatches bound to their pipelines and buffers, ready to be recorded."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from ..job.plan import COPY_BLOCK_BYTES, Copy, Dispatch
from ..job.slices import Slice, boxes
from .api import call, ffi, lib, vk
from .commands import BETWEEN_DISPATCHES, full_barrier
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
        dispatches: Sequence[Dispatch | Copy],
    ) -> None:
        self.dispatches = dispatches
        self.name = " + ".join(dict.fromkeys(dispatch.name for dispatch in dispatches))
        self.queue = dispatches[0].queue
        self._memory = memory
        self._bound: dict[int, tuple[Pipeline, Any, bytes]] = {}
        for number, dispatch in enumerate(dispatches):
            if isinstance(dispatch, Dispatch):
                pipeline = pipelines.get(dispatch)
                sets = _descriptor_sets(device, owner, memory, dispatch, pipeline)
                self._bound[number] = (pipeline, sets, dispatch.push)
        self.only_copies = not self._bound
        self._barrier = BETWEEN_DISPATCHES if len(self._bound) == len(dispatches) else full_barrier(self.queue)

    def record(self, parts: Sequence[Slice], repeats: int, commands: Any) -> None:
        """Every dispatch waits for the one before it, across passes and across frames."""
        calls = [
            (part.dispatch, first, extent)
            for part in parts
            for first, extent in boxes(part.start, part.stop, self.dispatches[part.dispatch].groups)
        ]
        bound = None
        for turn, (number, first, extent) in enumerate(calls * repeats):
            if turn:
                self._barrier.record(commands)
            if isinstance(copy := self.dispatches[number], Copy):
                self._copy(commands, copy, first[0] * COPY_BLOCK_BYTES, extent[0] * COPY_BLOCK_BYTES)
                continue
            if number != bound:
                self._bind(commands, number)
                bound = number
            if any(first):
                lib.vkCmdDispatchBase(commands, *first, *extent)
            else:
                # The synchronization checks of older validation layers see only this form.
                lib.vkCmdDispatch(commands, *extent)

    def _copy(self, commands: Any, copy: Copy, offset: int, most_bytes: int) -> None:
        region = ffi.new("VkBufferCopy*", (offset, offset, min(most_bytes, copy.nbytes - offset)))
        lib.vkCmdCopyBuffer(commands, self._memory.handle(copy.source), self._memory.handle(copy.target), 1, region)

    def _bind(self, commands: Any, number: int) -> None:
        pipeline, sets, push = self._bound[number]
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
