"""Applies --gpu-window, --gpu-flights and --gpu-capture to one measurement."""

import math
import re
import sys
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from ..errors import GpuError, Unsupported, explains_itself
from ..info import DeviceInfo
from ..job.job import Job
from ..job.plan import IMAGE_DTYPES, Geometry, ImageSpec
from ..job.resources import Buffer
from ..job.viewing import Capturing, Picture, Showing
from ..measure.conditions import Captured, Conditions
from ..measure.schedule import Schedule
from .connection import Connection

__tracebackhide__ = explains_itself

#: Mangekyo's default.
WINDOW_FLIGHTS = 2
_PICTURE_NAMES = ("image", "picture")
_LONGEST_NAME = 120
_NVIDIA_MODESET = Path("/dev/nvidia-modeset")


def picture_of(job: Job) -> Picture | None:
    """What the last pass that makes a picture leaves, if it has colours to show."""
    for step in reversed(job._passes):
        for name in _PICTURE_NAMES:
            buffer, member = step.arguments.outputs.get(name, (None, None))
            if buffer and buffer in step.written and member is None and (picture := _as_picture(buffer)):
                return picture
    return None


def _as_picture(buffer: Buffer) -> Picture | None:
    is_packed = buffer.shape[2:] == () and buffer.dtype == np.uint32
    has_channels = buffer.shape[2:] == (4,) and buffer.dtype.name in IMAGE_DTYPES and buffer.dtype != np.uint32
    if isinstance(image := buffer._described(""), ImageSpec):
        is_plain = image.geometry == Geometry("2d", image.geometry.size)
        has_channels, is_packed = has_channels and is_plain and image.format == IMAGE_DTYPES[buffer.dtype.name], False
    if len(buffer.shape) < 2 or not (is_packed or has_channels) or buffer._layout.nbytes != buffer.nbytes:
        return None
    return Picture(buffer._id, (buffer.shape[1], buffer.shape[0]), "uint8" if is_packed else buffer.dtype.name)


def capture_name(test: str) -> str:
    name = re.sub(r"[^\w.+]+", "-", test, flags=re.ASCII).strip("-.")
    # The end names the device.
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME // 2]}-{name[-_LONGEST_NAME // 2 :]}"


def capture_stem(folder: Path, test: str) -> str:
    return str(folder / f"{capture_name(test)}-{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3])


def capture_time(asked: float, schedule: Schedule) -> float:
    """At least a second before the end. A count of frames has no end that is known beforehand."""
    return asked if schedule.frames else max(0.0, min(asked, schedule.warmup_seconds + schedule.seconds - 1))


def likely_lack(device: DeviceInfo) -> str:
    """Why a driver that claims to support a display may yet fail to open a window on it."""
    if device.driver == "NVIDIA" and sys.platform == "linux" and not _NVIDIA_MODESET.exists():
        return (
            f"NVIDIA's driver probably needs {_NVIDIA_MODESET}, which is missing: add `display` to a container's "
            "NVIDIA_DRIVER_CAPABILITIES, or run nvidia-modprobe -m on a host"
        )
    return "vkcube shows whether the driver can present on this display at all"


class Viewing:
    """Opens the window, if there is to be one. Measure by `schedule`, then call `finish`."""

    def __init__(
        self,
        connection: Connection,
        test: str,
        schedule: Schedule,
        picture: Picture | None,
        least_flights: int | None = None,
    ) -> None:
        """`least_flights` is for work whose frames are always submitted one by one."""
        self._connection = connection
        settings = connection.settings
        if not (settings.window and schedule.is_scored) or schedule.alone:
            picture = None
        if picture and max(picture.size) > connection.info.limits.image_side:
            raise Unsupported(f"{connection.info.id} cannot show a picture of {picture.size[0]} x {picture.size[1]}")
        if schedule.seconds == math.inf and not picture:
            raise Unsupported("--gpu-time inf runs until the window is closed, and this score has no picture to show")

        usual = schedule.flights or (WINDOW_FLIGHTS if picture or least_flights else None)
        is_free = schedule.is_scored and not (schedule.flights or schedule.alone or schedule.cold)
        chosen = settings.flights if is_free and settings.flights else usual
        if least_flights:
            usual, chosen = (max(count or 0, least_flights) for count in (usual, chosen))
        self._flights = chosen if chosen != usual else None
        self.schedule = replace(schedule, flights=chosen)

        showing = Showing(picture, test, settings.vsync, self.schedule.in_flight) if picture else None
        self._capturing = None
        if settings.renderdoc and schedule.is_scored and settings.captures_folder:
            due = None if settings.capture_seconds is None else capture_time(settings.capture_seconds, schedule)
            self._capturing = Capturing(capture_stem(settings.captures_folder, test), due)
        self._is_set = bool(showing or self._capturing)
        try:
            lack = self._is_set and connection.session.add_observers(showing, self._capturing)
        except GpuError as failure:
            if not showing:
                raise
            raise GpuError(
                f"--gpu-window could not open a window. {likely_lack(connection.info)}.\n{failure}"
            ) from None
        if lack:
            raise Unsupported(f"--gpu-window on {connection.info.id}: {lack}")

    def finish(self, captures: list[str]) -> Conditions:
        """Adds the new files to `captures`. There is no score if the window was closed too soon."""
        shown, files = self._connection.session.remove_observers() if self._is_set else (None, [])
        captures += files
        if shown and shown.was_closed and (self.schedule.seconds < math.inf or not shown.frames):
            raise Unsupported("the window was closed before the score was complete, so there is none")
        due = self._capturing.at_seconds if self._capturing else None
        captured = Captured(due, tuple(files)) if self._connection.settings.renderdoc else None
        return Conditions(shown, captured, None, self._flights)
