"""Debug names for objects and passes, as a frame debugger shows them."""

from typing import Any

from .api import check, ffi, lib, vk

_KINDS = {
    "VkBuffer": vk.VK_OBJECT_TYPE_BUFFER,
    "VkImage": vk.VK_OBJECT_TYPE_IMAGE,
    "VkPipeline": vk.VK_OBJECT_TYPE_PIPELINE,
}


class Labels:
    """Without an instance it does nothing, so that frames that no debugger sees hold no extra commands."""

    def __init__(self, device: Any, instance: Any = None) -> None:
        self._device = device
        self._is_on = instance is not None
        if self._is_on:
            self._set_name, self._begin, self._end = (
                ffi.cast(f"PFN_{name}", lib.vkGetInstanceProcAddr(instance, name.encode()))
                for name in (
                    "vkSetDebugUtilsObjectNameEXT",
                    "vkCmdBeginDebugUtilsLabelEXT",
                    "vkCmdEndDebugUtilsLabelEXT",
                )
            )

    def name(self, kind: str, handle: Any, name: str) -> None:
        if self._is_on:
            text, number = _text(name), int(ffi.cast("uint64_t", handle))
            info = vk.VkDebugUtilsObjectNameInfoEXT(objectType=_KINDS[kind], objectHandle=number, pObjectName=text)
            check("vkSetDebugUtilsObjectNameEXT", self._set_name(self._device, ffi.addressof(info)))

    def begin(self, commands: Any, name: str) -> None:
        if self._is_on:
            text = _text(name)
            label = vk.VkDebugUtilsLabelEXT(pLabelName=text)
            self._begin(commands, ffi.addressof(label))

    def end(self, commands: Any) -> None:
        if self._is_on:
            self._end(commands)


def _text(name: str) -> Any:
    return ffi.new("char[]", name.encode(errors="replace"))
