"""What the current context's device is and offers, in the words that jobs are checked in, which are Vulkan's."""

import re
from collections.abc import Iterator
from typing import Any

import psutil

from ...info import DeviceInfo, Limits, Offers
from ...job.formats import FORMATS
from .api import array, asked, gl
from .formats import abilities, sample_counts
from .khronos import GL

#: OpenGL 4.5 has these on every device.
_FEATURES = (
    *("graphicsQueue", "shaderFloat64", "shaderClipDistance", "shaderCullDistance", "largePoints", "independentBlend"),
    *("fragmentStoresAndAtomics", "sampleRateShading", "multiDrawIndirect", "drawIndirectFirstInstance"),
    *("geometryShader", "tessellationShader", "imageCubeArray", "shaderImageGatherExtended", "fullDrawIndexUint32"),
    *("shaderStorageImageExtendedFormats", "shaderStorageImageWriteWithoutFormat", "blendFloat32"),
    *(
        f"shader{what}ArrayDynamicIndexing"
        for what in ("UniformBuffer", "SampledImage", "StorageBuffer", "StorageImage")
    ),
)
_BY_EXTENSION = {
    "GL_ARB_gpu_shader_int64": "shaderInt64",
    "GL_ARB_shader_ballot": "VK_EXT_shader_subgroup_ballot",
    "GL_ARB_shader_draw_parameters": "shaderDrawParameters",
    "GL_ARB_shader_group_vote": "VK_EXT_shader_subgroup_vote",
    "GL_ARB_texture_filter_anisotropic": "samplerAnisotropy",
    "GL_EXT_shader_image_load_formatted": "shaderStorageImageReadWithoutFormat",
    "GL_EXT_texture_compression_s3tc": "textureCompressionBC",
}
_SUBGROUPS = "GL_KHR_shader_subgroup"
#: In the order of their bits.
_SUBGROUP_OPERATIONS = ("BASIC", "VOTE", "ARITHMETIC", "BALLOT", "SHUFFLE", "SHUFFLE_RELATIVE", "CLUSTERED", "QUAD")
_LIMITS = {
    "maxImageDimension1D": GL.MAX_TEXTURE_SIZE,
    "maxImageDimension2D": GL.MAX_TEXTURE_SIZE,
    "maxImageDimension3D": GL.MAX_3D_TEXTURE_SIZE,
    "maxImageDimensionCube": GL.MAX_CUBE_MAP_TEXTURE_SIZE,
    "maxImageArrayLayers": GL.MAX_ARRAY_TEXTURE_LAYERS,
    "maxTexelBufferElements": GL.MAX_TEXTURE_BUFFER_SIZE,
    "maxColorAttachments": GL.MAX_DRAW_BUFFERS,
    "maxVertexInputAttributes": GL.MAX_VERTEX_ATTRIBS,
    "maxVertexInputBindings": GL.MAX_VERTEX_ATTRIB_BINDINGS,
    "maxVertexInputBindingStride": GL.MAX_VERTEX_ATTRIB_STRIDE,
    "minTexelBufferOffsetAlignment": GL.TEXTURE_BUFFER_OFFSET_ALIGNMENT,
    "minUniformBufferOffsetAlignment": GL.UNIFORM_BUFFER_OFFSET_ALIGNMENT,
    "minStorageBufferOffsetAlignment": GL.SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT,
}
#: Mesa's drivers that run on another API.
_TRANSLATORS = {"zink": "Zink", "D3D12": "D3D12"}
#: Sets are flattened, so their number costs nothing.
_SETS = 32
#: Mesa counts a buffer's bytes in 32 bits, and llvmpipe in 31.
_MESA_BYTES, _LLVMPIPE_BYTES = (1 << 32) - 4, (1 << 31) - 4
MEMORY_INFO = "GL_NVX_gpu_memory_info"


def limit(name: int) -> int:
    return int(asked(gl.GetInteger64v, name, letter="n"))


