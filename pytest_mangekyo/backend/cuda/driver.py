"""The CUDA driver, for the back end and for the PTX timer. It runs only in a child."""

import contextlib
import ctypes
from typing import Any

from cuda.bindings import driver

from ...errors import GpuError, Unsupported
from .card import CudaCard

cu = driver
_LOG_BYTES = 8192
_ABSENT = ("CUDA_ERROR_NO_DEVICE", "CUDA_ERROR_STUB_LIBRARY")
_REFUSED = ("CUDA_ERROR_INVALID_PTX", "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "CUDA_ERROR_NO_BINARY_FOR_GPU")


class DriverRefusal(GpuError):
    """`log` is what the driver's compiler said, if it refused some PTX."""

    def __init__(self, message: str, status: str = "") -> None:
        super().__init__(message)
        self.status, self.log = status, ""

    def about(self, work: str) -> GpuError:
        meaning = cu.cuGetErrorString(getattr(cu.CUresult, self.status))[1].decode()
        return GpuError(f"{work} failed: {meaning} ({self.status})")


def call(name: str, *arguments: Any) -> Any:
    status, *results = getattr(cu, name)(*arguments)
    if status:
        raise DriverRefusal(f"{name} failed with {status.name}", status.name)
    return results[0] if len(results) == 1 else results


def attribute(ordinal: int, name: str) -> int:
    wanted = getattr(cu.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
    return call("cuDeviceGetAttribute", wanted, call("cuDeviceGet", ordinal))


def cards() -> list[CudaCard]:
    _start()
    return [_card(ordinal) for ordinal in range(call("cuDeviceGetCount"))]


def enter(ordinal: int) -> None:
    """The calling thread works on that card from now on. All that is made there ends with the process."""
    _start()
    call("cuCtxSetCurrent", call("cuDevicePrimaryCtxRetain", call("cuDeviceGet", ordinal)))


def assemble(ptx: str) -> bytes:
    """A cubin, from the driver's own compiler."""
    log, source, option = bytearray(_LOG_BYTES), ptx.encode() + b"\0", cu.CUjit_option
    options = [option.CU_JIT_ERROR_LOG_BUFFER, option.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]
    state = call("cuLinkCreate", len(options), options, [log, len(log)])
    try:
        call("cuLinkAddData", state, cu.CUjitInputType.CU_JIT_INPUT_PTX, source, len(source), b"kernel", 0, [], [])
        address, size = call("cuLinkComplete", state)
        return ctypes.string_at(address, size)
    except DriverRefusal as refusal:
        said = log.partition(b"\0")[0].decode(errors="replace").strip()
        refusal.log = said or str(refusal) * (refusal.status in _REFUSED)
        raise
    finally:
        cu.cuLinkDestroy(state)


def _start() -> None:
    try:
        call("cuInit", 0)
    except (RuntimeError, OSError):
        # cuda-bindings loads the library at its first call.
        raise Unsupported("NVIDIA's driver is not installed") from None
    except DriverRefusal as refusal:
        if refusal.status in _ABSENT:
            raise Unsupported(f"NVIDIA's driver finds none ({refusal.status})") from None
        raise


def _card(ordinal: int) -> CudaCard:
    device = call("cuDeviceGet", ordinal)
    domain, bus, slot = (attribute(ordinal, f"PCI_{part}_ID") for part in ("DOMAIN", "BUS", "DEVICE"))
    major, minor = (attribute(ordinal, f"COMPUTE_CAPABILITY_{part}") for part in ("MAJOR", "MINOR"))
    release, rest = divmod(call("cuDriverGetVersion"), 1000)
    return CudaCard(
        ordinal=ordinal,
        name=call("cuDeviceGetName", 256, device).partition(b"\0")[0].decode(errors="replace").strip(),
        uuid=bytes(call("cuDeviceGetUuid", device).bytes).hex(),
        pci=f"{domain:04x}:{bus:02x}:{slot:02x}.0",
        memory_bytes=call("cuDeviceTotalMem", device),
        is_integrated=bool(attribute(ordinal, "INTEGRATED")),
        architecture=10 * major + minor,
        hertz=1000 * attribute(ordinal, "CLOCK_RATE"),
        cuda=(release, rest // 10),
        release=_release(),
    )


def _release() -> str:
    """Many releases of the driver run one CUDA, and only NVML tells them apart."""
    import pynvml

    with contextlib.suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        return str(pynvml.nvmlSystemGetDriverVersion())
    return ""
