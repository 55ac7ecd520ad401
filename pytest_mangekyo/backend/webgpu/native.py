"""wgpu's C interface, for what its Python one lacks or does too slowly, and its errors as ours.

Only this file and encoding.py touch wgpu's private parts.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import wgpu
from wgpu.backends.wgpu_native import GPUShaderModule, ffi, lib

from ...errors import GpuError

_FRAMING = re.compile(r"\A\s*Validation Error\s+Caused by:\s+(In wgpu\w+(, label = '.*')?\s+)?")


class _Objections(logging.Handler):
    """wgpu logs a lost device, and any error of a call that did not go through its Python interface."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


_OBJECTIONS = _Objections()
logging.getLogger("wgpu").addHandler(_OBJECTIONS)


def raise_objections(what: str = "wgpu objected") -> None:
    messages, _OBJECTIONS.messages = _OBJECTIONS.messages, []
    if messages:
        raise GpuError(f"{what}: " + "\n".join(dict.fromkeys(_FRAMING.sub("", one).rstrip() for one in messages)))


def forget_objections() -> None:
    _OBJECTIONS.messages.clear()


@contextmanager
def reporting(what: str) -> Iterator[None]:
    try:
        yield
    except wgpu.GPUError as error:
        _OBJECTIONS.messages.append(error.message)
    raise_objections(what)


def handle(thing: Any) -> Any:
    return thing._internal


def subgroup_sizes(adapter: Any) -> tuple[int, int]:
    info = ffi.new("WGPUAdapterInfo*")
    lib.wgpuAdapterGetInfo(handle(adapter), info)
    lib.wgpuAdapterInfoFreeMembers(info[0])
    return info.subgroupMinSize, info.subgroupMaxSize


def unchecked_module(device: Any, code: bytes) -> Any:
    """From SPIR-V, without the bounds checks and loop counters that wgpu would add and Vulkan does not."""
    words = ffi.from_buffer("uint32_t[]", code)
    source = ffi.new("WGPUShaderSourceSPIRV*", {"codeSize": len(words), "code": words})
    source.chain.sType = lib.WGPUSType_ShaderSourceSPIRV
    described = ffi.new("WGPUShaderModuleDescriptor*", {"nextInChain": ffi.addressof(source, "chain")})
    return GPUShaderModule("", lib.wgpuDeviceCreateShaderModuleTrusted(handle(device), described, 0), device)


class Completion:
    """Of all that has been submitted, or of mapping a buffer after that. Polling the device sets `status`.

    wgpu's own promises start a thread that waits for the newest submission, which holds up the next.
    """

    #: Keeps each alive until it is called back.
    _waiting: "dict[int, Completion]" = {}  # noqa: RUF012

    def __init__(self, device: Any, mapped: tuple[Any, int] | None) -> None:
        self.status: int | None = None
        self._waiting[id(self)] = self
        info = {"mode": lib.WGPUCallbackMode_AllowProcessEvents, "userdata1": ffi.cast("void*", id(self))}
        if mapped:
            lib.wgpuBufferMapAsync(handle(mapped[0]), lib.WGPUMapMode_Read, 0, mapped[1], info | {"callback": _MAPPED})
        else:
            lib.wgpuQueueOnSubmittedWorkDone(handle(device.queue), info | {"callback": _DONE})

    @property
    def has_failed(self) -> bool:
        return self.status not in (None, lib.WGPUMapAsyncStatus_Success, lib.WGPUQueueWorkDoneStatus_Success)

    @classmethod
    def _called_back(cls, status: int, _message: Any, number: Any, _unused: Any) -> None:
        cls._waiting.pop(int(ffi.cast("uintptr_t", number))).status = status


_MAPPED = ffi.callback("WGPUBufferMapCallback", Completion._called_back)
_DONE = ffi.callback("WGPUQueueWorkDoneCallback", Completion._called_back)


def taken_from(buffer: Any, nbytes: int) -> bytearray:
    """The contents of a mapped buffer, which is then unmapped."""
    contents = bytearray(ffi.buffer(lib.wgpuBufferGetConstMappedRange(handle(buffer), 0, nbytes), nbytes))
    lib.wgpuBufferUnmap(handle(buffer))
    return contents


def submit(device: Any, commands: Any) -> Any:
    """Returns the submission's index, for `poll`."""
    index = lib.wgpuQueueSubmitForIndex(handle(device.queue), 1, [commands])
    lib.wgpuCommandBufferRelease(commands)
    return ffi.new("WGPUSubmissionIndex*", index)


def poll(device: Any, until: Any = None) -> None:
    """Makes the callbacks that are due. With a submission's index, it first waits for that, without a limit."""
    lib.wgpuDevicePoll(handle(device), until is not None, ffi.NULL if until is None else until)


def tick_seconds(device: Any) -> float:
    return lib.wgpuQueueGetTimestampPeriod(handle(device.queue)) * 1e-9