def described(context: Any, place: int) -> DeviceInfo:
    renderer, version, extensions = context.info["GL_RENDERER"], context.info["GL_VERSION"], context.extensions
    name = re.sub(r"(/(PCIe?|AGP|SSE2|NEON|integrated))+$", "", renderer)
    is_software = name.startswith(("llvmpipe", "softpipe"))
    # Such as "4.6.0 NVIDIA 580.65" and "4.5 (Core Profile) Mesa 22.3.6".
    release = re.sub(r"^[\d.]+\s*(\(?Core Profile( Context)?\)?|- Build)?\s*", "", version)
    driver = name.split()[0] if is_software else context.info["GL_VENDOR"].removesuffix(" Corporation")
    memory = limit(GL.GPU_MEMORY_INFO_DEDICATED_VIDMEM_NVX) << 10 if MEMORY_INFO in extensions else 0
    memory = psutil.virtual_memory().total if is_software else memory
    largest = _LLVMPIPE_BYTES if is_software else _MESA_BYTES if "Mesa" in release else memory or _MESA_BYTES
    formats = {each: abilities(each) for each in FORMATS}
    return DeviceInfo(
        api="opengl",
        name=name,
        kind="software" if is_software else "discrete" if driver == "NVIDIA" else "other",
        driver=driver,
        driver_version=release.removeprefix("NVIDIA "),
        api_version=(limit(GL.MAJOR_VERSION), limit(GL.MINOR_VERSION), 0),
        uuid=_uuid() if "GL_EXT_memory_object" in extensions else "",
        pci=None,
        translated=_TRANSLATORS.get(name.split()[0]),
        memory_bytes=memory,
        subgroup_size=limit(GL.SUBGROUP_SIZE_KHR) if _SUBGROUPS in extensions else 1,
        features=frozenset(_features(extensions)),
        limits=_limits(largest),
        _place=place,
        _offers=Offers(
            {name: limit(number) for name, number in _LIMITS.items()} | _anisotropy(extensions),
            formats,
            {each: sample_counts(each) for each, able in formats.items() if "draw" in able},
        ),
    )


def _uuid() -> str:
    uuid = array("B", bytes(GL.UUID_SIZE_EXT))
    gl.GetUnsignedBytei_vEXT(GL.DEVICE_UUID_EXT, 0, uuid)
    return bytes(uuid).hex() if any(uuid) else ""


def _anisotropy(extensions: set[str]) -> dict[str, int]:
    has_it = "GL_ARB_texture_filter_anisotropic" in extensions
    return {"maxSamplerAnisotropy": limit(GL.MAX_TEXTURE_MAX_ANISOTROPY)} if has_it else {}


def _features(extensions: set[str]) -> Iterator[str]:
    yield from _FEATURES
    yield from (feature for extension, feature in _BY_EXTENSION.items() if extension in extensions)
    if limit(GL.MAX_VERTEX_SHADER_STORAGE_BLOCKS):
        yield "vertexPipelineStoresAndAtomics"
    if limit(GL.MAX_IMAGE_SAMPLES) > 1:
        yield "shaderStorageImageMultisample"
    operations = limit(GL.SUBGROUP_SUPPORTED_FEATURES_KHR) if _SUBGROUPS in extensions else 0
    yield from (
        f"VK_SUBGROUP_FEATURE_{name}_BIT" for bit, name in enumerate(_SUBGROUP_OPERATIONS) if operations >> bit & 1
    )


def _limits(allocation_bytes: int) -> Limits:
    def by_axis(name: int) -> tuple[int, int, int]:
        x, y, z = (asked(gl.GetIntegeri_v, name, axis) for axis in range(3))
        return x, y, z

    return Limits(
        groups=by_axis(GL.MAX_COMPUTE_WORK_GROUP_COUNT),
        group_size=by_axis(GL.MAX_COMPUTE_WORK_GROUP_SIZE),
        group_threads=limit(GL.MAX_COMPUTE_WORK_GROUP_INVOCATIONS),
        shared_bytes=limit(GL.MAX_COMPUTE_SHARED_MEMORY_SIZE),
        storage_bytes=limit(GL.MAX_SHADER_STORAGE_BLOCK_SIZE),
        storage_alignment=limit(GL.SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT),
        storage_buffers=limit(GL.MAX_COMPUTE_SHADER_STORAGE_BLOCKS),
        uniform_bytes=limit(GL.MAX_UNIFORM_BLOCK_SIZE),
        # One holds the push constants, and one a dispatch's first group.
        uniform_buffers=limit(GL.MAX_COMPUTE_UNIFORM_BLOCKS) - 2,
        push_bytes=limit(GL.MAX_UNIFORM_BLOCK_SIZE),
        descriptor_sets=_SETS,
        allocation_bytes=allocation_bytes,
        image_side=min(map(limit, (GL.MAX_FRAMEBUFFER_WIDTH, GL.MAX_FRAMEBUFFER_HEIGHT, GL.MAX_TEXTURE_SIZE))),
    )
