"""Whether a device can run a shader with these arguments at all."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..errors import Unsupported
from ..info import DeviceInfo
from ..shader.capabilities import NEEDS, VULKAN_FOR_SPIRV, capability_name
from ..shader.spirv import Module
from .arguments import Arguments
from .bound import Bound
from .formats import FORMATS
from .plan import Program
from .stages import ShaderStage
from .textures import Texture

#: What is needed, and the limit that it is held against by Vulkan's name.
Demand = tuple[str, float]
ONLY_WEBGPU = "which only WebGPU runs: pass --gpu-api webgpu"
ONLY_CUDA = "which only CUDA runs: pass --gpu-api cuda"
_ABILITIES = {
    "sample": "to sample",
    "filter": "to filter linearly",
    "store": "as a storage image",
    "draw": "to draw into",
    "blend": "to blend into",
    "texels": "in a texel buffer",
    "storage_texels": "in a storage texel buffer",
    "vertex": "as vertex data",
}
_COUNTED_AS = {
    "SampledImages": ("texture", "combined", "texels"),
    "StorageImages": ("image", "storage_texels"),
    "Samplers": ("sampler", "combined"),
    "InputAttachments": ("attachment",),
}


def require(name: str, missing: Iterable[str], device: DeviceInfo) -> None:
    if listed := "; ".join(dict.fromkeys(missing)):
        raise Unsupported(f"{device.id} lacks what {name} needs: {listed}")


def lacks(stage: ShaderStage, arguments: Arguments, device: DeviceInfo) -> Iterator[str]:
    if stage.program.language == "WGSL" and device.api != "webgpu":
        yield f"WGSL, {ONLY_WEBGPU}"
        return
    if device.api == "cuda":
        yield "SPIR-V: CUDA runs .cu, .ptx, .slang and .hlsl" if stage.kind == "compute" else "a graphics queue"
        return
    yield from _features(stage, device)
    yield from _limits(stage, arguments, device)
    for block in arguments.slots:
        for item in arguments.bound[block]:
            yield from _item_lacks(item, device)
            partners = [other for other in arguments.slots if block.meets(other)] or [block]
            samplers = [one.sampler for other in partners for one in arguments.bound[other] if one.sampler]
            if item.view and block.is_sampled and any(one.is_linear and not one.compare for one in samplers):
                yield from format_lacks(item.view.format, "filter", device)
    for buffer in arguments.uses:
        if isinstance(buffer, Texture):
            yield from texture_lacks(buffer, device)
    if any(getattr(part._root, "_is_addressed", False) for part, _ in arguments.reached):
        yield from missing_features(["bufferDeviceAddress"], device)


def program_for(stage: ShaderStage, device: DeviceInfo) -> Program:
    """A subgroup size is asked for only where the device has a choice."""
    program = stage.program
    is_offered = program.subgroup_size in device._offers.subgroup_sizes.get(stage.kind, ())
    return program if is_offered or not program.subgroup_size else replace(program, subgroup_size=None)


def missing_features(needed: Iterable[str], device: DeviceInfo) -> list[str]:
    return [name.replace("graphicsQueue", "a graphics queue") for name in needed if name not in device.features]


def format_lacks(name: str, ability: str, device: DeviceInfo) -> list[str]:
    return [] if ability in device._offers.formats.get(name, ()) else [f"the format {name} {_ABILITIES[ability]}"]


def exceeded(demands: Iterable[Demand], device: DeviceInfo) -> Iterator[str]:
    for limit, needed in demands:
        if needed > (offered := device._offers.limits.get(limit, math.inf)):
            yield f"{limit} of {needed:.12g} (it has {offered:.12g})"


def misaligned(limit: str, offset: int, alignment: float) -> list[str]:
    """Of a part of a buffer."""
    return [f"a {limit} that allows a part at byte {offset} (it is {alignment:g})"] if offset % alignment else []


def texture_lacks(texture: Texture, device: DeviceInfo) -> Iterator[str]:
    geometry, texel = texture._settled
    if geometry.shape != "buffer":
        side = (f"maxImageDimension{geometry.shape.upper()}", max(geometry.size))
        yield from exceeded([side, ("maxImageArrayLayers", geometry.layers)], device)
    if geometry.samples > 1 and geometry.samples not in device._offers.samples.get(texel.name, ()):
        yield f"{geometry.samples} samples a texel of {texel.name}"


def _item_lacks(item: Bound, device: DeviceInfo) -> Iterator[str]:
    limits = device._offers.limits
    if item.sampler and item.sampler.anisotropy > 1:
        yield from missing_features(["samplerAnisotropy"], device)
        yield from exceeded([("maxSamplerAnisotropy", item.sampler.anisotropy)], device)
    if item.view:
        abilities = {"image": "store", "attachment": "draw", "texture": "sample", "combined": "sample"}
        yield from format_lacks(item.view.format, abilities.get(item.kind, item.kind), device)
    if item.kind in ("texels", "storage_texels") and item.view:
        texels = item.size // FORMATS[item.view.format].nbytes(1, 1, 1)
        yield from exceeded([("maxTexelBufferElements", texels)], device)
    if item.offset:
        limit = f"min{'Texel' if item.view else item.kind.title()}BufferOffsetAlignment"
        yield from misaligned(limit, item.offset, limits.get(limit, device.limits.storage_alignment))


def _features(stage: ShaderStage, device: DeviceInfo) -> Iterator[str]:
    version = stage.module.version if isinstance(stage.module, Module) else (1, 0)
    vulkan = VULKAN_FOR_SPIRV.get(version, (1, 1))
    if device.api == "vulkan" and device.api_version[:2] < vulkan:
        yield "Vulkan {}.{}, for SPIR-V {}.{}".format(*vulkan, *version)
    exact = stage.interface.features if device.api == "vulkan" else ()
    yield from missing_features(exact, device)
    for capability in map(capability_name, sorted(stage.interface.capabilities)):
        if NEEDS[capability] and not any(one in device.features or one in exact for one in NEEDS[capability]):
            yield " or ".join(NEEDS[capability])
    if size := stage.program.subgroup_size:
        offered = device._offers.subgroup_sizes.get(stage.kind)
        # From SPIR-V 1.6 on, a device that has several sizes may pick any.
        is_steady = version < (1, 6) or "subgroupSizeControl" not in device.features or bool(offered)
        if size not in (offered or [device.subgroup_size] * is_steady):
            yield f"subgroups of {size} (it has {' or '.join(map(str, sorted(offered or [device.subgroup_size])))})"
        elif offered and stage.kind == "compute":
            subgroups = -(-math.prod(stage.interface.group_size) // size)
            yield from exceeded([("maxComputeWorkgroupSubgroups", subgroups)], device)


def _limits(stage: ShaderStage, arguments: Arguments, device: DeviceInfo) -> Iterator[str]:
    limits, interface, bindings = device.limits, stage.interface, arguments.bindings
    counts = Counter(str(binding.kind) for binding in bindings)
    demands = [
        ("maxComputeWorkGroupInvocations", math.prod(interface.group_size), limits.group_threads),
        *(
            (f"maxComputeWorkGroupSize[{axis}]", interface.group_size[axis], limits.group_size[axis])
            for axis in range(3)
        ),
        ("maxComputeSharedMemorySize", interface.shared_bytes, limits.shared_bytes),
        ("maxPushConstantsSize", len(arguments.push), limits.push_bytes),
        *(("maxUniformBufferRange", one.size, limits.uniform_bytes) for one in bindings if one.kind == "uniform"),
        ("maxPerStageDescriptorUniformBuffers", counts["uniform"], limits.uniform_buffers),
        ("maxPerStageDescriptorStorageBuffers", counts["storage"], limits.storage_buffers),
    ]
    for limit, needed, offered in demands:
        if needed > offered:
            yield f"{limit} of {needed} (it has {offered})"
    totals = ((what, sum(counts[kind] for kind in kinds)) for what, kinds in _COUNTED_AS.items())
    yield from exceeded(((f"maxPerStageDescriptor{what}", total) for what, total in totals), device)
