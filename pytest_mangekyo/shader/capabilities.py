"""What a device must offer for each SPIR-V capability, after the Vulkan registry's `spirvcapabilities`."""

COOPERATIVE_MATRIX = 6022
#: By capability number: any one of these features, properties or extensions. Empty is core Vulkan 1.1.
NEEDS: dict[int, tuple[str, ...]] = {
    0: (),  # Matrix
    1: (),  # Shader
    9: ("shaderFloat16",),
    10: ("shaderFloat64",),
    11: ("shaderInt64",),
    12: ("shaderBufferInt64Atomics", "shaderSharedInt64Atomics"),
    22: ("shaderInt16",),
    32: ("shaderClipDistance",),
    33: ("shaderCullDistance",),
    39: ("shaderInt8",),
    51: (),  # DerivativeControl
    61: ("VK_SUBGROUP_FEATURE_BASIC_BIT",),
    62: ("VK_SUBGROUP_FEATURE_VOTE_BIT",),
    63: ("VK_SUBGROUP_FEATURE_ARITHMETIC_BIT",),
    64: ("VK_SUBGROUP_FEATURE_BALLOT_BIT",),
    65: ("VK_SUBGROUP_FEATURE_SHUFFLE_BIT",),
    66: ("VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT",),
    67: ("VK_SUBGROUP_FEATURE_CLUSTERED_BIT",),
    68: ("VK_SUBGROUP_FEATURE_QUAD_BIT",),
    4423: ("VK_EXT_shader_subgroup_ballot",),
    4427: ("shaderDrawParameters",),
    4428: ("workgroupMemoryExplicitLayout",),
    4429: ("workgroupMemoryExplicitLayout8BitAccess",),
    4430: ("workgroupMemoryExplicitLayout16BitAccess",),
    4431: ("VK_EXT_shader_subgroup_vote",),
    4433: ("storageBuffer16BitAccess",),
    4434: ("uniformAndStorageBuffer16BitAccess",),
    4435: ("storagePushConstant16",),
    4437: (),  # DeviceGroup
    4441: ("variablePointersStorageBuffer",),
    4442: ("variablePointers",),
    4448: ("storageBuffer8BitAccess",),
    4449: ("uniformAndStorageBuffer8BitAccess",),
    4450: ("storagePushConstant8",),
    4464: tuple(f"shaderDenormPreserveFloat{bits}" for bits in (16, 32, 64)),
    4465: tuple(f"shaderDenormFlushToZeroFloat{bits}" for bits in (16, 32, 64)),
    4466: tuple(f"shaderSignedZeroInfNanPreserveFloat{bits}" for bits in (16, 32, 64)),
    4467: tuple(f"shaderRoundingModeRTEFloat{bits}" for bits in (16, 32, 64)),
    4468: tuple(f"shaderRoundingModeRTZFloat{bits}" for bits in (16, 32, 64)),
    5055: ("shaderSubgroupClock", "shaderDeviceClock"),
    5116: ("shaderBFloat16Type",),
    5117: ("shaderBFloat16DotProduct",),
    5118: ("shaderBFloat16CooperativeMatrix",),
    5345: ("vulkanMemoryModel",),
    5346: ("vulkanMemoryModelDeviceScope",),
    5379: ("shaderDemoteToHelperInvocation",),
    5430: ("cooperativeMatrixReductions",),
    5431: ("cooperativeMatrixConversions",),
    5432: ("cooperativeMatrixPerElementOperations",),
    5612: ("shaderBufferFloat32AtomicMinMax", "shaderSharedFloat32AtomicMinMax"),
    5613: ("shaderBufferFloat64AtomicMinMax", "shaderSharedFloat64AtomicMinMax"),
    5616: ("shaderBufferFloat16AtomicMinMax", "shaderSharedFloat16AtomicMinMax"),
    6016: ("shaderIntegerDotProduct",),
    6017: ("shaderIntegerDotProduct",),
    6018: ("shaderIntegerDotProduct",),
    6019: ("shaderIntegerDotProduct",),
    COOPERATIVE_MATRIX: ("cooperativeMatrix",),
    6033: ("shaderBufferFloat32AtomicAdd", "shaderSharedFloat32AtomicAdd"),
    6034: ("shaderBufferFloat64AtomicAdd", "shaderSharedFloat64AtomicAdd"),
    6095: ("shaderBufferFloat16AtomicAdd", "shaderSharedFloat16AtomicAdd"),
}

#: The Vulkan version that first takes each SPIR-V version above 1.3.
VULKAN_FOR_SPIRV = {(1, 4): (1, 2), (1, 5): (1, 2), (1, 6): (1, 3)}
