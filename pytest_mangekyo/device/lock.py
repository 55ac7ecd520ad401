"""Keeps two tests off one device, across workers, pytest processes and users."""

import contextlib
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import GpuError
from ..info import DeviceInfo

_NOTICE_SECONDS = 0.25


def lock_name(device: DeviceInfo) -> str:
    """Names the hardware, whatever driver it is reached through. Software devices all share the CPU."""
    if device.software or device.kind == "cpu":
        return "cpu"
    return "gpu-" + re.sub(r"\W", "-", device.pci or device.uuid)


class DeviceLock:
    """The system releases it when its holder dies."""

    def __init__(self, device: DeviceInfo) -> None:
        self._path = Path(tempfile.gettempdir(), "pytest-mangekyo-locks", f"{lock_name(device)}.lock")
        self._lock = FileLock(self._path, mode=0o666, thread_local=False)

    def acquire(self, while_waiting: Callable[[], None]) -> None:
        with contextlib.suppress(OSError):
            self._path.parent.mkdir()
            self._path.parent.chmod(0o777)
        while not self._lock.is_locked:
            try:
                self._lock.acquire(timeout=_NOTICE_SECONDS, poll_interval=0.02)
            except Timeout:
                while_waiting()
            except OSError as error:
                raise GpuError(f"cannot lock the device through {self._path}: {error}") from None

    def release(self) -> None:
        self._lock.release(force=True)
