"""Compute pipelines, built once for each program and set of bindings."""

import itertools
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from ..job.plan import Binding, Dispatch, Program
from .api import call, create, ffi, lib, vk
from .logical import Device

COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT


def descriptor_type(binding: Binding) -> int:
    return int(vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER if binding.is_uniform else vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER)


@dataclass(frozen=True)
class Pipeline:
    handle: Any
    layout: Any
    set_layouts: Any


class Pipelines:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._owner = ExitStack()
        self._built: dict[Any, Pipeline] = {}

    def __len__(self) -> int:
        return len(self._built)

    def get(self, dispatch: Dispatch) -> Pipeline:
        slots = tuple((binding.set, binding.number, descriptor_type(binding)) for binding in dispatch.bindings)
        key = (dispatch.program, slots, len(dispatch.push))
        if key not in self._built:
            self._built[key] = self._build(*key)
            self._device.heartbeat()
        return self._built[key]

    def clear(self) -> None:
        self._built.clear()
        self._owner.close()

    def _build(self, program: Program, slots: tuple[tuple[int, int, int], ...], push_bytes: int) -> Pipeline:
        device = self._device
        sets = range(max((slot[0] + 1 for slot in slots), default=0))
        set_layouts = ffi.new("VkDescriptorSetLayout[]", [self._set_layout(number, slots) for number in sets])
        push_range = vk.VkPushConstantRange(stageFlags=COMPUTE, size=push_bytes)
        layout_info = vk.VkPipelineLayoutCreateInfo(
            setLayoutCount=len(sets),
            pSetLayouts=set_layouts,
            pushConstantRangeCount=int(push_bytes > 0),
            pPushConstantRanges=push_range,
        )
        layout = device.make(self._owner, "PipelineLayout", layout_info)

        module_info = vk.VkShaderModuleCreateInfo(codeSize=len(program.code), pCode=program.code)
        module = device.make(self._owner, "ShaderModule", module_info)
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
        flags = lib.VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT * program.full_subgroups
        stage = vk.VkPipelineShaderStageCreateInfo(
            flags=flags, stage=COMPUTE, module=module, pName=program.entry, pSpecializationInfo=constants
        )
        info = vk.VkComputePipelineCreateInfo(
            flags=lib.VK_PIPELINE_CREATE_DISPATCH_BASE_BIT, stage=stage, layout=layout
        )
        handle = create("vkCreateComputePipelines", "VkPipeline", device.handle, None, 1, info, None)
        self._owner.callback(call, "vkDestroyPipeline", device.handle, handle, None)
        return Pipeline(handle, layout, set_layouts)

    def _set_layout(self, set_number: int, slots: tuple[tuple[int, int, int], ...]) -> Any:
        bindings = ffi.new(
            "VkDescriptorSetLayoutBinding[]",
            [(number, kind, 1, COMPUTE, ffi.NULL) for own_set, number, kind in slots if own_set == set_number],
        )
        info = vk.VkDescriptorSetLayoutCreateInfo(bindingCount=len(bindings), pBindings=bindings)
        return self._device.make(self._owner, "DescriptorSetLayout", info)
