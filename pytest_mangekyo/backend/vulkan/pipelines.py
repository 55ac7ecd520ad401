"""Pipelines, built once for each program, set of bindings and drawing state."""

import itertools
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ...job.plan import Dispatch, Draw, Place, Program
from ..shelf import Shelf
from .api import call, create, ffi, lib, vk
from .descriptors import DESCRIPTOR_TYPES
from .graphics import graphics_pipeline, render_pass
from .logical import LogicalDevice
from .memory import VulkanMemory

_COMPUTE, _VERTEX, _FRAGMENT = (
    vk.VK_SHADER_STAGE_COMPUTE_BIT,
    vk.VK_SHADER_STAGE_VERTEX_BIT,
    vk.VK_SHADER_STAGE_FRAGMENT_BIT,
)
#: A binding's set, number and descriptor type, and how many descriptors it has.
_Slots = tuple[tuple[tuple[int, int, int], int], ...]


@dataclass(frozen=True)
class Pipeline:
    handle: Any
    layout: Any
    set_layouts: Any
    stages: int
    bind_point: int
    render_pass: Any = None


class Pipelines:
    def __init__(self, device: LogicalDevice) -> None:
        self._device = device
        self._owner, self._shelf = ExitStack(), Shelf(16)
        self._built: dict[Any, Pipeline] = {}

    def __len__(self) -> int:
        return len(self._built)

    def get(self, step: Dispatch | Draw, memory: VulkanMemory) -> Pipeline:
        slots = tuple(Counter((one.set, one.number, DESCRIPTOR_TYPES[one.kind]) for one in step.bindings).items())
        samples = tuple(
            memory.image(one.resource).geometry.samples for one in step.bindings if one.kind == "attachment"
        )
        key = (step.program if isinstance(step, Dispatch) else _state_of(step), slots, samples, len(step.push))
        if key not in self._built:
            self._built[key] = self._shelf.lend(self._owner, key, partial(self._made, step, slots, samples))
        return self._built[key]

    def release(self) -> None:
        """The last few are kept for the next test, which in a sweep over parameters wants the same."""
        self._built.clear()
        self._owner.close()

    def close(self) -> None:
        self.release()
        self._shelf.clear()

    def _made(self, step: Dispatch | Draw, slots: _Slots, samples: tuple[int, ...], owner: ExitStack) -> Pipeline:
        pipeline = self._build(owner, step, slots, samples)
        owner.callback(call, "vkDestroyPipeline", self._device.handle, pipeline.handle, None)
        self._device.labels.name("VkPipeline", pipeline.handle, step.name)
        self._device.watchdog.heartbeat()
        return pipeline

    def _build(
        self, owner: ExitStack, step: Dispatch | Draw, slots: _Slots, input_samples: tuple[int, ...]
    ) -> Pipeline:
        device = self._device
        stages = _COMPUTE if isinstance(step, Dispatch) else _VERTEX | _FRAGMENT
        sets = range(max((slot[0] + 1 for slot, _ in slots), default=0))
        set_layouts = ffi.new(
            "VkDescriptorSetLayout[]", [self._set_layout(owner, number, slots, stages) for number in sets]
        )
        push_range = vk.VkPushConstantRange(stageFlags=stages, size=len(step.push))
        layout_info = vk.VkPipelineLayoutCreateInfo(
            setLayoutCount=len(sets),
            pSetLayouts=set_layouts,
            pushConstantRangeCount=int(bool(step.push)),
            pPushConstantRanges=push_range,
        )
        layout = device.make(owner, "PipelineLayout", layout_info)
        held: list[Any] = []
        if isinstance(step, Draw):
            own_pass = render_pass(device, owner, step, input_samples)
            programs = {_VERTEX: step.vertex, _FRAGMENT: step.fragment}
            shaders = [self._stage(owner, program, stage, held) for stage, program in programs.items() if program]
            handle = graphics_pipeline(device, step, shaders, layout, own_pass)
            return Pipeline(handle, layout, set_layouts, stages, vk.VK_PIPELINE_BIND_POINT_GRAPHICS, own_pass)
        stage = self._stage(owner, step.program, _COMPUTE, held)
        info = vk.VkComputePipelineCreateInfo(
            flags=lib.VK_PIPELINE_CREATE_DISPATCH_BASE_BIT, stage=stage, layout=layout
        )
        handle = create("vkCreateComputePipelines", "VkPipeline", device.handle, None, 1, info, None)
        return Pipeline(handle, layout, set_layouts, stages, vk.VK_PIPELINE_BIND_POINT_COMPUTE)

    def _stage(self, owner: ExitStack, program: Program, stage: int, held: list[Any]) -> Any:
        """`held` receives what the struct points to."""
        module_info = vk.VkShaderModuleCreateInfo(codeSize=len(program.code), pCode=program.code)
        module = self._device.make(owner, "ShaderModule", module_info)
        values = b"".join(value for _, value in program.constants)
        offsets = itertools.accumulate((len(value) for _, value in program.constants), initial=0)
        entries = ffi.new(
            "VkSpecializationMapEntry[]",
            [(number, offset, len(value)) for (number, value), offset in zip(program.constants, offsets, strict=False)],
        )
        data = ffi.from_buffer(values)
        constants = vk.VkSpecializationInfo(
            mapEntryCount=len(entries), pMapEntries=entries, dataSize=len(values), pData=data
        )
        size = vk.VkPipelineShaderStageRequiredSubgroupSizeCreateInfo(requiredSubgroupSize=program.subgroup_size or 0)
        held += [values, entries, data, constants, size]
        flags = lib.VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT * program.full_subgroups
        return vk.VkPipelineShaderStageCreateInfo(
            pNext=size if program.subgroup_size else None,
            flags=flags,
            stage=stage,
            module=module,
            pName=program.entry,
            pSpecializationInfo=constants,
        )

    def _set_layout(self, owner: ExitStack, set_number: int, slots: _Slots, stages: int) -> Any:
        bindings = ffi.new(
            "VkDescriptorSetLayoutBinding[]",
            [
                (number, kind, count, _FRAGMENT if kind == DESCRIPTOR_TYPES["attachment"] else stages, ffi.NULL)
                for (own_set, number, kind), count in slots
                if own_set == set_number
            ],
        )
        info = vk.VkDescriptorSetLayoutCreateInfo(bindingCount=len(bindings), pBindings=bindings)
        return self._device.make(owner, "DescriptorSetLayout", info)


def _state_of(draw: Draw) -> tuple[object, ...]:
    """All that a graphics pipeline and its render pass are built from."""
    feeds = tuple(replace(attribute, place=Place(0, 0)) for attribute in draw.attributes)
    targets = [
        one and (one.view.format, one.clear is None, one.blend, one.is_written) for one in (*draw.colours, draw.depth)
    ]
    inputs = [(one.view.format, one.view.attachment) for one in draw.bindings if one.kind == "attachment" and one.view]
    state = (draw.topology, draw.samples, draw.depth_test, draw.raster.cull, draw.raster.front)
    return draw.vertex, draw.fragment, feeds, tuple(targets), tuple(inputs), *state
