"""The `vulkan` binding, less its traps.

Its wrappers raise KeyError for some result codes and cost microseconds, so calls go to the library itself.
Its structs do not keep alive what is nested in them by value, so callers hold every struct in a local.
"""

from functools import partial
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
    vk.VK_ERROR_TOO_MANY_OBJECTS: "the driver allows no more objects of this kind",
    vk.VK_ERROR_MEMORY_MAP_FAILED: "the memory could not be mapped",
}
_LISTING_TRIES = 8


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


def listed(function: str, item_type: str, *args: Any, pointer: Any = None, structure_type: int | None = None) -> Any:
    """For a function that is called once for a count and again for the items. Keep the array while using them.

    An extension's function needs its `pointer`. The list may grow or shrink between the two calls.
    """
    ask, count = partial(pointer or getattr(lib, function), *map(_argument, args)), ffi.new("uint32_t*")
    for _ in range(_LISTING_TRIES):
        check(function, ask(count, ffi.NULL))
        room = count[0]
        items = ffi.new(f"{item_type}[]", room if structure_type is None else [[structure_type]] * room)
        if not room:
            return items
        check(function, result := ask(count, items))
        if result != vk.VK_INCOMPLETE:
            return items if count[0] == room else ffi.new(f"{item_type}[]", list(items)[: count[0]])
    raise GpuError(f"the driver never gave a whole list ({function} returned VK_INCOMPLETE {_LISTING_TRIES} times)")


def text(characters: Any) -> str:
    return str(ffi.string(characters).decode(errors="replace"))


def _argument(value: Any) -> Any:
    if value is None:
        return ffi.NULL
    if isinstance(value, ffi.CData) and ffi.typeof(value).kind == "struct":
        return ffi.addressof(value)
    return value
