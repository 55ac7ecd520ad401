"""The connection to one device's process, which is replaced after any failure."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import GpuError, MangekyoError, explains_itself
from ..info import DeviceInfo
from ..measure.schedule import Progress
from ..process.child import Child, ChildLost

__tracebackhide__ = explains_itself

#: A twentieth of Windows' 2 s watchdog, and short enough to keep a desktop responsive.
_WATCHDOG_SECONDS = 0.1
#: The child enforces the timeout itself. This is added for one that is stuck inside a driver call.
_GRACE_SECONDS = 10.0
_START_SECONDS = 60.0


@dataclass(frozen=True)
class Settings:
    timeout: float = 60.0
    validate: bool = False
    #: The longest that a submission should last; None picks by the kind of device.
    submission_seconds: float | None = None
    window: bool = False
    vsync: bool = False
    flights: int | None = None
    #: Whether RenderDoc is loaded, and how far into each score it takes a capture unasked.
    renderdoc: bool = False
    capture_seconds: float | None = None
    capture_failed: bool = False
    captures_folder: Path | None = None


class Connection:
    def __init__(self, info: DeviceInfo, settings: Settings, on_progress: Callable[[Progress], None]) -> None:
        self.info = info
        self.settings = settings
        self._on_progress = on_progress
        self.child: Child | None = None

    @property
    def is_open(self) -> bool:
        return self.child is not None and not self.child.killed

    def open(self) -> None:
        settings = self.settings
        # A software device has no watchdog, and slicing a dispatch would leave its threads idle.
        limit = settings.submission_seconds or (math.inf if self.info.software else _WATCHDOG_SECONDS)
        self.child = self._spawn()
        given = (self.info, settings.validate, settings.timeout, limit, settings.window, settings.renderdoc)
        self._call("open", given, _START_SECONDS)

    def call(self, method: str, *args: Any) -> Any:
        return self._call(method, args, self.settings.timeout + _GRACE_SECONDS)

    def close(self) -> None:
        if self.is_open:
            self.call("close")
            self.kill()

    def kill(self) -> None:
        if self.child:
            self.child.kill()

    def _spawn(self) -> Child:
        return Child("pytest_mangekyo.play.session:DeviceService")

    def _request(self, method: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
        return (method, *args)

    def _culprit(self, method: str) -> str:
        return self.info.id

    def _call(self, method: str, args: tuple[Any, ...], patience: float) -> Any:
        assert self.child
        try:
            return self.child.call(*self._request(method, args), patience=patience, on_note=self._on_progress)
        except ChildLost as loss:
            raise GpuError(f"{self._culprit(method)}: the driver's process {loss}") from None
        except Exception as error:
            # Work may still be running, and the validation layer reports each fault only a few times.
            self.child.kill()
            if isinstance(error, MangekyoError):
                raise GpuError(f"{self._culprit(method)}: {error}") from None
            raise
