"""Pipelines, built once for each program, set of bindings and drawing state."""

import itertools
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from ...job.plan import BindingKind, Dispatch, Draw, Program
from .api import call, create, ffi, lib, vk
from .graphics import graphics_pipeline, render_pass
from .logical import LogicalDevice

_COMPUTE, _VERTEX, _FRAGMENT = (
    vk.VK_SHADER_STAGE_COMPUTE_BIT,
    vk.VK_SHADER_STAGE_VERTEX_BIT,
    vk.VK_SHADER_STAGE_FRAGMENT_BIT,
)
#: A binding's set, number and descriptor type.
_Slots = tuple[tuple[int, int, int], ...]


DESCRIPTOR_TYPES: dict[BindingKind, int] = {
    "storage": vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
    "uniform": vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
}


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
        self._owner = ExitStack()
        self._built: dict[Any, Pipeline] = {}

    def __len__(self) -> int:
        return len(self._built)

    def get(self, step: Dispatch | Draw) -> Pipeline:
        slots = tuple((binding.set, binding.number, DESCRIPTOR_TYPES[binding.kind]) for binding in step.bindings)
        key = (step.program if isinstance(step, Dispatch) else _state_of(step), slots, len(step.push))
        if key not in self._built:
            self._built[key] = pipeline = self._build(step, slots)
            self._owner.callback(call, "vkDestroyPipeline", self._device.handle, pipeline.handle, None)
            self._device.labels.name("VkPipeline", pipeline.handle, step.name)
            self._device.watchdog.heartbeat()
        return self._built[key]

    def clear(self) -> None:
        self._built.clear()
        self._owner.close()

    def _build(self, step: Dispatch | Draw, slots: _Slots) -> Pipeline:
        device = self._device
        stages = _COMPUTE if isinstance(step, Dispatch) else _VERTEX | _FRAGMENT
        sets = range(max((slot[0] + 1 for slot in slots), default=0))
        set_layouts = ffi.new("VkDescriptorSetLayout[]", [self._set_layout(number, slots, stages) for number in sets])
        push_range = vk.VkPushConstantRange(stageFlags=stages, size=len(step.push))
        layout_info = vk.VkPipelineLayoutCreateInfo(
            setLayoutCount=len(sets),
            pSetLayouts=set_layouts,
            pushConstantRangeCount=int(bool(step.push)),
            pPushConstantRanges=push_range,
        )
        layout = device.make(self._owner, "PipelineLayout", layout_info)
        held: list[Any] = []
        if isinstance(step, Draw):
            own_pass = render_pass(device, self._owner, step)
            shaders = [self._stage(step.vertex, _VERTEX, held), self._stage(step.fragment, _FRAGMENT, held)]
            handle = graphics_pipeline(device, step, shaders, layout, own_pass)
            return Pipeline(handle, layout, set_layouts, stages, vk.VK_PIPELINE_BIND_POINT_GRAPHICS, own_pass)
        stage = self._stage(step.program, _COMPUTE, held)
        info = vk.VkComputePipelineCreateInfo(
            flags=lib.VK_PIPELINE_CREATE_DISPATCH_BASE_BIT, stage=stage, layout=layout
        )
        handle = create("vkCreateComputePipelines", "VkPipeline", device.handle, None, 1, info, None)
        return Pipeline(handle, layout, set_layouts, stages, vk.VK_PIPELINE_BIND_POINT_COMPUTE)

    def _stage(self, program: Program, stage: int, held: list[Any]) -> Any:
        """`held` receives what the struct points to."""
        module_info = vk.VkShaderModuleCreateInfo(codeSize=len(program.code), pCode=program.code)
        module = self._device.make(self._owner, "ShaderModule", module_info)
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
        held += [values, entries, data, constants]
        flags = lib.VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT * program.full_subgroups
        return vk.VkPipelineShaderStageCreateInfo(
            flags=flags, stage=stage, module=module, pName=program.entry, pSpecializationInfo=constants
        )

    def _set_layout(self, set_number: int, slots: _Slots, stages: int) -> Any:
        bindings = ffi.new(
            "VkDescriptorSetLayoutBinding[]",
            [(number, kind, 1, stages, ffi.NULL) for own_set, number, kind in slots if own_set == set_number],
        )
        info = vk.VkDescriptorSetLayoutCreateInfo(bindingCount=len(bindings), pBindings=bindings)
        return self._device.make(self._owner, "DescriptorSetLayout", info)


def _state_of(draw: Draw) -> tuple[object, ...]:
    """All that a graphics pipeline and its render pass are built from."""
    feeds = tuple(replace(attribute, buffer=0) for attribute in draw.attributes)
    target = (draw.dtype, draw.depth, draw.has_depth, draw.blend, draw.clear is None)
    return draw.vertex, draw.fragment, feeds, draw.topology, *target
