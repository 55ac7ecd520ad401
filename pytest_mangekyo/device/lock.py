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
    """The system releases it when its holder dies.

    Everyone takes several locks in one order, so no two can wait for each other. The CPU's comes last, as it
    does for a test that names both `gpu` and `cpu`.
    """

    def __init__(self, *devices: DeviceInfo) -> None:
        self._folder = Path(tempfile.gettempdir(), "pytest-mangekyo-locks")
        names = sorted({lock_name(device) for device in devices}, reverse=True)
        self._locks = [FileLock(self._folder / f"{name}.lock", mode=0o666, thread_local=False) for name in names]

    def acquire(self, while_waiting: Callable[[], None]) -> None:
        with contextlib.suppress(OSError):
            self._folder.mkdir()
            self._folder.chmod(0o777)
        for lock in self._locks:
            while not lock.is_locked:
                try:
                    lock.acquire(timeout=_NOTICE_SECONDS, poll_interval=0.02)
                except Timeout:
                    while_waiting()
                except OSError as error:
                    raise GpuError(f"cannot lock the device through {lock.lock_file}: {error}") from None

    def release(self) -> None:
        for lock in self._locks:
            lock.release(force=True)
