"""CUDA behind the protocol."""

from collections.abc import Sequence
from contextlib import ExitStack

from ...errors import GpuError, Unsupported
from ...info import DeviceInfo
from ...job.plan import Step
from ..protocol import Backend, Timer
from ..settings import Settings
from ..watchdog import Watchdog
from . import driver
from .description import described
from .frame import CudaFrame
from .memory import CudaMemory
from .modules import CudaModules
from .stream import TICK_SECONDS, Stream


class CudaBackend(Backend):
    @staticmethod
    def devices(settings: Settings) -> list[DeviceInfo]:
        try:
            if not (cards := driver.cards()):
                raise Unsupported("NVIDIA's driver finds none")
        except Unsupported as absence:
            raise Unsupported(f"CUDA needs an NVIDIA card, and {absence}") from None
        return list(map(described, cards))

    def __init__(self, wanted: DeviceInfo, settings: Settings, watchdog: Watchdog) -> None:
        if not (found := [info for info in self.devices(settings) if info._identity == wanted._identity]):
            raise GpuError("CUDA no longer lists this device")
        self._info = found[0]
        driver.enter(self._info._place)
        self._memory = CudaMemory(self._info, Stream(watchdog))
        self._modules = CudaModules(self._info.api_version[:2])

    @property
    def timer(self) -> Timer:
        return Timer(TICK_SECONDS, 64)

    @property
    def memory(self) -> CudaMemory:
        return self._memory

    def bind(self, owner: ExitStack, steps: Sequence[Step]) -> CudaFrame:
        return CudaFrame(self._info, owner, self._memory, self._modules, steps)

    def check(self) -> None:
        """CUDA has no validation, but the guards round the buffers are always looked at."""
        self._memory.check_guards()

    def flush_prints(self) -> None:
        self._memory.stream.flush_prints()

    def census(self) -> dict[str, int]:
        return {"buffers": len(self._memory.buffers), "pipelines": len(self._modules.used)}

    def release(self) -> None:
        self._memory.release()
        self._modules.used.clear()

    def close(self) -> None:
        self.release()


BACKEND = CudaBackend
