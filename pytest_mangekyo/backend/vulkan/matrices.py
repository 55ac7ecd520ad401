"""The cooperative matrix shapes that a driver lists."""

from typing import Any

from ...info import MatrixShape
from .api import ffi, lib, listed, vk
from .instance import Instance

_FUNCTION = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"
#: By VkComponentTypeKHR.
_TYPES = {
    **dict(enumerate(("float16", "float32", "float64"))),
    **dict(enumerate((f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)), start=3)),
    1000141000: "bfloat16",
}


def matrix_shapes(instance: Instance, physical_device: Any) -> tuple[MatrixShape, ...]:
    """Those of a subgroup that have one type for both operands, one for the sums, and no saturation."""
    function = ffi.cast(f"PFN_{_FUNCTION}", lib.vkGetInstanceProcAddr(instance.handle, _FUNCTION.encode()))
    kind = vk.VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR
    entries = listed(
        _FUNCTION, "VkCooperativeMatrixPropertiesKHR", physical_device, pointer=function, structure_type=kind
    )
    shapes = (
        MatrixShape(entry.MSize, entry.NSize, entry.KSize, _TYPES[entry.AType], _TYPES[entry.CType])
        for entry in entries
        if entry.scope == vk.VK_SCOPE_SUBGROUP_KHR
        and not entry.saturatingAccumulation
        and entry.AType == entry.BType in _TYPES
        and entry.CType == entry.ResultType in _TYPES
    )
    return tuple(dict.fromkeys(shapes))
