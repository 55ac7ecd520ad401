"""wgpu's adapters, described under Vulkan's names, which jobs are checked against."""

import functools
from dataclasses import replace
from typing import Any

import wgpu
from wgpu.backends import wgpu_native
from wgpu.backends.wgpu_native.extras import set_instance_extras

from ...info import DeviceInfo, Limits, Offers
from ...job.formats import FORMATS
from . import native
from .formats import abilities, sample_counts

_KINDS = {"DiscreteGPU": "discrete", "IntegratedGPU": "integrated", "CPU": "software"}
#: Vulkan is the usual route, which an id leaves out. wgpu's route through OpenGL is not used: it loses devices.
_ROUTES = {"Vulkan": "", "D3D12": "dx12", "Metal": "metal"}
_TRANSLATORS = ("MoltenVK", "Dozen", "KosmicKrisp")
_SUBGROUP_OPERATIONS = ("BASIC", "VOTE", "ARITHMETIC", "BALLOT", "SHUFFLE", "SHUFFLE_RELATIVE")
_ALWAYS = (
    *("graphicsQueue", "fragmentStoresAndAtomics", "independentBlend", "sampleRateShading", "imageCubeArray"),
    *("samplerAnisotropy", "fullDrawIndexUint32", "shaderStorageImageExtendedFormats"),
    # These are made up for, by vertices.py and by a call for each draw.
    *("largePoints", "shaderDrawParameters", "multiDrawIndirect"),
)
#: Each of wgpu's features that is turned on, and what Vulkan calls it.
_FEATURES: dict[str, tuple[str, ...]] = {
    "shader-f16": ("shaderFloat16", "storageBuffer16BitAccess", "uniformAndStorageBuffer16BitAccess"),
    "shader-f64": ("shaderFloat64",),
    "shader-int64": ("shaderInt64",),
    "shader-int64-atomic-all-ops": ("shaderBufferInt64Atomics",),
    "shader-float32-atomic": ("shaderBufferFloat32AtomicAdd",),
    "subgroup": tuple(f"VK_SUBGROUP_FEATURE_{operation}_BIT" for operation in _SUBGROUP_OPERATIONS),
    "clip-distances": ("shaderClipDistance",),
    "vertex-writable-storage": ("vertexPipelineStoresAndAtomics",),
    "indirect-first-instance": ("drawIndirectFirstInstance",),
    "float32-blendable": ("blendFloat32",),
    "texture-compression-bc": ("textureCompressionBC",),
    **dict.fromkeys(("timestamp-query", "clear-texture", "mappable-primary-buffers", "subgroup-barrier"), ()),
    **dict.fromkeys(("float32-filterable", "depth32float-stencil8", "rg11b10ufloat-renderable"), ()),
    **dict.fromkeys(("bgra8unorm-storage", "texture-format16bit-norm", "texture-compression-bc-sliced-3d"), ()),
    **dict.fromkeys(("texture-adapter-specific-format-features", "texture-atomic", "primitive-index"), ()),
    **dict.fromkeys(("memory-decoration-coherent", "memory-decoration-volatile", "shader-early-depth-test"), ()),
}
_LIMITS = {
    **{f"maxImageDimension{rank}D": f"max-texture-dimension-{rank}d" for rank in (1, 2, 3)},
    "maxImageArrayLayers": "max-texture-array-layers",
    "maxColorAttachments": "max-color-attachments",
    "maxVertexInputAttributes": "max-vertex-attributes",
    "maxVertexInputBindings": "max-vertex-buffers",
    "maxVertexInputBindingStride": "max-vertex-buffer-array-stride",
    "minUniformBufferOffsetAlignment": "min-uniform-buffer-offset-alignment",
    "maxPerStageDescriptorSampledImages": "max-sampled-textures-per-shader-stage",
    "maxPerStageDescriptorStorageImages": "max-storage-textures-per-shader-stage",
    "maxPerStageDescriptorSamplers": "max-samplers-per-shader-stage",
}
#: WebGPU does not tell. This stands in for a card that Vulkan does not list either.
_ASSUMED_MEMORY = 2 << 30
#: Push constants and a piece's first group take one each.
_OWN_UNIFORMS = 2
#: A struct is bound with its padding, which its values do not reach into, so each buffer has this much more.
PADDING = 256


@functools.cache
def adapters() -> list[tuple[Any, DeviceInfo]]:
    set_instance_extras(backends=["Primary"])
    found: list[tuple[Any, DeviceInfo]] = []
    for adapter in wgpu.gpu.enumerate_adapters_sync():
        if adapter.info["backend_type"] in _ROUTES:
            info = _described(adapter)
            twins = sum((other._identity, other._route) == (info._identity, info._route) for _, other in found)
            found.append((adapter, replace(info, _occurrence=twins)))
    # They are about drivers that could not be used, and are not listed.
    native.forget_objections()
    return found


def wanted_features(adapter: Any) -> list[str]:
    return [feature for feature in _FEATURES if feature in adapter.features]


def _described(adapter: Any) -> DeviceInfo:
    info, features, limits = adapter.info, wanted_features(adapter), adapter.limits
    formats = {name: abilities(texel, features) for name, texel in FORMATS.items()}
    numbers = {name: limits[own] for name, own in _LIMITS.items()} | {"maxSamplerAnisotropy": 16}
    samples = {name: sample_counts(FORMATS[name], able) for name, able in formats.items()}
    smallest, largest = native.subgroup_sizes(adapter)
    x, y, z = (limits[f"max-compute-workgroup-size-{axis}"] for axis in "xyz")
    return DeviceInfo(
        api="webgpu",
        name=info["device"],
        kind=_KINDS.get(info["adapter_type"], "other"),
        driver=info["vendor"] or info["backend_type"],
        driver_version=f"{info['description']} (wgpu {wgpu_native.__version__})".lstrip(),
        api_version=(0, 0, 0),
        uuid="",
        pci=None,
        translated=next((name for name in _TRANSLATORS if name.lower() in info["vendor"].lower()), None),
        memory_bytes=_ASSUMED_MEMORY,
        # A shader cannot ask for a size, so none is promised where the driver has a choice.
        subgroup_size=largest if smallest == largest else 0,
        features=frozenset([*_ALWAYS, *features, *(name for feature in features for name in _FEATURES[feature])]),
        limits=Limits(
            groups=(limits["max-compute-workgroups-per-dimension"],) * 3,
            group_size=(x, y, z),
            group_threads=limits["max-compute-invocations-per-workgroup"],
            shared_bytes=limits["max-compute-workgroup-storage-size"],
            storage_bytes=limits["max-storage-buffer-binding-size"] & ~15,
            storage_alignment=limits["min-storage-buffer-offset-alignment"],
            storage_buffers=limits["max-storage-buffers-per-shader-stage"],
            uniform_bytes=limits["max-uniform-buffer-binding-size"],
            uniform_buffers=limits["max-uniform-buffers-per-shader-stage"] - _OWN_UNIFORMS,
            push_bytes=limits["max-uniform-buffer-binding-size"],
            descriptor_sets=limits["max-bind-groups"],
            allocation_bytes=(limits["max-buffer-size"] - PADDING) & ~15,
            image_side=limits["max-texture-dimension-2d"],
        ),
        _offers=Offers(numbers, formats, samples),
        _route=_ROUTES[info["backend_type"]],
    )
