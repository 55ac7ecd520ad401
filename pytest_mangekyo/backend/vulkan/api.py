"""The `vulkan` binding, less its traps.

Its wrappers raise KeyError for some result codes and cost microseconds, so calls go to the library itself.
Its structs do not keep alive what is nested in them by value, so callers hold every struct in a local.
"""

from typing import Any

from ...errors import GpuError, Unsupported
from . import HOW_TO_GET_A_DRIVER

try:
    import vulkan as vk
except OSError:
    raise Unsupported(f"the Vulkan loader is not installed. {HOW_TO_GET_A_DRIVER}") from None

__all__ = ["CallFailed", "call", "check", "create", "ffi", "lib", "listed", "query", "text", "vk"]

ffi: Any = vk.ffi
lib: Any = vk.lib

_MEANINGS = {
    vk.VK_ERROR_DEVICE_LOST: "the device was lost",
    vk.VK_ERROR_OUT_OF_DEVICE_MEMORY: "out of device memory",
    vk.VK_ERROR_OUT_OF_HOST_MEMORY: "out of host memory",
}


class CallFailed(GpuError):
    result = 0


def check(function: str, result: int | None) -> None:
    if result is not None and result < 0:
        code = ffi.typeof("VkResult").elements.get(result, result)
        error = CallFailed(f"{_MEANINGS.get(result, 'a Vulkan call failed')} ({function} returned {code})")
        error.result = result
        raise error


def call(function: str, *args: Any) -> Any:
    """None stands for a null pointer, and a struct for its address."""
    result = getattr(lib, function)(*map(_argument, args))
    check(function, result)
    return result


def create(function: str, handle_type: str, *args: Any) -> Any:
    """For a function whose last argument receives a handle."""
    handle = ffi.new(f"{handle_type}*")
    call(function, *args, handle)
    return handle[0]


def query(function: str, struct_type: str, *args: Any) -> Any:
    """For a function whose last argument is a struct to fill."""
    struct = ffi.new(f"{struct_type}*")
    call(function, *args, struct)
    return struct


def listed(function: str, item_type: str, *args: Any) -> Any:
    """For a function that is called once for a count and again for the items. Keep the array while using them."""
    count = ffi.new("uint32_t*")
    call(function, *args, count, None)
    items = ffi.new(f"{item_type}[]", count[0])
    call(function, *args, count, items)
    return items


def text(characters: Any) -> str:
    return str(ffi.string(characters).decode(errors="replace"))


def _argument(value: Any) -> Any:
    if value is None:
        return ffi.NULL
    if isinstance(value, ffi.CData) and ffi.typeof(value).kind == "struct":
        return ffi.addressof(value)
    return value
