"""Lists the devices from a short-lived child, so that a broken driver cannot take pytest down."""

from ..backend import APIS
from ..backend.settings import Settings
from ..errors import GpuError
from ..info import DeviceInfo
from ..process.child import Child, ChildLost
from .connection import SERVICE, START_SECONDS
from .naming import named


def discover(settings: Settings | None = None, api: str = "vulkan") -> list[DeviceInfo]:
    """Raises Unsupported if there is no device, and GpuError if a driver is broken or a layer is missing."""
    child = Child(SERVICE)
    try:
        return named(child.call("devices", api, settings or Settings(), patience=START_SECONDS))
    except ChildLost as loss:
        raise GpuError(f"while listing the devices, a {APIS[api]} driver {loss}") from None
    finally:
        child.kill()
