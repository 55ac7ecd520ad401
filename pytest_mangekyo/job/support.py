"""Whether a device can run a shader at all."""

import math
from collections.abc import Iterator

from ..errors import Unsupported
from ..info import DeviceInfo
from ..shader.capabilities import NEEDS, VULKAN_FOR_SPIRV, capability_name
from ..shader.reflect import Interface
from .arguments import Arguments


def check_support(
    name: str, spirv_version: tuple[int, int], interface: Interface, arguments: Arguments, device: DeviceInfo
) -> None:
    missing = [*_features(spirv_version, interface, device), *_limits(interface, arguments, device)]
    if missing:
        raise Unsupported(f"{device.id} lacks what {name} needs: {'; '.join(dict.fromkeys(missing))}")


def _features(spirv_version: tuple[int, int], interface: Interface, device: DeviceInfo) -> Iterator[str]:
    vulkan = VULKAN_FOR_SPIRV.get(spirv_version, (1, 1))
    if device.api_version[:2] < vulkan:
        yield "Vulkan {}.{}, for SPIR-V {}.{}".format(*vulkan, *spirv_version)
    for capability in map(capability_name, sorted(interface.capabilities)):
        if capability not in NEEDS:
            yield f"SPIR-V capability {capability}, which pytest-mangekyo cannot turn on"
        elif NEEDS[capability] and device.features.isdisjoint(NEEDS[capability]):
            yield " or ".join(NEEDS[capability])


def _limits(interface: Interface, arguments: Arguments, device: DeviceInfo) -> Iterator[str]:
    limits = device.limits
    uniforms = [buffer._layout.nbytes for block, buffer in arguments.buffers.items() if block.kind == "uniform"]
    storages = {(block.set, block.binding) for block in arguments.buffers if block.kind == "storage"}
    demands = [
        ("maxComputeWorkGroupInvocations", math.prod(interface.group_size), limits.group_threads),
        *(
            (f"maxComputeWorkGroupSize[{axis}]", interface.group_size[axis], limits.group_size[axis])
            for axis in range(3)
        ),
        ("maxComputeSharedMemorySize", interface.shared_bytes, limits.shared_bytes),
        ("maxPushConstantsSize", len(arguments.push), limits.push_bytes),
        ("maxUniformBufferRange", max(uniforms, default=0), limits.uniform_bytes),
        ("maxPerStageDescriptorUniformBuffers", len(uniforms), limits.uniform_buffers),
        ("maxPerStageDescriptorStorageBuffers", len(storages), limits.storage_buffers),
        (
            "maxBoundDescriptorSets",
            max((block.set + 1 for block in arguments.buffers), default=0),
            limits.descriptor_sets,
        ),
    ]
    for limit, needed, offered in demands:
        if needed > offered:
            yield f"{limit} of {needed} (it has {offered})"
