"""Feature structs by name, among them those that are newer than the binding."""

from collections.abc import Iterator
from typing import Any

from .api import ffi, vk

#: Each one's sType and members, from vulkan_core.h.
_NEWER = {
    # The binding has it, but with the sType of the properties.
    "FragmentShaderBarycentricFeaturesKHR": (1000203000, ("fragmentShaderBarycentric",)),
    "ShaderBfloat16FeaturesKHR": (
        1000141000,
        ("shaderBFloat16Type", "shaderBFloat16DotProduct", "shaderBFloat16CooperativeMatrix"),
    ),
    "CooperativeMatrix2FeaturesNV": (
        1000593000,
        (
            "cooperativeMatrixWorkgroupScope",
            "cooperativeMatrixFlexibleDimensions",
            "cooperativeMatrixReductions",
            "cooperativeMatrixConversions",
            "cooperativeMatrixPerElementOperations",
            "cooperativeMatrixTensorAddressing",
            "cooperativeMatrixBlockLoads",
        ),
    ),
}


def switched_on(struct: Any) -> Iterator[str]:
    """The names of a struct's VkBool32 members that are true."""
    for name, field in ffi.typeof(struct).fields:
        if field.type.kind == "primitive" and getattr(struct, name):
            yield name


class Features:
    """A VkPhysicalDevice<name>. `struct` goes into a pNext chain."""

    def __init__(self, name: str) -> None:
        self._name = name
        if name in _NEWER:
            structure_type, members = _NEWER[name]
            # A header, and more of them as room for the members.
            self._memory = ffi.new("VkBaseOutStructure[]", 1 + len(members))
            self.struct = self._memory[0]
            self.struct.sType = structure_type
        else:
            self.struct = getattr(vk, f"VkPhysicalDevice{name}")()

    def switched_on(self) -> Iterator[str]:
        if self._name not in _NEWER:
            return switched_on(self.struct)
        flags = ffi.cast("VkBool32*", self._memory + 1)
        return (member for number, member in enumerate(_NEWER[self._name][1]) if flags[number])
