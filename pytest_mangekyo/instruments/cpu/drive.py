"""The drive behind a folder, and a file on it that bypasses the cache and cannot be left behind."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from ...errors import Unsupported
from ...folders import data_folder
from ...terminal import expanded
from ...units import size_text
from .errors import CpuError

#: Left free for everything else.
_SPARE_BYTES = 256 << 20
#: Newer kernels accept O_DIRECT on these, and it means nothing.
_IN_MEMORY = ("tmpfs", "ramfs", "devtmpfs")


def folder_for(given: str) -> Path:
    """By default that of results.json or, until it exists, the nearest above it."""
    if not given:
        usual = data_folder().absolute() / "results"
        return next(folder for folder in (usual, *usual.parents) if os.path.isdir(folder))  # noqa: PTH112
    if not os.path.isdir(folder := expanded(given).absolute()):  # noqa: PTH112 (is_dir raises if closed)
        raise CpuError(f"the storage test needs a folder, and {folder} is not one")
    if not os.access(folder, os.W_OK):
        raise CpuError(f"the storage test cannot write in {folder}")
    return folder


def file_system(folder: Path) -> str:
    real = folder.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if real.is_relative_to(mount.mountpoint)]
    # Of several on one folder, the last hides the others.
    return max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype if mounts else "unknown"


def _disk(device: int) -> Path:
    folder = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}").resolve()
    return folder.parent if (folder / "partition").exists() else folder


def paging_keys(folder: Path, swaps: Path = Path("/proc/swaps")) -> dict[str, Any]:
    """What the system pages to, and whether that is on the folder's drive."""
    try:
        targets = [line.split()[0].replace("\\040", " ") for line in swaps.read_text().splitlines()[1:] if line.strip()]
    except OSError:
        return {"storageBacking": "", "storageOnPagingDrive": 0}
    disks = set()
    for target in targets:
        with contextlib.suppress(OSError):
            status = Path(target).stat()
            disks.add(_disk(status.st_rdev or status.st_dev))
    is_shared = _disk(folder.stat().st_dev) in disks
    return {"storageBacking": ",".join(targets) or "none", "storageOnPagingDrive": int(is_shared)}


def bytes_from_drives() -> int | None:
    """What this process has really had fetched, where the system counts it."""
    with contextlib.suppress(AttributeError, OSError, ValueError, RuntimeError, psutil.Error):
        return psutil.Process().io_counters().read_bytes
    return None


@contextlib.contextmanager
def direct_file(folder: Path, nbytes: int) -> Iterator[int]:
    """The descriptor of a file without a name, whose space the system takes back however this process ends."""
    if sys.platform == "win32":
        raise Unsupported("the storage test has no direct I/O on Windows")
    import fcntl

    if (kind := file_system(folder)) in _IN_MEMORY:
        raise Unsupported(f"no direct I/O in {folder}: {kind} is memory, not a drive")
    if (free := shutil.disk_usage(folder).free) < nbytes + _SPARE_BYTES:
        needed = size_text(nbytes + _SPARE_BYTES)
        raise Unsupported(f"too little space in {folder}: {size_text(free)} are free, and the test needs {needed}")
    with contextlib.ExitStack() as cleanup:
        try:
            file = cleanup.enter_context(tempfile.TemporaryFile(buffering=0, prefix="mangekyo-storage-", dir=folder))
        except OSError as error:
            raise Unsupported(f"cannot make a file in {folder}: {error.strerror}") from None
        try:
            if sys.platform == "darwin":
                fcntl.fcntl(file, fcntl.F_NOCACHE, 1)
            else:
                fcntl.fcntl(file, fcntl.F_SETFL, fcntl.fcntl(file, fcntl.F_GETFL) | os.O_DIRECT)
        except OSError as error:
            raise Unsupported(f"no direct I/O in {folder}, on {kind}: {error.strerror}") from None
        yield file.fileno()
