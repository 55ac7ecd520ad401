"""The Vulkan instance, with the Khronos validation layer if it is asked for."""

import os
import sys
from collections.abc import Sequence
from typing import Any

from ...errors import GpuError, Unsupported
from . import HOW_TO_GET_A_DRIVER, renderdoc
from .api import CallFailed, call, create, ffi, listed, text, vk

VULKAN_1_1, VULKAN_1_3 = (1 << 22 | minor << 12 for minor in (1, 3))
_LAYER = "VK_LAYER_KHRONOS_validation"
_PORTABILITY = "VK_KHR_portability_enumeration"
_NO_DRIVER = (vk.VK_ERROR_INCOMPATIBLE_DRIVER, vk.VK_ERROR_INITIALIZATION_FAILED)
_MESSAGES_SHOWN = 5


def layer_revision(name: str) -> int | None:
    """The revision of the Vulkan headers that a layer was built with, if it is installed."""
    layers = listed("vkEnumerateInstanceLayerProperties", "VkLayerProperties")
    return next((layer.specVersion & 0xFFF for layer in layers if text(layer.layerName) == name), None)


def need_renderdoc() -> None:
    if layer_revision(renderdoc.LAYER) is None:
        raise GpuError(renderdoc.MISSING)


def extension_names(function: str, *args: Any) -> set[str]:
    extensions = listed(function, "VkExtensionProperties", *args, None)
    return {text(extension.extensionName) for extension in extensions}


class Instance:
    def __init__(self, validate: bool, captures: bool = False, surfaces: Sequence[str] = ()) -> None:
        """`captures` loads RenderDoc. `surfaces` are the extensions that windows need."""
        renderdoc.switch(captures)
        if captures:
            need_renderdoc()
        self._errors: list[str] = []
        self._messenger = None
        self.layer_revision = layer_revision(_LAYER) if validate else None
        if validate and self.layer_revision is None:
            raise GpuError(
                "--gpu-validate needs the Khronos validation layer: install the Vulkan SDK, or the package "
                "vulkan-validationlayers (Debian, Ubuntu) or vulkan-validation-layers (Fedora, Arch)"
            )
        # Without this setting, newer layers ignore what shaders read and write.
        os.environ.setdefault("VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "true")
        # Without this extension the loader hides MoltenVK.
        extensions = [*extension_names("vkEnumerateInstanceExtensionProperties") & {_PORTABILITY}]
        flags = vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if extensions else 0
        extensions += [*surfaces, *["VK_EXT_debug_utils"] * (validate or captures)]
        # pfnUserCallback also serves instance creation and destruction when it is chained in here.
        self._messenger_info = vk.VkDebugUtilsMessengerCreateInfoEXT(
            messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
            messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
            pfnUserCallback=self._on_message,
        )
        checks = vk.VkValidationFeaturesEXT(
            pNext=self._messenger_info,
            pEnabledValidationFeatures=[vk.VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT],
        )
        application = vk.VkApplicationInfo(pApplicationName="pytest-mangekyo", apiVersion=VULKAN_1_3)
        info = vk.VkInstanceCreateInfo(
            pNext=checks if validate else None,
            flags=flags,
            pApplicationInfo=application,
            ppEnabledLayerNames=[_LAYER] * validate,
            ppEnabledExtensionNames=extensions + ["VK_EXT_validation_features"] * validate,
        )
        try:
            self.handle = create("vkCreateInstance", "VkInstance", info, None)
            self.physical_devices = list(listed("vkEnumeratePhysicalDevices", "VkPhysicalDevice", self.handle))
        except CallFailed as error:
            if error.result in _NO_DRIVER:
                raise Unsupported(f"no Vulkan driver with a device was found. {HOW_TO_GET_A_DRIVER}") from None
            if error.result == vk.VK_ERROR_LAYER_NOT_PRESENT:
                raise GpuError(
                    "the validation layer failed to load; VK_LOADER_DEBUG=error vulkaninfo says why"
                ) from None
            raise
        if validate:
            make = vk.vkGetInstanceProcAddr(self.handle, "vkCreateDebugUtilsMessengerEXT")
            self._messenger = make(self.handle, self._messenger_info, None)
        self.renderdoc = renderdoc.RenderDoc() if captures else None

    def raise_validation_errors(self) -> None:
        errors, self._errors = list(dict.fromkeys(self._errors)), []
        if errors:
            more = [f"... and {len(errors) - _MESSAGES_SHOWN} more"] * (len(errors) > _MESSAGES_SHOWN)
            raise GpuError("\n".join([*errors[:_MESSAGES_SHOWN], *more]))

    def close(self) -> None:
        if self._messenger:
            vk.vkGetInstanceProcAddr(self.handle, "vkDestroyDebugUtilsMessengerEXT")(self.handle, self._messenger, None)
        call("vkDestroyInstance", self.handle, ffi.NULL)

    def _on_message(self, _severity: int, _kind: int, data: Any, _user_data: Any) -> int:
        self._errors.append(text(data.pMessage))
        # If the driver goes on to crash, this is what the parent has left to show.
        print(self._errors[-1], file=sys.stderr, flush=True)
        return int(vk.VK_FALSE)
