"""Lists the devices from a short-lived child, so that a broken driver cannot take pytest down."""

import sys
from typing import Any

from ..errors import GpuError, Unsupported
from ..info import DeviceInfo
from ..process.child import Child, ChildLost
from .naming import named

_PATIENCE_SECONDS = 60
_HOW_TO_GET_A_DRIVER = {
    "darwin": "Install MoltenVK (brew install molten-vk vulkan-loader) and pass --gpu-translated.",
    "win32": "Install your GPU vendor's driver, which includes the loader.",
}.get(
    sys.platform,
    "Install the loader and your GPU's driver or lavapipe, the software one: "
    "apt-get install libvulkan1 mesa-vulkan-drivers (Debian, Ubuntu), "
    "dnf install vulkan-loader mesa-vulkan-drivers (Fedora), "
    "or pacman -S vulkan-icd-loader vulkan-swrast (Arch).",
)


def discover() -> list[DeviceInfo]:
    """Raises Unsupported if there is no device, and GpuError if a driver is broken."""
    try:
        devices = named(_ask("devices"))
        if not devices:
            raise Unsupported("no device offers Vulkan 1.1 and a compute queue")
    except Unsupported as absence:
        raise Unsupported(f"{absence}. {_HOW_TO_GET_A_DRIVER}") from None
    return devices


def can_validate() -> bool:
    return bool(_ask("can_validate"))


def _ask(question: str) -> Any:
    child = Child("pytest_mangekyo.vk.service:Discovery")
    try:
        return child.call(question, patience=_PATIENCE_SECONDS)
    except ChildLost as loss:
        raise GpuError(f"while listing the devices, a Vulkan driver {loss}") from None
    finally:
        child.kill()
