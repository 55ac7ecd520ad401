"""The descriptor sets of a step."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from ...job.plan import COMPARISONS, Binding, BindingKind, Sampler
from .api import call, ffi, vk
from .images import GENERAL
from .logical import LogicalDevice
from .memory import VulkanMemory
from .offers import format_number

DESCRIPTOR_TYPES: dict[BindingKind, int] = {
    "storage": vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
    "uniform": vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
    "image": vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
    "texture": vk.VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE,
    "combined": vk.VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
    "sampler": vk.VK_DESCRIPTOR_TYPE_SAMPLER,
    "texels": vk.VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER,
    "storage_texels": vk.VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER,
    "attachment": vk.VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT,
}
_WRAPS = {"repeat": "REPEAT", "mirror": "MIRRORED_REPEAT", "clamp": "CLAMP_TO_EDGE", "border": "CLAMP_TO_BORDER"}
_BORDERS = {"transparent": "TRANSPARENT_BLACK", "black": "OPAQUE_BLACK", "white": "OPAQUE_WHITE"}


def descriptor_sets(
    device: LogicalDevice, owner: ExitStack, memory: VulkanMemory, bindings: Sequence[Binding], layouts: Any
) -> Any:
    if not bindings:
        return ffi.new("VkDescriptorSet[]", 0)
    # The array stands for its pipeline: while the key holds it, no other can have its address.
    sets = device.shelf.lend(owner, (layouts,), partial(_allocated, device, bindings, layouts))
    samplers = {one: _sampler(device, owner, one) for one in {binding.sampler for binding in bindings} if one}
    writes, held = ffi.new("VkWriteDescriptorSet[]", len(bindings)), []
    for write, binding in zip(writes, bindings, strict=True):
        write.sType, write.descriptorType = vk.VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, DESCRIPTOR_TYPES[binding.kind]
        write.dstSet, write.dstBinding, write.dstArrayElement = sets[binding.set], binding.number, binding.element
        write.descriptorCount = 1
        if binding.kind in ("storage", "uniform"):
            window = (memory.handle(binding.resource), binding.offset, binding.size)
            write.pBufferInfo = info = ffi.new("VkDescriptorBufferInfo*", window)
        elif binding.kind in ("texels", "storage_texels"):
            write.pTexelBufferView = info = ffi.new("VkBufferView*", _texel_view(device, owner, memory, binding))
        else:
            view = memory.image(binding.resource).view(binding.view) if binding.view else ffi.NULL
            sampler = samplers[binding.sampler] if binding.sampler else ffi.NULL
            write.pImageInfo = info = ffi.new("VkDescriptorImageInfo*", (sampler, view, GENERAL))
        held.append(info)
    call("vkUpdateDescriptorSets", device.handle, len(writes), writes, 0, None)
    return sets


def _allocated(device: LogicalDevice, bindings: Sequence[Binding], layouts: Any, owner: ExitStack) -> Any:
    sets = ffi.new("VkDescriptorSet[]", len(layouts))
    sizes = ffi.new("VkDescriptorPoolSize[]", [(DESCRIPTOR_TYPES[binding.kind], 1) for binding in bindings])
    pool_info = vk.VkDescriptorPoolCreateInfo(maxSets=len(sets), poolSizeCount=len(sizes), pPoolSizes=sizes)
    allocation = vk.VkDescriptorSetAllocateInfo(
        descriptorPool=device.make(owner, "DescriptorPool", pool_info),
        descriptorSetCount=len(sets),
        pSetLayouts=layouts,
    )
    call("vkAllocateDescriptorSets", device.handle, allocation, sets)
    return sets


def _texel_view(device: LogicalDevice, owner: ExitStack, memory: VulkanMemory, binding: Binding) -> Any:
    assert binding.view
    info = vk.VkBufferViewCreateInfo(
        buffer=memory.handle(binding.resource),
        format=format_number(binding.view.format),
        offset=binding.offset,
        range=binding.size,
    )
    return device.make(owner, "BufferView", info)


def _sampler(device: LogicalDevice, owner: ExitStack, sampler: Sampler) -> Any:
    magnify, minify, between = (word.upper() for word in sampler.filters)
    u, v, w = (getattr(vk, f"VK_SAMPLER_ADDRESS_MODE_{_WRAPS[word]}") for word in sampler.wraps)
    border = f"VK_BORDER_COLOR_{'INT' if sampler.for_integers else 'FLOAT'}_{_BORDERS[sampler.border]}"
    info = vk.VkSamplerCreateInfo(
        magFilter=getattr(vk, f"VK_FILTER_{magnify}"),
        minFilter=getattr(vk, f"VK_FILTER_{minify}"),
        mipmapMode=getattr(vk, f"VK_SAMPLER_MIPMAP_MODE_{between}"),
        addressModeU=u,
        addressModeV=v,
        addressModeW=w,
        anisotropyEnable=sampler.anisotropy > 1,
        maxAnisotropy=sampler.anisotropy,
        compareEnable=bool(sampler.compare),
        compareOp=COMPARISONS.index(sampler.compare or "never"),
        maxLod=vk.VK_LOD_CLAMP_NONE,
        borderColor=getattr(vk, border),
    )
    return device.make(owner, "Sampler", info)
