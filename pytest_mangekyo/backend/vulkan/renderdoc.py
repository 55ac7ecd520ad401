"""RenderDoc's in-application API. The Vulkan loader brings the library in, as a layer, only when told to."""

import ctypes
import os
import sys
from collections.abc import Callable
from typing import Any

from ...errors import GpuError

LAYER = "VK_LAYER_RENDERDOC_Capture"
MISSING = (
    "a capture needs RenderDoc: apt-get install renderdoc (Debian, Ubuntu), dnf install renderdoc (Fedora), "
    "pacman -S renderdoc (Arch), or download it from renderdoc.org and run renderdoccmd vulkanlayer --register"
)
_SWITCH = "ENABLE_VULKAN_RENDERDOC_CAPTURE"
_VERSION_1_1_2 = 10102
_WORD, _ADDRESS = ctypes.c_uint32, ctypes.c_void_p
#: Each function's place in RENDERDOC_API_1_1_2 of renderdoc_app.h, then its result and arguments.
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "SetFocusToggleKeys": (5, None, _ADDRESS, ctypes.c_int),
    "SetCaptureKeys": (6, None, _ADDRESS, ctypes.c_int),
    "MaskOverlayBits": (8, None, _WORD, _WORD),
    "SetCaptureFilePathTemplate": (11, None, ctypes.c_char_p),
    "GetNumCaptures": (13, _WORD),
    "GetCapture": (14, _WORD, _WORD, _ADDRESS, _ADDRESS, _ADDRESS),
    "StartFrameCapture": (19, None, _ADDRESS, _ADDRESS),
    "EndFrameCapture": (21, _WORD, _ADDRESS, _ADDRESS),
}


def switch(on: bool) -> None:
    """Before the first Vulkan call. Turning it off keeps an inherited variable from slowing scores unseen."""
    if on:
        os.environ[_SWITCH] = "1"
    else:
        os.environ.pop(_SWITCH, None)


def _loaded_library() -> ctypes.CDLL:
    try:
        if sys.platform == "win32":
            return ctypes.CDLL("renderdoc.dll")
        return ctypes.CDLL("librenderdoc.so", mode=os.RTLD_NOW | os.RTLD_NOLOAD)
    except OSError:
        raise GpuError("RenderDoc's layer did not load; VK_LOADER_DEBUG=error,layer vulkaninfo says why") from None


class RenderDoc:
    def __init__(self) -> None:
        self._table = ctypes.POINTER(_ADDRESS)()
        if _loaded_library().RENDERDOC_GetAPI(_VERSION_1_1_2, ctypes.byref(self._table)) != 1:
            raise GpuError("this RenderDoc is too old: a capture needs version 1.1 or newer")
        # Its own F12 would capture frames that are being timed, and its overlay would cover the picture.
        self._call("SetCaptureKeys", None, 0)
        self._call("SetFocusToggleKeys", None, 0)
        self._call("MaskOverlayBits", 0, 0)

    def capture(self, stem: str, play: Callable[[], None]) -> str:
        """Records what `play` submits, and returns the file's path."""
        earlier = self._call("GetNumCaptures")
        self._call("SetCaptureFilePathTemplate", os.fsencode(stem))
        self._call("StartFrameCapture", None, None)
        play()
        length = _WORD()
        self._call("EndFrameCapture", None, None)
        if not self._call("GetCapture", earlier, None, ctypes.byref(length), None):
            raise GpuError(f"RenderDoc could not write the capture {stem}")
        path = ctypes.create_string_buffer(length.value + 1)
        self._call("GetCapture", earlier, path, None, None)
        return os.fsdecode(path.value)

    def _call(self, name: str, *args: Any) -> Any:
        place, *signature = _FUNCTIONS[name]
        return ctypes.CFUNCTYPE(*signature)(self._table[place])(*args)
