"""An X server of our own, and what a user or a window manager might do to a window on it."""

import os
import subprocess

import numpy as np
from Xlib import XK, X, display
from Xlib.ext import xtest
from Xlib.protocol import event

_ICONIC, _NORMAL = 3, 1


class Desktop:
    def __init__(self):
        reader, writer = os.pipe()
        command = ["Xvfb", "-displayfd", str(writer), "-nolisten", "tcp", "-noreset"]
        self._server = subprocess.Popen(
            [*command, "-screen", "0", "1280x720x24"], pass_fds=[writer], stderr=subprocess.DEVNULL
        )
        os.close(writer)
        with os.fdopen(reader) as answer:
            number = answer.readline().strip()
        assert number, "Xvfb did not start"
        self.name = f":{number}"
        self._x = display.Display(f"unix/{self.name}")

    def stop(self):
        self._x.close()
        self._server.terminate()
        self._server.wait()

    @property
    def windows(self):
        # GLFW also keeps an input-only window.
        children = self._x.screen().root.query_tree().children
        return [window for window in children if window.get_attributes().win_class == X.InputOutput]

    @property
    def window(self):
        (only,) = self.windows
        return only

    @property
    def title(self):
        return self.window.get_full_property(self._x.intern_atom("_NET_WM_NAME"), 0).value.decode()

    def screenshot(self):
        """RGB rows."""
        box = self.window.get_geometry()
        data = self.window.get_image(0, 0, box.width, box.height, X.ZPixmap, 0xFFFFFFFF).data
        return np.frombuffer(data, np.uint8).reshape(box.height, box.width, 4)[..., 2::-1]

    def resize(self, width, height):
        self.window.configure(width=width, height=height)
        self._x.sync()

    def unmap(self, is_hidden):
        self.window.unmap() if is_hidden else self.window.map()
        self._x.sync()

    def iconify(self, is_hidden):
        """As a compositing window manager does, which keeps the window mapped for its previews."""
        state = self._x.intern_atom("WM_STATE")
        self.window.change_property(state, state, 32, [_ICONIC if is_hidden else _NORMAL, 0])
        self._x.sync()

    def press(self, key):
        self.window.set_input_focus(X.RevertToParent, X.CurrentTime)
        for kind in (X.KeyPress, X.KeyRelease):
            xtest.fake_input(self._x, kind, self._x.keysym_to_keycode(XK.string_to_keysym(key)))
        self._x.sync()

    def close(self):
        """The title bar's button."""
        protocols, delete = map(self._x.intern_atom, ("WM_PROTOCOLS", "WM_DELETE_WINDOW"))
        message = event.ClientMessage(window=self.window, client_type=protocols, data=(32, [delete, 0, 0, 0, 0]))
        self.window.send_event(message)
        self._x.sync()

    def escape(self):
        self.press("Escape")

    def destroy(self):
        self.window.destroy()
        self._x.sync()
