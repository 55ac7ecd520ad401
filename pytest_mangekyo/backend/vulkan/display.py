"""The window system, through GLFW."""

import contextlib
import ctypes
import os
import sys
import time
from typing import Any

from ...errors import Unsupported
from .api import check, ffi

#: Asking the window system costs a round trip, which would slow down frames that take microseconds.
_POLL_SECONDS = 0.01
#: No display that is showing a window keeps it waiting this long.
HELD_SECONDS = 1.0


class Display:
    """Raises Unsupported where no window can be opened."""

    def __init__(self) -> None:
        is_unix = sys.platform not in ("win32", "darwin")
        # X11 first, because RenderDoc cannot present on Wayland.
        system = "x11" if os.environ.get("DISPLAY") else "wayland" if os.environ.get("WAYLAND_DISPLAY") else None
        if is_unix and not system:
            raise Unsupported("there is no display: neither DISPLAY nor WAYLAND_DISPLAY is set. xvfb-run provides one")
        if is_unix and system:
            os.environ.setdefault("PYGLFW_LIBRARY_VARIANT", system)
        try:
            import glfw
        except ImportError:
            raise Unsupported('a window needs GLFW: pip install "pytest-mangekyo[window]"') from None
        self.glfw: Any = glfw
        # Results are checked here, and some errors only say that a window system lacks a nicety.
        vars(glfw)["ERROR_REPORTING"] = "ignore"
        if not glfw.init():
            raise Unsupported(f"the display cannot be opened: {self.last_error()}")
        self.extensions: list[str] = glfw.get_required_instance_extensions()
        if not self.extensions:
            raise Unsupported(f"no Vulkan driver can present on this display: {self.last_error()}")
        #: How often the X server has refused a request.
        self.refusals = 0
        if is_unix and system == "x11":
            self._outlive_x_errors()

    def last_error(self) -> str:
        return str((self.glfw.get_error()[1] or b"GLFW gave no reason").decode(errors="replace"))

    def _outlive_x_errors(self) -> None:
        """Xlib's own handler ends the process once another program has destroyed our window."""

        def on_error(_display: int, _event: int) -> int:
            self.refusals += 1
            return 0

        self._handler = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(on_error)
        with contextlib.suppress(OSError):
            ctypes.CDLL("libX11.so.6").XSetErrorHandler(self._handler)


class Window:
    """One window. Its attributes are as `poll` last found them."""

    def __init__(self, display: Display, size: tuple[int, int], title: str) -> None:
        self._display, self._title = display, title
        self._glfw = glfw = display.glfw
        glfw.window_hint(glfw.CLIENT_API, glfw.NO_API)
        # A pixel of the picture is a pixel of the window, also on a dense display.
        glfw.window_hint(glfw.COCOA_RETINA_FRAMEBUFFER, False)
        self._handle = glfw.create_window(*size, title, None, None)
        if not self._handle:
            raise Unsupported(f"the window cannot be opened: {display.last_error()}")
        glfw.set_key_callback(self._handle, self._on_key)
        self.size = size
        self.is_hidden = self.is_closed = self.wants_capture = self.was_held = False
        self._next_poll = 0.0
        self.poll()

    def surface(self, instance: Any) -> Any:
        made = ffi.new("VkSurfaceKHR*")
        check("glfwCreateWindowSurface", self._glfw.create_window_surface(instance, self._handle, None, made))
        return made[0]

    def poll(self, *, at_once: bool = False) -> None:
        if self.is_closed or (time.perf_counter() < self._next_poll and not at_once):
            return
        glfw, handle, began = self._glfw, self._handle, time.perf_counter()
        glfw.poll_events()
        # On Windows that call lasts for as long as the window is being dragged.
        self.was_held |= time.perf_counter() - began > HELD_SECONDS
        refusals = self._display.refusals
        size = glfw.get_framebuffer_size(handle)
        is_hidden = glfw.get_window_attrib(handle, glfw.ICONIFIED) or not glfw.get_window_attrib(handle, glfw.VISIBLE)
        if glfw.window_should_close(handle) or self._display.refusals > refusals:
            self.is_closed = True
        else:
            self.is_hidden = bool(is_hidden) or not all(size)
            self.size = self.size if self.is_hidden else (size[0], size[1])
        self._next_poll = time.perf_counter() + _POLL_SECONDS

    def say(self, status: str) -> None:
        self._glfw.set_window_title(self._handle, f"{self._title} - {status}")

    def close(self) -> None:
        self._glfw.destroy_window(self._handle)

    def _on_key(self, _window: Any, key: int, _code: int, action: int, _modifiers: int) -> None:
        if action == self._glfw.PRESS:
            self.wants_capture |= key == self._glfw.KEY_F12
            self.is_closed |= key == self._glfw.KEY_ESCAPE
