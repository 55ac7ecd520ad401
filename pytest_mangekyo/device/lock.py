"""Keeps two tests off one device, across workers, pytest processes and users."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import GpuError
from ..folders import shared_temporary_folder
from ..info import DeviceInfo, card_id
from ..measure.schedule import Progress
from ..text import printable

_NOTICE_SECONDS = 0.25
_LONGEST_NOTE = 200
#: All of a host's cards share its memory and its way to them. It is taken last, and only while work is timed.
LINK = "link"


def lock_name(device: DeviceInfo) -> str:
    """Names the hardware, whatever driver or API it is reached through. Software devices all share the CPU."""
    if device.software or device.kind == "cpu":
        return "cpu"
    return "gpu-" + re.sub(r"\W", "-", device.pci or device.uuid or card_id(device))


def lane_of(device: DeviceInfo) -> str:
    """Devices in different lanes can work at once. Blank for one that shares the host's processors or memory."""
    return lock_name(device) if device.kind in ("discrete", "virtual") else ""


class DeviceLock:
    """The system releases it when its holder dies.

    Everyone takes several locks in one order, so no two can wait for each other. The CPU's comes last, as it
    does for a test that names both `gpu` and `cpu`.
    """

    def __init__(self, *devices: DeviceInfo | str) -> None:
        self._folder = shared_temporary_folder() / "pytest-mangekyo-locks"
        names = sorted({each if isinstance(each, str) else lock_name(each) for each in devices}, reverse=True)
        self._locks = [FileLock(self._folder / f"{name}.lock", mode=0o666, thread_local=False) for name in names]

    def acquire(self, on_progress: Callable[[Progress], None]) -> None:
        if all(lock.is_locked for lock in self._locks):
            return
        with contextlib.suppress(OSError):
            self._folder.mkdir()
            self._folder.chmod(0o777)
        for lock in self._locks:
            while not lock.is_locked:
                try:
                    lock.acquire(timeout=_NOTICE_SECONDS, poll_interval=0.02)
                except Timeout:
                    on_progress(_waiting_for(Path(lock.lock_file)))
                except OSError as error:
                    raise GpuError(f"cannot lock the device through {lock.lock_file}: {error}") from None
                else:
                    _sign(Path(lock.lock_file))

    @contextlib.contextmanager
    def held(self, on_progress: Callable[[Progress], None]) -> Iterator[None]:
        try:
            self.acquire(on_progress)
            yield
        finally:
            self.release()

    def release(self) -> None:
        for lock in self._locks:
            lock.release(force=True)


def _sign(lock_file: Path) -> None:
    """Leaves word of the holder beside the lock, whose own file may be neither read nor written while it is held."""
    note, test = lock_file.with_suffix(".holder"), os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
    with contextlib.suppress(OSError):
        # The last one may be another user's, and every user can put a link in this folder.
        note.unlink(missing_ok=True)
        with note.open("x", encoding="utf-8", errors="replace") as file:
            file.write(f"process {os.getpid()}" + f" in {test}" * bool(test))


def _waiting_for(lock_file: Path) -> Progress:
    holder = ""
    with (
        contextlib.suppress(OSError),
        lock_file.with_suffix(".holder").open(encoding="utf-8", errors="replace") as file,
    ):
        holder = printable(file.read(_LONGEST_NOTE))
    what = {"cpu": "CPU", LINK: "link"}.get(lock_file.stem, "device")
    return Progress(f"waiting for the {what}, held by {holder or 'another process'}", is_blocked=True)
