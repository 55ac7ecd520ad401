"""What a physical device is and offers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...info import QUEUES, DeviceInfo, Limits
from .api import call, ffi, lib, listed, query, text, vk
from .features import Features, switched_on
from .instance import VULKAN_1_1, Instance, extension_names
from .matrices import matrix_shapes
from .offers import offers

_KINDS = {
    vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: "discrete",
    vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: "integrated",
    vk.VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU: "virtual",
    vk.VK_PHYSICAL_DEVICE_TYPE_CPU: "software",
}
_DRIVER_ID_MESA_KOSMICKRISP = 28
_TRANSLATORS = {
    vk.VK_DRIVER_ID_MOLTENVK: "MoltenVK",
    vk.VK_DRIVER_ID_MESA_DOZEN: "Dozen",
    _DRIVER_ID_MESA_KOSMICKRISP: "KosmicKrisp",
}
# robustBufferAccess stays off, because it slows shaders down.
_CORE_FEATURES = (
    "shaderFloat64",
    "shaderInt64",
    "shaderInt16",
    "largePoints",
    "shaderClipDistance",
    "shaderCullDistance",
    "fragmentStoresAndAtomics",
    "vertexPipelineStoresAndAtomics",
    *("independentBlend", "sampleRateShading", "multiDrawIndirect", "drawIndirectFirstInstance", "geometryShader"),
    *("imageCubeArray", "samplerAnisotropy", "textureCompressionBC", "shaderImageGatherExtended", "tessellationShader"),
    *("shaderResourceResidency", "shaderResourceMinLod", "shaderStorageImageMultisample", "fullDrawIndexUint32"),
    *(f"shaderStorageImage{what}" for what in ("ExtendedFormats", "ReadWithoutFormat", "WriteWithoutFormat")),
    *(
        f"shader{what}ArrayDynamicIndexing"
        for what in ("UniformBuffer", "SampledImage", "StorageBuffer", "StorageImage")
    ),
)
_ADDRESSES = ("BufferDeviceAddressFeatures", "VK_KHR_buffer_device_address", (1, 2))
#: VkPhysicalDevice<name> structs whose every supported feature is turned on, with the extension that brings
#: each (None is core 1.1) and the Vulkan version that made it core.
_FEATURE_STRUCTS: tuple[tuple[str, str | None, tuple[int, int] | None], ...] = (
    ("16BitStorageFeatures", None, (1, 1)),
    ("VariablePointersFeatures", None, (1, 1)),
    ("ShaderDrawParametersFeatures", None, (1, 1)),
    ("MultiviewFeatures", None, (1, 1)),
    _ADDRESSES,
    ("DescriptorIndexingFeatures", "VK_EXT_descriptor_indexing", (1, 2)),
    ("FragmentShadingRateFeaturesKHR", "VK_KHR_fragment_shading_rate", None),
    ("FragmentShaderBarycentricFeaturesKHR", "VK_KHR_fragment_shader_barycentric", None),
    ("FragmentShaderInterlockFeaturesEXT", "VK_EXT_fragment_shader_interlock", None),
    ("ComputeShaderDerivativesFeaturesNV", "VK_NV_compute_shader_derivatives", None),
    ("8BitStorageFeatures", "VK_KHR_8bit_storage", (1, 2)),
    ("ShaderFloat16Int8Features", "VK_KHR_shader_float16_int8", (1, 2)),
    ("ShaderAtomicInt64Features", "VK_KHR_shader_atomic_int64", (1, 2)),
    ("ScalarBlockLayoutFeatures", "VK_EXT_scalar_block_layout", (1, 2)),
    ("UniformBufferStandardLayoutFeatures", "VK_KHR_uniform_buffer_standard_layout", (1, 2)),
    ("ShaderSubgroupExtendedTypesFeatures", "VK_KHR_shader_subgroup_extended_types", (1, 2)),
    ("VulkanMemoryModelFeatures", "VK_KHR_vulkan_memory_model", (1, 2)),
    ("ShaderIntegerDotProductFeatures", "VK_KHR_shader_integer_dot_product", (1, 3)),
    ("ZeroInitializeWorkgroupMemoryFeatures", "VK_KHR_zero_initialize_workgroup_memory", (1, 3)),
    ("SubgroupSizeControlFeatures", "VK_EXT_subgroup_size_control", (1, 3)),
    ("ShaderDemoteToHelperInvocationFeatures", "VK_EXT_shader_demote_to_helper_invocation", (1, 3)),
    ("Maintenance4Features", "VK_KHR_maintenance4", (1, 3)),
    ("ShaderAtomicFloatFeaturesEXT", "VK_EXT_shader_atomic_float", None),
    ("ShaderAtomicFloat2FeaturesEXT", "VK_EXT_shader_atomic_float2", None),
    ("ShaderClockFeaturesKHR", "VK_KHR_shader_clock", None),
    ("WorkgroupMemoryExplicitLayoutFeaturesKHR", "VK_KHR_workgroup_memory_explicit_layout", None),
    ("CooperativeMatrixFeaturesKHR", "VK_KHR_cooperative_matrix", None),
    ("CooperativeMatrix2FeaturesNV", "VK_NV_cooperative_matrix2", None),
    ("ShaderBfloat16FeaturesKHR", "VK_KHR_shader_bfloat16", None),
)
#: A validation layer built with older headers than these rejects the extension's struct, so it stays off.
_FIRST_REVISION: dict[str, int] = {
    "VK_KHR_cooperative_matrix": 255,
    "VK_NV_cooperative_matrix2": 300,
    "VK_KHR_shader_bfloat16": 311,
}
_PLAIN_EXTENSIONS = (
    "VK_KHR_portability_subset",
    "VK_KHR_shader_float_controls",
    "VK_KHR_shader_non_semantic_info",
    "VK_EXT_memory_budget",
    "VK_EXT_descriptor_indexing",
    # Fragment shading rates build on it.
    "VK_KHR_create_renderpass2",
    # DXC decorates with these when it is asked for reflection.
    "VK_GOOGLE_hlsl_functionality1",
    "VK_GOOGLE_user_type",
    "VK_EXT_shader_subgroup_ballot",
    "VK_EXT_shader_subgroup_vote",
)
_SUBGROUP_OPERATIONS = (
    "BASIC",
    "VOTE",
    "ARITHMETIC",
    "BALLOT",
    "SHUFFLE",
    "SHUFFLE_RELATIVE",
    "CLUSTERED",
    "QUAD",
)


def physical_devices(instance: Instance) -> list["PhysicalDevice"]:
    """Those with Vulkan 1.1 and a compute queue."""
    found: list[PhysicalDevice] = []
    for handle in instance.physical_devices:
        properties = query("vkGetPhysicalDeviceProperties", "VkPhysicalDeviceProperties", handle)
        families = listed("vkGetPhysicalDeviceQueueFamilyProperties", "VkQueueFamilyProperties", handle)
        computing = [n for n, family in enumerate(families) if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT]
        if properties.apiVersion >= VULKAN_1_1 and computing:
            # The first is the general queue on every known driver; others only for their timestamps.
            general = min(computing, key=lambda n: not families[n].timestampValidBits)
            queues = {"general": general, **_narrow_queues(families, general)}
            device = PhysicalDevice(instance, handle, properties, queues, families[general])
            twins = sum(other.info._identity == device.info._identity for other in found)
            device.info = replace(device.info, _occurrence=twins)
            found.append(device)
    return found


def _narrow_queues(families: Any, general: int) -> dict[str, int]:
    """The first family that can only compute, and the first that can only copy."""
    incidental = vk.VK_QUEUE_TRANSFER_BIT | vk.VK_QUEUE_SPARSE_BINDING_BIT | lib.VK_QUEUE_PROTECTED_BIT
    found: dict[str, int] = {}
    for number, family in enumerate(families):
        abilities = family.queueFlags & ~incidental
        if abilities == vk.VK_QUEUE_COMPUTE_BIT and number != general:
            found.setdefault("compute", number)
        elif not abilities and family.queueFlags & vk.VK_QUEUE_TRANSFER_BIT:
            found.setdefault("transfer", number)
    return found


class PhysicalDevice:
    def __init__(
        self, instance: Instance, handle: Any, properties: Any, queue_families: dict[str, int], general: Any
    ) -> None:
        self.handle = handle
        self.queue_families = queue_families
        self.timestamp_bits: int = general.timestampValidBits
        self._draws = bool(general.queueFlags & vk.VK_QUEUE_GRAPHICS_BIT)
        self.tick_seconds: float = properties.limits.timestampPeriod * 1e-9
        self.memory = query("vkGetPhysicalDeviceMemoryProperties", "VkPhysicalDeviceMemoryProperties", handle)
        version = properties.apiVersion
        self._version = (version >> 22 & 0x7F, version >> 12 & 0x3FF, version & 0xFFF)
        self._offered = extension_names("vkEnumerateDeviceExtensionProperties", handle)
        if revision := instance.layer_revision:
            self._offered -= {name for name, first in _FIRST_REVISION.items() if revision < first}

        usable = [row for row in _FEATURE_STRUCTS if self._has(row[1], row[2])]
        if instance.renderdoc and not self._has_replayable_addresses():
            # RenderDoc asks for those wherever addresses are so much as mentioned.
            usable = [row for row in usable if row != _ADDRESSES]
        wanted = [extension for _, extension, core in usable if not self._has(None, core)] + [*_PLAIN_EXTENSIONS]
        self.extensions = [name for name in dict.fromkeys(wanted) if name in self._offered]
        self._feature_structs = [Features(name) for name, _, _ in usable]
        #: The head of a chain of everything that is to be turned on.
        self.features = self._filled("Features2", [features.struct for features in self._feature_structs])
        for name, _ in ffi.typeof(self.features.features).fields:
            if name not in _CORE_FEATURES:
                setattr(self.features.features, name, False)
        for struct in (features.struct for features in self._feature_structs):
            if hasattr(struct, "bufferDeviceAddress"):
                # Shaders have no use for these, and they may cost.
                struct.bufferDeviceAddressCaptureReplay = struct.bufferDeviceAddressMultiDevice = False
        self.info = self._describe(properties)
        if "cooperativeMatrix" in self.info.features:
            self.info = replace(self.info, matrices=matrix_shapes(instance, handle))
        # Only with one of these do the timestamps of different submissions have to be in order.
        if not self.enable("VK_EXT_calibrated_timestamps"):
            self.enable("VK_KHR_calibrated_timestamps")

    def _has(self, extension: str | None, core: tuple[int, int] | None) -> bool:
        return extension in self._offered or (core is not None and self._version[:2] >= core)

    def _has_replayable_addresses(self) -> bool:
        features = Features(_ADDRESSES[0])
        self._filled("Features2", [features.struct] * self._has(*_ADDRESSES[1:]))
        return bool(features.struct.bufferDeviceAddressCaptureReplay)

    def enable(self, extension: str) -> bool:
        """For one that shaders have no use for. False if it is not offered."""
        self.extensions += [extension] * (extension in self._offered)
        return extension in self._offered

    def can(self, image_format: int, feature: int) -> bool:
        offered = query("vkGetPhysicalDeviceFormatProperties", "VkFormatProperties", self.handle, image_format)
        return bool(offered.optimalTilingFeatures & feature)

    def _filled(self, name: str, chained: list[Any]) -> Any:
        head = getattr(vk, f"VkPhysicalDevice{name}")()
        for struct, following in zip([head, *chained], chained, strict=False):
            struct.pNext = ffi.cast("void*", ffi.addressof(following))
        call(f"vkGetPhysicalDevice{name}", self.handle, head)
        return head

    def _properties(self, name: str, extension: str | None = None, core: tuple[int, int] | None = (1, 1)) -> Any:
        """Left at zeros where the device does not know the struct."""
        struct = getattr(vk, f"VkPhysicalDevice{name}")()
        if self._has(extension, core):
            self._filled("Properties2", [struct])
        return struct

    def _describe(self, properties: Any) -> DeviceInfo:
        driver = self._properties("DriverProperties", "VK_KHR_driver_properties", (1, 2))
        ids = self._properties("IDProperties")
        subgroups = self._properties("SubgroupProperties")
        pci = self._properties("PCIBusInfoPropertiesEXT", "VK_EXT_pci_bus_info", None)
        address = f"{pci.pciDomain:04x}:{pci.pciBus:02x}:{pci.pciDevice:02x}.{pci.pciFunction:x}"
        heaps = self.memory.memoryHeaps[0 : self.memory.memoryHeapCount]
        # Vulkan demands one, but a driver that breaks this rule must not take the other devices off the list.
        local = [heap for heap in heaps if heap.flags & vk.VK_MEMORY_HEAP_DEVICE_LOCAL_BIT]
        limits = properties.limits
        features = frozenset([*self._feature_names(subgroups), *self.extensions])
        control = self._properties("SubgroupSizeControlProperties", "VK_EXT_subgroup_size_control", (1, 3))
        return DeviceInfo(
            api="vulkan",
            name=text(properties.deviceName),
            kind=_KINDS.get(properties.deviceType, "other"),
            driver=text(driver.driverName) or f"vendor {properties.vendorID:#x}",
            driver_version=text(driver.driverInfo) or f"{properties.driverVersion:#x}",
            api_version=self._version,
            uuid=bytes(ids.deviceUUID).hex(),
            pci=address if "VK_EXT_pci_bus_info" in self._offered else None,
            translated=_TRANSLATORS.get(driver.driverID),
            memory_bytes=max((heap.size for heap in local or heaps), default=0),
            subgroup_size=subgroups.subgroupSize,
            queues=tuple(name for name in QUEUES if name in self.queue_families),
            features=features,
            _chip=f"{properties.vendorID:04x}:{properties.deviceID:04x}",
            _offers=offers(self.handle, limits, control if "subgroupSizeControl" in features else None),
            limits=Limits(
                groups=tuple(limits.maxComputeWorkGroupCount),
                group_size=tuple(limits.maxComputeWorkGroupSize),
                group_threads=limits.maxComputeWorkGroupInvocations,
                shared_bytes=limits.maxComputeSharedMemorySize,
                storage_bytes=limits.maxStorageBufferRange,
                storage_alignment=limits.minStorageBufferOffsetAlignment,
                storage_buffers=limits.maxPerStageDescriptorStorageBuffers,
                uniform_bytes=limits.maxUniformBufferRange,
                uniform_buffers=limits.maxPerStageDescriptorUniformBuffers,
                push_bytes=limits.maxPushConstantsSize,
                descriptor_sets=limits.maxBoundDescriptorSets,
                allocation_bytes=self._properties("Maintenance3Properties").maxMemoryAllocationSize,
                image_side=min(limits.maxFramebufferWidth, limits.maxFramebufferHeight, limits.maxImageDimension2D),
            ),
        )

    def _feature_names(self, subgroups: Any) -> Iterator[str]:
        floats = self._properties("FloatControlsProperties", "VK_KHR_shader_float_controls", (1, 2))
        yield from (*switched_on(self.features.features), *switched_on(floats))
        for features in self._feature_structs:
            yield from features.switched_on()
        # Vulkan has no feature for these two.
        if self._draws:
            yield "graphicsQueue"
        if self.can(vk.VK_FORMAT_R32G32B32A32_SFLOAT, vk.VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BLEND_BIT):
            yield "blendFloat32"
        if subgroups.supportedStages & vk.VK_SHADER_STAGE_COMPUTE_BIT:
            names = (f"VK_SUBGROUP_FEATURE_{operation}_BIT" for operation in _SUBGROUP_OPERATIONS)
            yield from (name for name in names if subgroups.supportedOperations & getattr(vk, name))
