"""Makes a device report the least that Vulkan 1.1 demands: "Required Limits", no feature and no extension."""

VULKAN_1_1 = 1 << 22 | 1 << 12
LIMITS = {
    **dict.fromkeys((f"maxImageDimension{shape}" for shape in ("1D", "2D", "Cube")), 4096),
    **dict.fromkeys(("maxFramebufferWidth", "maxFramebufferHeight"), 4096),
    **dict.fromkeys(("maxImageDimension3D", "maxImageArrayLayers"), 256),
    **dict.fromkeys((f"min{kind}BufferOffsetAlignment" for kind in ("Texel", "Uniform", "Storage")), 256),
    **dict.fromkeys((f"maxPerStageDescriptor{kind}" for kind in ("Samplers", "SampledImages")), 16),
    **dict.fromkeys((f"maxPerStageDescriptorStorage{kind}" for kind in ("Buffers", "Images")), 4),
    **dict.fromkeys(("maxBoundDescriptorSets", "maxColorAttachments", "maxFragmentOutputAttachments"), 4),
    **dict.fromkeys(("maxUniformBufferRange", "maxComputeSharedMemorySize"), 16384),
    **dict.fromkeys(("maxPushConstantsSize", "maxComputeWorkGroupInvocations"), 128),
    "maxPerStageDescriptorUniformBuffers": 12,
    "maxTexelBufferElements": 65536,
    "maxStorageBufferRange": 1 << 27,
    "maxComputeWorkGroupCount": (65535,) * 3,
    "maxComputeWorkGroupSize": (128, 128, 64),
    "maxViewportDimensions": (4096, 4096),
}


class LeastLibrary:
    def __init__(self, real, ffi):
        self._real, self._ffi = real, ffi

    def __getattr__(self, name):
        return getattr(self._real, name)

    def vkGetPhysicalDeviceProperties(self, device, properties):
        self._real.vkGetPhysicalDeviceProperties(device, properties)
        properties.apiVersion = VULKAN_1_1
        for name, value in LIMITS.items():
            setattr(properties.limits, name, value)

    def vkGetPhysicalDeviceProperties2(self, device, properties):
        self._real.vkGetPhysicalDeviceProperties2(device, properties)
        subgroups = self._ffi.cast("VkPhysicalDeviceSubgroupProperties*", properties.pNext)
        if subgroups.sType == self._real.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES:
            subgroups.supportedOperations = self._real.VK_SUBGROUP_FEATURE_BASIC_BIT

    def vkGetPhysicalDeviceFeatures2(self, device, features):
        """They all stay off."""

    def vkEnumerateDeviceExtensionProperties(self, device, layer, count, extensions):
        count[0] = 0
        return 0
