"""What a translation needs to know of this machine. Nothing is probed until it is asked for."""

import os
import sys
from functools import cached_property
from importlib.util import find_spec

from ...backend.settings import Settings
from ...device.discovery import discover
from ...device.selection import NoMatch, select
from ...errors import MangekyoError
from ...info import DeviceInfo
from ...plugin.command_line import ENVIRONMENT
from .request import BadRequest, Request


class Probe:
    @cached_property
    def devices(self) -> list[DeviceInfo]:
        return discover()

    @cached_property
    def why_no_window(self) -> str | None:
        if sys.platform not in ("win32", "darwin") and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
            return "there is no display"
        return None if find_spec("glfw") else 'a window needs GLFW (pip install "pytest-mangekyo[window]")'

    @cached_property
    def why_no_capture(self) -> str | None:
        try:
            discover(Settings(renderdoc=True))
        except MangekyoError as problem:
            return str(problem).rstrip(".")
        return None

    def chosen(self, request: Request, unnamed: str | None = None) -> list[DeviceInfo]:
        """Those that --gpu names. Failing that, `unnamed`, $MANGEKYO_GPU, or the best."""
        wanted = request.take("--gpu") or unnamed or os.environ.get(ENVIRONMENT, "").strip() or None
        try:
            return select(self.devices, wanted, bool(request.take("--gpu-translated")))
        except NoMatch as problem:
            raise BadRequest(str(problem)) from None
