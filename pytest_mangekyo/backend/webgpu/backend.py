"""WebGPU behind the protocol."""

from collections.abc import Sequence
from contextlib import ExitStack

from ...errors import GpuError, Unsupported
from ...info import DeviceInfo
from ...job.plan import Step
from ...shader.wgsl.syntax import parsed
from ..protocol import Backend, Timer
from ..settings import Settings
from ..watchdog import Watchdog
from . import native
from .adapters import adapters
from .device import Device
from .frame import WebGpuFrame
from .memory import WebGpuMemory
from .pipelines import WebGpuPipelines
from .programs import source_for_wgpu


class WebGpuBackend(Backend):
    @staticmethod
    def devices(settings: Settings) -> list[DeviceInfo]:
        if not (found := [info for _, info in adapters()]):
            raise Unsupported(
                "wgpu finds no device. It needs a Vulkan, Direct3D 12 or Metal driver: install your GPU vendor's, "
                "or Mesa's software one (apt-get install libvulkan1 mesa-vulkan-drivers)"
            )
        return found

    def __init__(self, wanted: DeviceInfo, settings: Settings, watchdog: Watchdog) -> None:
        for adapter, info in adapters():
            if (info._identity, info._route, info._occurrence) == (wanted._identity, wanted._route, wanted._occurrence):
                self._device = Device(adapter, wanted, watchdog)
                break
        else:
            raise GpuError("wgpu no longer lists this device")
        self._memory = WebGpuMemory(self._device)
        self._pipelines = WebGpuPipelines(self._device)

    @property
    def timer(self) -> Timer:
        return Timer(native.tick_seconds(self._device.handle), 64 * ("timestamp-query" in self._device.info.features))

    @property
    def memory(self) -> WebGpuMemory:
        return self._memory

    def bind(self, owner: ExitStack, steps: Sequence[Step]) -> WebGpuFrame:
        return WebGpuFrame(self._device, owner, self._pipelines, self._memory, steps)

    def check(self) -> None:
        """wgpu always validates."""
        native.raise_objections()

    def objection_to(self, name: str, wgsl: str) -> str | None:
        try:
            self._pipelines.module(name, source_for_wgpu(parsed(wgsl)))
        except GpuError as error:
            return str(error)
        return None

    def census(self) -> dict[str, int]:
        return {"buffers": len(self._memory.resources), "pipelines": len(self._pipelines)}

    def release(self) -> None:
        self._memory.free_all()
        self._pipelines.clear()
        # wgpu frees memory when it is next polled.
        native.poll(self._device.handle)

    def close(self) -> None:
        self.release()
        self.check()
        self._device.close()


BACKEND = WebGpuBackend
