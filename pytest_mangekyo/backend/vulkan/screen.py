"""Shows a picture in a window after each frame, whatever is done to that window."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ...errors import GpuError
from ...job.plan import IMAGE_DTYPES, Geometry
from ...job.viewing import Showing
from ...measure.conditions import Shown
from .api import CallFailed, call, vk
from .commands import FULL_BARRIER
from .display import HELD_SECONDS, Display, Window
from .images import DeviceImage
from .logical import LogicalDevice
from .memory import VulkanMemory
from .swapchain import Surface, Swapchain

_IDLE_SECONDS, _TITLE_SECONDS = 0.03, 1.0
#: What a driver may answer, besides "out of date", when a window changes or is destroyed during the call.
_WINDOW_ERRORS = (vk.VK_ERROR_SURFACE_LOST_KHR, vk.VK_ERROR_INITIALIZATION_FAILED, vk.VK_ERROR_UNKNOWN)
_MOST_FUTILE_SWAPCHAINS = 100
#: Presenting may wait for the frames in flight, so a wait is long only beside this many more.
_HELD_FRAMES = 10


class VulkanScreen:
    def __init__(
        self, display: Display, instance: Any, device: LogicalDevice, memory: VulkanMemory, showing: Showing
    ) -> None:
        self._device, self._showing = device, showing
        picture = showing.picture
        self._swapchain: Swapchain | None = None
        #: The window's size when the swapchain was made; None once that is out of date.
        self._made_for: tuple[int, int] | None = None
        #: The frames that have been shown, and what has happened to the window, since `restart`.
        self._frames = 0
        self._disturbances: dict[str, None] = {}
        self._restarted = time.perf_counter()
        self._titled = (self._restarted, 0)
        #: Those in a row that showed no frame, though the window stayed as it was.
        self._futile_swapchains = 0
        self.hint = ""
        with ExitStack() as owner:
            self._window = Window(display, picture.size, showing.title)
            owner.callback(self._window.close)
            handle = self._window.surface(instance)
            owner.callback(call, "vkDestroySurfaceKHR", instance, handle, None)
            self._surface = Surface(device, handle, showing.vsync)
            self._owner = owner.pop_all()
        self._rows = None if memory.is_image(picture.buffer) else memory.handle(picture.buffer)
        if self._rows:
            self._source = DeviceImage(
                device, self._owner, Geometry("2d", (*picture.size, 1)), IMAGE_DTYPES[picture.dtype]
            )
            self._source.clear()
        else:
            self._source = memory.image(picture.buffer)
        # A driver that cannot make one says so now, as a failure to open the window.
        self._make_swapchain()

    def restart(self) -> None:
        self._restarted = time.perf_counter()
        self._frames, self._titled = 0, (self._restarted, 0)
        self._disturbances.clear()
        self._window.was_held = False

    @property
    def is_closed(self) -> bool:
        return self._window.is_closed

    def poll(self) -> None:
        self._window.poll()

    def take_capture_key(self) -> bool:
        was_pressed, self._window.wants_capture = self._window.wants_capture, False
        return was_pressed

    @property
    def needs_care(self) -> bool:
        window = self._window
        window.poll()
        return (window.is_hidden or window.size != self._made_for) and not window.is_closed

    def recover(self, while_hidden: Callable[[], None]) -> None:
        is_unchanged = (
            self._swapchain and self._swapchain.window_size == self._window.size and not self._window.is_hidden
        )
        self._futile_swapchains = self._futile_swapchains + 1 if is_unchanged else 0
        if self._futile_swapchains == _MOST_FUTILE_SWAPCHAINS:
            raise GpuError(f"the window shows nothing: {_MOST_FUTILE_SWAPCHAINS} swapchains in a row were out of date")
        self._drop_swapchain()
        deadline = time.perf_counter() + self._device.watchdog.timeout
        while True:
            self._window.poll(at_once=True)
            if self._window.is_closed:
                return
            if self._window.is_hidden:
                self._disturbances["minimised"] = None
                while_hidden()
                deadline = time.perf_counter() + self._device.watchdog.timeout
            elif self._make_swapchain():
                return
            elif time.perf_counter() > deadline:
                raise self._device.watchdog.overdue("making a swapchain")
            self._device.watchdog.heartbeat()
            time.sleep(_IDLE_SECONDS)

    def present(self) -> None:
        began, swapchain = time.perf_counter(), self._swapchain
        with self._changing_window():
            while swapchain and self._made_for and not (self._window.is_closed or self._window.is_hidden):
                if swapchain.present():
                    self._count(swapchain.size, began)
                    return
                if time.perf_counter() - began > self._device.watchdog.timeout:
                    raise self._device.watchdog.overdue("waiting for the display")
                self._device.watchdog.heartbeat()
                self._window.poll()

    def settle(self) -> None:
        if self._swapchain:
            self._swapchain.settle()

    def close(self) -> Shown:
        self._drop_swapchain()
        self._owner.close()
        size, disturbances = self._showing.picture.size, (*self._disturbances, *["held up"] * self._window.was_held)
        return Shown(size, self._surface.mode, self._frames, disturbances, self._window.is_closed)

    def _count(self, size: tuple[int, int], offered: float) -> None:
        # Wayland does not tell a window that it is hidden, but stops taking its frames.
        if self._frames > 2 * self._showing.flights:
            usual = (offered - self._restarted) / self._frames
            self._window.was_held |= time.perf_counter() - offered > max(HELD_SECONDS, _HELD_FRAMES * usual)
        self._frames, self._futile_swapchains = self._frames + 1, 0
        if size != self._source.size:
            self._disturbances["resized"] = None
        if (seconds := time.perf_counter() - self._titled[0]) > _TITLE_SECONDS:
            self._window.say(f"{(self._frames - self._titled[1]) / seconds:,.1f} FPS{self.hint}")
            self._titled = (time.perf_counter(), self._frames)

    def _make_swapchain(self) -> bool:
        with self._changing_window():
            self._swapchain = made = Swapchain(self._device, self._surface, self._window.size, self._showing.flights)
            if all(made.size):
                made.record(self._source, self._fill)
                self._made_for = self._window.size
                return True
        self._drop_swapchain()
        return False

    def _drop_swapchain(self) -> None:
        if self._swapchain:
            self._swapchain.close()
        self._swapchain = self._made_for = None

    def _fill(self, commands: Any) -> None:
        if self._rows:
            self._source.record_write(commands, self._rows, range(self._source.size[1]))
            FULL_BARRIER.record(commands)

    @contextmanager
    def _changing_window(self) -> Iterator[None]:
        window, size = self._window, self._window.size
        try:
            yield
        except CallFailed as error:
            window.poll(at_once=True)
            has_changed = window.is_closed or window.is_hidden or window.size != size
            if not (error.result == vk.VK_ERROR_OUT_OF_DATE_KHR or (error.result in _WINDOW_ERRORS and has_changed)):
                raise GpuError(f"the window cannot be drawn into: {error}") from None
            self._made_for = None
