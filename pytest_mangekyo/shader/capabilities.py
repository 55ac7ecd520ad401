"""What a device must offer for each SPIR-V capability. ci/khronos-tables holds the table to vk.xml."""

import functools
from pathlib import Path

#: By capability: any one of these features, properties or extensions. Empty is core Vulkan 1.1.
NEEDS: dict[str, tuple[str, ...]] = {
    "Matrix": (),
    "Shader": (),
    "Float16": ("shaderFloat16",),
    "Float64": ("shaderFloat64",),
    "Int64": ("shaderInt64",),
    "Int64Atomics": ("shaderBufferInt64Atomics", "shaderSharedInt64Atomics"),
    "Int16": ("shaderInt16",),
    "ClipDistance": ("shaderClipDistance",),
    "CullDistance": ("shaderCullDistance",),
    "Int8": ("shaderInt8",),
    "DerivativeControl": (),
    **dict.fromkeys(("InputAttachment", "ImageQuery", "Sampled1D", "Image1D", "SampledBuffer", "ImageBuffer"), ()),
    "StorageImageExtendedFormats": (),
    "Geometry": ("geometryShader",),
    "Tessellation": ("tessellationShader",),
    "ImageGatherExtended": ("shaderImageGatherExtended",),
    "StorageImageMultisample": ("shaderStorageImageMultisample",),
    "ImageMSArray": ("shaderStorageImageMultisample",),
    "ImageCubeArray": ("imageCubeArray",),
    "SampledCubeArray": ("imageCubeArray",),
    "SampleRateShading": ("sampleRateShading",),
    "InterpolationFunction": ("sampleRateShading",),
    "SparseResidency": ("shaderResourceResidency",),
    "MinLod": ("shaderResourceMinLod",),
    "StorageImageReadWithoutFormat": ("shaderStorageImageReadWithoutFormat",),
    "StorageImageWriteWithoutFormat": ("shaderStorageImageWriteWithoutFormat",),
    "MultiView": ("multiview",),
    "FragmentShadingRateKHR": ("pipelineFragmentShadingRate",),
    "FragmentBarycentricKHR": ("fragmentShaderBarycentric",),
    "StorageInputOutput16": ("storageInputOutput16",),
    "PhysicalStorageBufferAddresses": ("bufferDeviceAddress",),
    "RuntimeDescriptorArray": ("runtimeDescriptorArray",),
    "ShaderNonUniform": ("VK_EXT_descriptor_indexing",),
    **{
        f"{kind}Array{how}Indexing": (f"shader{kind}Array{how}Indexing",)
        for kind in (
            *("UniformBuffer", "SampledImage", "StorageBuffer", "StorageImage"),
            *("InputAttachment", "UniformTexelBuffer", "StorageTexelBuffer"),
        )
        for how in ("Dynamic", "NonUniform")
    },
    "ComputeDerivativeGroupQuadsKHR": ("computeDerivativeGroupQuads",),
    "ComputeDerivativeGroupLinearKHR": ("computeDerivativeGroupLinear",),
    "FragmentShaderPixelInterlockEXT": ("fragmentShaderPixelInterlock",),
    "FragmentShaderSampleInterlockEXT": ("fragmentShaderSampleInterlock",),
    "CooperativeMatrixTensorAddressingNV": ("cooperativeMatrixTensorAddressing",),
    "TensorAddressingNV": ("cooperativeMatrixTensorAddressing",),
    "CooperativeMatrixBlockLoadsNV": ("cooperativeMatrixBlockLoads",),
    "GroupNonUniform": ("VK_SUBGROUP_FEATURE_BASIC_BIT",),
    "GroupNonUniformVote": ("VK_SUBGROUP_FEATURE_VOTE_BIT",),
    "GroupNonUniformArithmetic": ("VK_SUBGROUP_FEATURE_ARITHMETIC_BIT",),
    "GroupNonUniformBallot": ("VK_SUBGROUP_FEATURE_BALLOT_BIT",),
    "GroupNonUniformShuffle": ("VK_SUBGROUP_FEATURE_SHUFFLE_BIT",),
    "GroupNonUniformShuffleRelative": ("VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT",),
    "GroupNonUniformClustered": ("VK_SUBGROUP_FEATURE_CLUSTERED_BIT",),
    "GroupNonUniformQuad": ("VK_SUBGROUP_FEATURE_QUAD_BIT",),
    "SubgroupBallotKHR": ("VK_EXT_shader_subgroup_ballot",),
    "DrawParameters": ("shaderDrawParameters",),
    "WorkgroupMemoryExplicitLayoutKHR": ("workgroupMemoryExplicitLayout",),
    "WorkgroupMemoryExplicitLayout8BitAccessKHR": ("workgroupMemoryExplicitLayout8BitAccess",),
    "WorkgroupMemoryExplicitLayout16BitAccessKHR": ("workgroupMemoryExplicitLayout16BitAccess",),
    "SubgroupVoteKHR": ("VK_EXT_shader_subgroup_vote",),
    "StorageBuffer16BitAccess": ("storageBuffer16BitAccess",),
    "UniformAndStorageBuffer16BitAccess": ("uniformAndStorageBuffer16BitAccess",),
    "StoragePushConstant16": ("storagePushConstant16",),
    "DeviceGroup": (),
    "VariablePointersStorageBuffer": ("variablePointersStorageBuffer",),
    "VariablePointers": ("variablePointers",),
    "StorageBuffer8BitAccess": ("storageBuffer8BitAccess",),
    "UniformAndStorageBuffer8BitAccess": ("uniformAndStorageBuffer8BitAccess",),
    "StoragePushConstant8": ("storagePushConstant8",),
    "DenormPreserve": tuple(f"shaderDenormPreserveFloat{bits}" for bits in (16, 32, 64)),
    "DenormFlushToZero": tuple(f"shaderDenormFlushToZeroFloat{bits}" for bits in (16, 32, 64)),
    "SignedZeroInfNanPreserve": tuple(f"shaderSignedZeroInfNanPreserveFloat{bits}" for bits in (16, 32, 64)),
    "RoundingModeRTE": tuple(f"shaderRoundingModeRTEFloat{bits}" for bits in (16, 32, 64)),
    "RoundingModeRTZ": tuple(f"shaderRoundingModeRTZFloat{bits}" for bits in (16, 32, 64)),
    "ShaderClockKHR": ("shaderSubgroupClock", "shaderDeviceClock"),
    "BFloat16TypeKHR": ("shaderBFloat16Type",),
    "BFloat16DotProductKHR": ("shaderBFloat16DotProduct",),
    "BFloat16CooperativeMatrixKHR": ("shaderBFloat16CooperativeMatrix",),
    "VulkanMemoryModel": ("vulkanMemoryModel",),
    "VulkanMemoryModelDeviceScope": ("vulkanMemoryModelDeviceScope",),
    "DemoteToHelperInvocation": ("shaderDemoteToHelperInvocation",),
    "CooperativeMatrixReductionsNV": ("cooperativeMatrixReductions",),
    "CooperativeMatrixConversionsNV": ("cooperativeMatrixConversions",),
    "CooperativeMatrixPerElementOperationsNV": ("cooperativeMatrixPerElementOperations",),
    "AtomicFloat32MinMaxEXT": ("shaderBufferFloat32AtomicMinMax", "shaderSharedFloat32AtomicMinMax"),
    "AtomicFloat64MinMaxEXT": ("shaderBufferFloat64AtomicMinMax", "shaderSharedFloat64AtomicMinMax"),
    "AtomicFloat16MinMaxEXT": ("shaderBufferFloat16AtomicMinMax", "shaderSharedFloat16AtomicMinMax"),
    "DotProductInputAll": ("shaderIntegerDotProduct",),
    "DotProductInput4x8Bit": ("shaderIntegerDotProduct",),
    "DotProductInput4x8BitPacked": ("shaderIntegerDotProduct",),
    "DotProduct": ("shaderIntegerDotProduct",),
    "CooperativeMatrixKHR": ("cooperativeMatrix",),
    "AtomicFloat32AddEXT": ("shaderBufferFloat32AtomicAdd", "shaderSharedFloat32AtomicAdd"),
    "AtomicFloat64AddEXT": ("shaderBufferFloat64AtomicAdd", "shaderSharedFloat64AtomicAdd"),
    "AtomicFloat16AddEXT": ("shaderBufferFloat16AtomicAdd", "shaderSharedFloat16AtomicAdd"),
}

#: The Vulkan version that first takes each SPIR-V version above 1.3.
VULKAN_FOR_SPIRV = {(1, 4): (1, 2), (1, 5): (1, 2), (1, 6): (1, 3)}


@functools.cache
def _names() -> dict[str, str]:
    return dict(line.split() for line in Path(__file__).with_name("capability_names.txt").read_text().splitlines())


def capability_name(number: int) -> str:
    """Khronos's name for it, or the number itself if it is newer than our list."""
    return _names().get(str(number), str(number))
