"""Memory that a parent and its child share, through which large values cross without a pipe.

It has no name that could outlive the two, and takes no room in /dev/shm, of which a container has little.
"""

import mmap
import os
import sys
import tempfile
import uuid
from typing import Any, NamedTuple

from .copying import copy_bytes

_BYTES = 16 << 20
#: A smaller value is as quick in the message itself.
_LEAST_BYTES = 32 << 10


class _Parked(NamedTuple):
    nbytes: int


class Hatch:
    """It holds one value at a time, which lasts until the next message."""

    def __init__(self, key: str | None = None) -> None:
        """A child passes the `key` of its parent's."""
        if sys.platform == "win32":
            self.key, self.descriptors = key or uuid.uuid4().hex, ()
            self._memory = memoryview(mmap.mmap(-1, _BYTES, tagname=self.key))
        else:
            descriptor = _nameless_file() if key is None else int(key)
            self.key, self.descriptors = str(descriptor), (descriptor,)
            self._memory = memoryview(mmap.mmap(descriptor, _BYTES))

    def close_descriptors(self) -> None:
        """The memory stays."""
        for descriptor in self.descriptors:
            os.close(descriptor)

    def put(self, value: Any) -> Any:
        """What to send in place of `value`. Only a memoryview of bytes is changed."""
        if not isinstance(value, memoryview):
            return value
        if not _LEAST_BYTES <= len(value) <= _BYTES:
            return value.tobytes()
        copy_bytes(self._memory, value)
        return _Parked(len(value))

    def take(self, sent: Any) -> Any:
        return self._memory[: sent.nbytes] if isinstance(sent, _Parked) else sent


def _nameless_file() -> int:
    with (
        os.fdopen(os.memfd_create("mangekyo"), "r+b")
        if hasattr(os, "memfd_create")
        else tempfile.TemporaryFile() as file
    ):
        file.truncate(_BYTES)
        return os.dup(file.fileno())
