"""Which formats, sample counts and subgroup sizes a device offers."""

from collections.abc import Collection
from typing import Any

from ...info import Offers
from ...job.formats import FORMATS
from .api import check, ffi, lib, query, vk

_IMAGE_FEATURES = {
    "sample": vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT,
    "filter": vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT,
    "store": vk.VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT,
    "draw": vk.VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT | vk.VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT,
    "blend": vk.VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BLEND_BIT,
}
_BUFFER_FEATURES = {
    "texels": vk.VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT,
    "storage_texels": vk.VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT,
    "vertex": vk.VK_FORMAT_FEATURE_VERTEX_BUFFER_BIT,
}
STAGE_BITS = {
    "compute": vk.VK_SHADER_STAGE_COMPUTE_BIT,
    "vertex": vk.VK_SHADER_STAGE_VERTEX_BIT,
    "fragment": vk.VK_SHADER_STAGE_FRAGMENT_BIT,
}
_POWERS_OF_TWO = [1 << bits for bits in range(8)]


def format_number(name: str) -> int:
    return int(getattr(vk, f"VK_FORMAT_{name}"))


def image_usage(abilities: Collection[str], is_depth: bool, shape: str = "2d") -> int:
    """All that a later job might want, but for storage."""
    usage = vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT
    if "draw" in abilities and shape == "2d":
        target = vk.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT if is_depth else vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT
        usage |= target | vk.VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT
    return int(usage | vk.VK_IMAGE_USAGE_SAMPLED_BIT * ("sample" in abilities))


def offers(handle: Any, limits: Any, control: Any | None) -> Offers:
    """`control` are the properties of subgroup size control, if the device has that."""
    numbers = {
        name: getattr(limits, name) for name, field in ffi.typeof(limits).fields if field.type.kind == "primitive"
    }
    formats, samples = {}, {}
    for name, texel in FORMATS.items():
        found = query("vkGetPhysicalDeviceFormatProperties", "VkFormatProperties", handle, format_number(name))
        formats[name] = frozenset(
            [ability for ability, bits in _IMAGE_FEATURES.items() if found.optimalTilingFeatures & bits]
            + [ability for ability, bits in _BUFFER_FEATURES.items() if found.bufferFeatures & bits]
        )
        if "draw" in formats[name]:
            image = ffi.new("VkImageFormatProperties*")
            kind = (vk.VK_IMAGE_TYPE_2D, vk.VK_IMAGE_TILING_OPTIMAL, image_usage(formats[name], texel.is_depth), 0)
            result = lib.vkGetPhysicalDeviceImageFormatProperties(handle, format_number(name), *kind, image)
            # With this one the counts are zero. Any other error must not pass for a lack.
            if result != vk.VK_ERROR_FORMAT_NOT_SUPPORTED:
                check("vkGetPhysicalDeviceImageFormatProperties", result)
            samples[name] = frozenset(count for count in _POWERS_OF_TWO if image.sampleCounts & count)
    sizes = {}
    if control is not None:
        numbers["maxComputeWorkgroupSubgroups"] = control.maxComputeWorkgroupSubgroups
        each = frozenset(size for size in _POWERS_OF_TWO if control.minSubgroupSize <= size <= control.maxSubgroupSize)
        sizes = {stage: each for stage, bit in STAGE_BITS.items() if control.requiredSubgroupSizeStages & bit}
    return Offers(numbers, formats, samples, sizes)
