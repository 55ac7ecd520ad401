"""Shows a picture in a window after each frame, whatever is done to that window."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ...errors import GpuError
from ...job.viewing import Showing
from ...measure.conditions import Shown
from .api import CallFailed, call, vk
from .commands import FULL_BARRIER
from .display import HELD_SECONDS, Display, Window
from .images import DeviceImage
from .logical import LogicalDevice
from .memory import Memory
from .swapchain import Surface, Swapchain

_IDLE_SECONDS, _TITLE_SECONDS = 0.03, 1.0
#: What a driver may answer, besides "out of date", when a window changes or is destroyed during the call.
_WINDOW_ERRORS = (vk.VK_ERROR_SURFACE_LOST_KHR, vk.VK_ERROR_INITIALIZATION_FAILED, vk.VK_ERROR_UNKNOWN)
_MOST_FUTILE_SWAPCHAINS = 100
#: Presenting may wait for the frames in flight, so a wait is long only beside this many more.
_HELD_FRAMES = 10


class Screen:
    def __init__(
        self, display: Display, instance: Any, device: LogicalDevice, memory: Memory, showing: Showing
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
            self.pane = Window(display, picture.size, showing.title)
            owner.callback(self.pane.close)
            handle = self.pane.surface(instance)
            owner.callback(call, "vkDestroySurfaceKHR", instance, handle, None)
            self._surface = Surface(device, handle, showing.vsync)
            self._owner = owner.pop_all()
        self._rows = None if memory.is_image(picture.buffer) else memory.handle(picture.buffer)
        if self._rows:
            self._source = DeviceImage(device, self._owner, *picture.size, picture.dtype)
            self._source.clear()
        else:
            self._source = memory.image(picture.buffer)
        # A driver that cannot make one says so now, as a failure to open the window.
        self._make_swapchain()

    def restart(self) -> None:
        self._restarted = time.perf_counter()
        self._frames, self._titled = 0, (self._restarted, 0)
        self._disturbances.clear()
        self.pane.was_held = False

    @property
    def needs_care(self) -> bool:
        """Whether `recover` is due before the next frame."""
        pane = self.pane
        pane.poll()
        return (pane.is_hidden or pane.size != self._made_for) and not pane.is_closed

    def recover(self, while_hidden: Callable[[], None]) -> None:
        """Returns once the window can be drawn into, or is closed."""
        is_unchanged = self._swapchain and self._swapchain.window_size == self.pane.size and not self.pane.is_hidden
        self._futile_swapchains = self._futile_swapchains + 1 if is_unchanged else 0
        if self._futile_swapchains == _MOST_FUTILE_SWAPCHAINS:
            raise GpuError(f"the window shows nothing: {_MOST_FUTILE_SWAPCHAINS} swapchains in a row were out of date")
        self._drop_swapchain()
        deadline = time.perf_counter() + self._device.timeout
        while True:
            self.pane.poll(at_once=True)
            if self.pane.is_closed:
                return
            if self.pane.is_hidden:
                self._disturbances["minimised"] = None
                while_hidden()
                deadline = time.perf_counter() + self._device.timeout
            elif self._make_swapchain():
                return
            elif time.perf_counter() > deadline:
                raise self._device.overdue("making a swapchain")
            self._device.heartbeat()
            time.sleep(_IDLE_SECONDS)

    def present(self) -> None:
        began, swapchain = time.perf_counter(), self._swapchain
        with self._changing_window():
            while swapchain and self._made_for and not (self.pane.is_closed or self.pane.is_hidden):
                if swapchain.present():
                    self._count(swapchain.size, began)
                    return
                if time.perf_counter() - began > self._device.timeout:
                    raise self._device.overdue("waiting for the display")
                self._device.heartbeat()
                self.pane.poll()

    def settle(self) -> None:
        if self._swapchain:
            self._swapchain.settle()

    def close(self) -> Shown:
        self._drop_swapchain()
        self._owner.close()
        size, disturbances = self._showing.picture.size, (*self._disturbances, *["held up"] * self.pane.was_held)
        return Shown(size, self._surface.mode, self._frames, disturbances, self.pane.is_closed)

    def _count(self, size: tuple[int, int], offered: float) -> None:
        # Wayland does not tell a window that it is hidden, but stops taking its frames.
        if self._frames > 2 * self._showing.flights:
            usual = (offered - self._restarted) / self._frames
            self.pane.was_held |= time.perf_counter() - offered > max(HELD_SECONDS, _HELD_FRAMES * usual)
        self._frames, self._futile_swapchains = self._frames + 1, 0
        if size != self._source.size:
            self._disturbances["resized"] = None
        if (seconds := time.perf_counter() - self._titled[0]) > _TITLE_SECONDS:
            self.pane.say(f"{(self._frames - self._titled[1]) / seconds:,.1f} FPS{self.hint}")
            self._titled = (time.perf_counter(), self._frames)

    def _make_swapchain(self) -> bool:
        with self._changing_window():
            self._swapchain = made = Swapchain(self._device, self._surface, self.pane.size, self._showing.flights)
            if all(made.size):
                made.record(self._source, self._fill)
                self._made_for = self.pane.size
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
        pane, size = self.pane, self.pane.size
        try:
            yield
        except CallFailed as error:
            pane.poll(at_once=True)
            has_changed = pane.is_closed or pane.is_hidden or pane.size != size
            if not (error.result == vk.VK_ERROR_OUT_OF_DATE_KHR or (error.result in _WINDOW_ERRORS and has_changed)):
                raise GpuError(f"the window cannot be drawn into: {error}") from None
            self._made_for = None
