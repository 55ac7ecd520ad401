"""Replaces a file so that a crash, a full disk or a power cut leaves either the old one or the new."""

import contextlib
import errno
import os
import stat
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from .errors import MangekyoError

#: Windows refuses to replace a file while a reader or a scanner has it open, and to open one that is being replaced.
_TRIES, _PAUSE_SECONDS = 40 if os.name == "nt" else 1, 0.025
_Result = TypeVar("_Result")


def status(path: Path) -> os.stat_result | None:
    """None if there is no such file. A folder, a pipe or a device must be neither read nor replaced."""
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(found.st_mode):
        raise OSError(errno.EINVAL, "it is a folder" if stat.S_ISDIR(found.st_mode) else "it is not a regular file")
    return found


def replace(
    path: Path, chunks: Iterable[bytes], only_if: Callable[[], bool] = lambda: True, like: Path | None = None
) -> bool:
    """`only_if` is asked at the last moment, and its answer is returned. A copy gets the access rights of `like`."""
    old = status(like or path)
    if old and not os.access(like or path, os.W_OK):
        raise PermissionError(errno.EACCES, "the file is read-only")
    # Not .tmp, which Mangekyo writes without a lock. One fixed name, so that crashes leave no pile.
    draft = path.with_name(f"{path.name}.saving")
    try:
        draft.unlink(missing_ok=True)
        with draft.open("xb") as file:
            if old:
                _inherit(draft, old)
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        if not only_if():
            return False
        patiently(lambda: draft.replace(path))
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    _sync_folder(path.parent)
    return True


def write(path: Path, chunks: Iterable[bytes]) -> None:
    """A file that the user asked for: through a link, and into folders that are made on the way."""
    try:
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        replace(target, chunks)
    except OSError as problem:
        raise MangekyoError(f"cannot write {path}: {problem.strerror or problem}") from None


def _inherit(draft: Path, old: os.stat_result) -> None:
    """Keeps a run under sudo from taking the file from its owner. Not every file system has owners and modes."""
    with contextlib.suppress(OSError, AttributeError):
        os.chown(draft, old.st_uid, old.st_gid)
    with contextlib.suppress(OSError):
        draft.chmod(stat.S_IMODE(old.st_mode))


def patiently(action: Callable[[], _Result]) -> _Result:
    for _ in range(_TRIES - 1):
        with contextlib.suppress(PermissionError):
            return action()
        time.sleep(_PAUSE_SECONDS)
    return action()


def _sync_folder(folder: Path) -> None:
    """Windows and some network file systems cannot."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
