"""Vulkan behind the protocol."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Self, cast

from ...errors import GpuError, Unsupported
from ...info import DeviceInfo
from ...job.plan import Step
from ...job.viewing import Sharing, Showing
from ..protocol import Backend, Frame, Timer
from ..settings import Settings
from ..watchdog import Watchdog
from . import HOW_TO_GET_A_DRIVER, renderdoc
from .display import Display
from .frame import VulkanFrame
from .instance import Instance, need_renderdoc
from .logical import LogicalDevice
from .memory import VulkanMemory
from .physical import physical_devices
from .pipelines import Pipelines
from .screen import VulkanScreen
from .sharing import VulkanSharedFrame


class VulkanBackend(Backend):
    @staticmethod
    def devices(settings: Settings) -> list[DeviceInfo]:
        # RenderDoc hides what it cannot record, so a run under it must list the devices under it too.
        instance = Instance(settings.validate, settings.renderdoc)
        if settings.capture_failed:
            need_renderdoc()
        if not (found := [device.info for device in physical_devices(instance)]):
            raise Unsupported(f"no device offers Vulkan 1.1 and a compute queue. {HOW_TO_GET_A_DRIVER}")
        return found

    def __init__(self, wanted: DeviceInfo, settings: Settings, watchdog: Watchdog) -> None:
        # GLFW calls Vulkan too.
        renderdoc.switch(settings.renderdoc)
        self._display: Display | str
        try:
            self._display = Display() if settings.window else "no window was asked for"
        except Unsupported as lack:
            self._display = str(lack)
        surfaces = self._display.extensions if isinstance(self._display, Display) else []
        self._instance = instance = Instance(settings.validate, settings.renderdoc, surfaces)
        for physical in physical_devices(instance):
            if (physical.info._identity, physical.info._occurrence) == (wanted._identity, wanted._occurrence):
                break
        else:
            raise GpuError("the driver no longer lists this device")
        if surfaces and not ("graphicsQueue" in physical.info.features and physical.enable("VK_KHR_swapchain")):
            self._display = "the device lacks VK_KHR_swapchain or a graphics queue"
        self._device = LogicalDevice(physical, watchdog, instance.handle if settings.renderdoc else None)
        self._memory = VulkanMemory(self._device)
        self._pipelines = Pipelines(self._device)

    @property
    def timer(self) -> Timer:
        return Timer(self._device.physical.tick_seconds, self._device.physical.timestamp_bits)

    @property
    def memory(self) -> VulkanMemory:
        return self._memory

    def bind(self, owner: ExitStack, steps: Sequence[Step]) -> VulkanFrame:
        return VulkanFrame(self._device, owner, self._pipelines, self._memory, steps)

    def check(self) -> None:
        self._instance.raise_validation_errors()

    def census(self) -> dict[str, int]:
        return {"buffers": len(self._memory), "pipelines": len(self._pipelines)}

    def release(self) -> None:
        self._memory.free_all()
        self._pipelines.release()

    def close(self) -> None:
        """Destroys everything in order, which lets the validation layer report leaks."""
        self._pipelines.close()
        self._memory.close()
        self._device.close()
        self._instance.close()

    def open_screen(self, showing: Showing) -> VulkanScreen:
        if isinstance(self._display, str):
            raise Unsupported(self._display)
        return VulkanScreen(self._display, self._instance.handle, self._device, self._memory, showing)

    def capture(self, stem: str, play: Callable[[], None]) -> str:
        assert self._instance.renderdoc, "captures are asked for only of a device that was opened for them"
        return self._instance.renderdoc.capture(stem, play)

    def share(self, owner: ExitStack, other: Self, sharing: Sharing, frames: Sequence[Frame]) -> VulkanSharedFrame:
        return VulkanSharedFrame(owner, cast("Sequence[VulkanFrame]", frames), sharing)


BACKEND = VulkanBackend
