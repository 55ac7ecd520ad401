"""Copies much memory on several threads, since one moves only a fraction of what the memory can."""

import ctypes
import functools
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Executor

_THREADS = min(8, os.cpu_count() or 1)
#: A thread takes longer to wake than to copy less.
_LEAST_SHARE = 1 << 20


def copy_bytes(target: memoryview, source: bytes | memoryview) -> None:
    """To the start of `target`."""
    source = memoryview(source)
    target, threads = target[: len(source)], min(_THREADS, len(source) // _LEAST_SHARE)
    # ctypes, which copies without the interpreter's lock, gives no address for what is read-only.
    if threads < 2 or source.readonly:
        target[:] = source
        return
    share = -(-len(source) // threads)
    starts = range(0, len(source), share)
    list(_pool(os.getpid()).map(_move, *([end[at : at + share] for at in starts] for end in (target, source))))


def _move(target: memoryview, source: memoryview) -> None:
    assert len(target) == len(source)
    into, out_of = (ctypes.byref(ctypes.c_char.from_buffer(end)) for end in (target, source))
    ctypes.memmove(into, out_of, len(source))


@functools.cache
def _pool(_process: int) -> "Executor":
    """A forked process has none of its parent's threads."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_THREADS, "mangekyo-copy")
