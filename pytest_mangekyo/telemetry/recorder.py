"""Finds a device's sensors, and reads them while it works."""

import threading
import time
from types import TracebackType
from typing import Self

from ..info import DeviceInfo
from . import amdgpu, nvml
from .sample import Sample, Sensors
from .summary import Telemetry, summed_up

_FIRST_SECONDS, _PERIOD_SECONDS = 0.02, 0.1
_MOST_SAMPLES = 2000
#: A sick driver may never answer, and telemetry is not worth a hang.
_PATIENCE_SECONDS = 1.0


def sensors_of(device: DeviceInfo) -> Sensors | None:
    return None if device.software else amdgpu.find(device) or nvml.find(device)


class Recorder:
    """A thread in pytest's process, so that it cannot hold up the timing loop in the device's."""

    def __init__(self, sensors: Sensors | None) -> None:
        self._sensors = sensors
        self._samples: list[tuple[float, Sample]] = []
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._record, daemon=True)
        self._ended = 0.0

    def __enter__(self) -> Self:
        if self._sensors:
            self._thread.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._ended = time.perf_counter()
        self._stop.set()
        if self._sensors and not error:
            self._thread.join(_PATIENCE_SECONDS)

    def last(self, seconds: float) -> Telemetry | None:
        """Of the last `seconds` before it stopped, which leaves the warm-up out."""
        before_end = [(moment, sample) for moment, sample in list(self._samples) if moment <= self._ended]
        if not self._sensors or not before_end:
            return None
        within = [(moment, sample) for moment, sample in before_end if moment >= self._ended - seconds]
        return summed_up(self._sensors, within or before_end[-1:])

    def _record(self) -> None:
        assert self._sensors
        pause, period = _FIRST_SECONDS, _PERIOD_SECONDS
        while not self._stop.wait(pause):
            self._samples.append((time.perf_counter(), self._sensors.read()))
            if len(self._samples) == _MOST_SAMPLES:
                self._samples, period = self._samples[::2], 2 * period
            pause = period
