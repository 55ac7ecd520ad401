"""Lists the devices from a short-lived child, so that a broken driver cannot take pytest down."""

import sys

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


def discover(validate: bool = False, renderdoc: bool = False, renderdoc_later: bool = False) -> list[DeviceInfo]:
    """Raises Unsupported if there is no device, and GpuError if a driver is broken or a layer is missing."""
    child = Child("pytest_mangekyo.play.session:Discovery")
    try:
        devices = named(child.call("devices", validate, renderdoc, renderdoc_later, patience=_PATIENCE_SECONDS))
        if not devices:
            raise Unsupported("no device offers Vulkan 1.1 and a compute queue")
    except Unsupported as absence:
        raise Unsupported(f"{absence}. {_HOW_TO_GET_A_DRIVER}") from None
    except ChildLost as loss:
        raise GpuError(f"while listing the devices, a Vulkan driver {loss}") from None
    finally:
        child.kill()
    return devices
