"""Shows a picture in a window after each frame, whatever is done to that window."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ..job.staging import Showing
from ..measure.conditions import Shown
from .api import CallFailed, call, vk
from .commands import FULL_BARRIER
from .display import Display, Pane
from .images import Image
from .logical import Device
from .memory import Memory
from .swapchain import Surface, Swapchain

_IDLE_SECONDS, _TITLE_SECONDS = 0.03, 1.0
#: What drivers answer when asked for a swapchain of a window that has just been destroyed.
_WINDOW_GONE = (vk.VK_ERROR_SURFACE_LOST_KHR, vk.VK_ERROR_INITIALIZATION_FAILED)


class Screen:
    def __init__(self, display: Display, instance: Any, device: Device, memory: Memory, showing: Showing) -> None:
        self._device, self._showing = device, showing
        picture = showing.picture
        self._swapchain: Swapchain | None = None
        #: The window's size when the swapchain was made; None once that is out of date.
        self._made_for: tuple[int, int] | None = None
        #: The frames that have been shown, and what has happened to the window, since `restart`.
        self._frames = 0
        self._disturbances: dict[str, None] = {}
        self._titled = (time.perf_counter(), 0)
        self.hint = ""
        with ExitStack() as owner:
            self.pane = Pane(display, picture.size, showing.title)
            owner.callback(self.pane.close)
            handle = self.pane.surface(instance)
            owner.callback(call, "vkDestroySurfaceKHR", instance, handle, None)
            self._surface = Surface(device, handle, showing.vsync)
            self._owner = owner.pop_all()
        self._rows = None if memory.is_image(picture.buffer) else memory.handle(picture.buffer)
        if self._rows:
            self._source = Image(device, self._owner, *picture.size, picture.dtype)
            self._source.clear()
        else:
            self._source = memory.image(picture.buffer)

    def restart(self) -> None:
        self._frames, self._titled = 0, (time.perf_counter(), 0)
        self._disturbances.clear()

    @property
    def needs_care(self) -> bool:
        """Whether `recover` is due before the next frame."""
        pane = self.pane
        pane.poll()
        return (pane.is_hidden or pane.size != self._made_for) and not pane.is_closed

    def recover(self, while_hidden: Callable[[], None]) -> None:
        """Returns once the window can be drawn into, or is closed."""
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
                    self._count(swapchain.size)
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
        size, disturbances = self._showing.picture.size, tuple(self._disturbances)
        return Shown(size, self._surface.mode, self._frames, disturbances, self.pane.is_closed)

    def _count(self, size: tuple[int, int]) -> None:
        self._frames += 1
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
        try:
            yield
        except CallFailed as error:
            self.pane.poll(at_once=True)
            if error.result == vk.VK_ERROR_OUT_OF_DATE_KHR:
                self._made_for = None
            elif not (error.result in _WINDOW_GONE and self.pane.is_closed):
                raise
