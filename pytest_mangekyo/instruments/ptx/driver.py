"""The CUDA driver, through cuda-bindings. It runs only in the child."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cuda.bindings import driver as cu

from ...errors import GpuError, Unsupported
from .assembly import Rejected
from .card import CudaCard

if TYPE_CHECKING:
    from numpy.typing import NDArray

_LOG_BYTES = 8192
_ABSENT = ("CUDA_ERROR_NO_DEVICE", "CUDA_ERROR_STUB_LIBRARY")
_REFUSED = ("CUDA_ERROR_INVALID_PTX", "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "CUDA_ERROR_NO_BINARY_FOR_GPU")


def _call(name: str, *arguments: Any) -> Any:
    status, *results = getattr(cu, name)(*arguments)
    if status != cu.CUresult.CUDA_SUCCESS:
        raise GpuError(f"{name} failed with {status.name}")
    return results[0] if len(results) == 1 else results


def _start() -> None:
    try:
        (status,) = cu.cuInit(0)
    except (RuntimeError, OSError):
        # cuda-bindings loads the library at its first call.
        raise Unsupported("NVIDIA's driver is not installed") from None
    if status.name in _ABSENT:
        raise Unsupported(f"NVIDIA's driver finds none ({status.name})")
    if status != cu.CUresult.CUDA_SUCCESS:
        raise GpuError(f"cuInit failed with {status.name}")


def _card(ordinal: int) -> CudaCard:
    device = _call("cuDeviceGet", ordinal)

    def attribute(name: str) -> int:
        return _call("cuDeviceGetAttribute", getattr(cu.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}"), device)

    major, rest = divmod(_call("cuDriverGetVersion"), 1000)
    return CudaCard(
        ordinal=ordinal,
        name=_call("cuDeviceGetName", 256, device).partition(b"\0")[0].decode(errors="replace").strip(),
        uuid=bytes(_call("cuDeviceGetUuid", device).bytes).hex(),
        pci=f"{attribute('PCI_DOMAIN_ID'):04x}:{attribute('PCI_BUS_ID'):02x}:{attribute('PCI_DEVICE_ID'):02x}.0",
        memory_bytes=_call("cuDeviceTotalMem", device),
        is_integrated=bool(attribute("INTEGRATED")),
        architecture=10 * attribute("COMPUTE_CAPABILITY_MAJOR") + attribute("COMPUTE_CAPABILITY_MINOR"),
        hertz=1000 * attribute("CLOCK_RATE"),
        cuda=(major, rest // 10),
    )


def cards() -> list[CudaCard]:
    _start()
    return [_card(ordinal) for ordinal in range(_call("cuDeviceGetCount"))]


@dataclass(frozen=True)
class Launch:
    kernel: str
    threads: int
    passes: int
    trips: int


class CudaContext:
    """Everything on it ends with the process."""

    def __init__(self, ordinal: int, slot_bytes: int, clock_bytes: int) -> None:
        _start()
        self._context = _call("cuDevicePrimaryCtxRetain", _call("cuDeviceGet", ordinal))
        _call("cuCtxSetCurrent", self._context)
        self._memory = [_call("cuMemAlloc", size) for size in (slot_bytes, clock_bytes)]

    def assemble(self, ptx: str) -> bytes:
        """With the driver's own compiler. Any thread may call it."""
        _call("cuCtxSetCurrent", self._context)
        log, source, option = bytearray(_LOG_BYTES), ptx.encode() + b"\0", cu.CUjit_option
        options = [option.CU_JIT_ERROR_LOG_BUFFER, option.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]
        state = _call("cuLinkCreate", len(options), options, [log, len(log)])
        try:
            kind = cu.CUjitInputType.CU_JIT_INPUT_PTX
            _call("cuLinkAddData", state, kind, source, len(source), b"chain", 0, [], [])
            address, size = _call("cuLinkComplete", state)
            return ctypes.string_at(address, size)
        except GpuError as error:
            if str(error).endswith(_REFUSED):
                raise Rejected.of(log.partition(b"\0")[0].decode(errors="replace") or str(error)) from None
            raise
        finally:
            cu.cuLinkDestroy(state)

    @contextmanager
    def loaded(self, cubin: bytes) -> Iterator[Any]:
        module = _call("cuModuleLoadData", cubin)
        try:
            yield module
        finally:
            cu.cuModuleUnload(module)

    def run(self, module: Any, launch: Launch, slots: "NDArray[Any]", clocks: "NDArray[Any]") -> None:
        """As one block. Both arrays are sent, and then overwritten with what the kernel left."""
        pairs = list(zip(self._memory, (slots, clocks), strict=True))
        for memory, array in pairs:
            _call("cuMemcpyHtoD", memory, array.ctypes.data, array.nbytes)
        function = _call("cuModuleGetFunction", module, launch.kernel.encode())
        values = (*map(int, self._memory), launch.passes, launch.trips)
        types = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint32, ctypes.c_uint32)
        _call("cuLaunchKernel", function, 1, 1, 1, launch.threads, 1, 1, 0, 0, (values, types), 0)
        _call("cuCtxSynchronize")
        for memory, array in pairs:
            _call("cuMemcpyDtoH", array.ctypes.data, memory, array.nbytes)
