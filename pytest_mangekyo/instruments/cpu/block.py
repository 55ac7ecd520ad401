"""Memory straight from the system."""

import contextlib
import mmap
import sys

import numpy as np

_HUGE_PAGE_BYTES = 2 << 20


def fresh(nbytes: int) -> mmap.mmap:
    """Private pages that nothing has touched."""
    if sys.platform == "win32":
        return mmap.mmap(-1, nbytes)
    return mmap.mmap(-1, nbytes, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)


def words(nbytes: int) -> np.ndarray:
    """On huge pages where the system gives them, so that a curve shows the caches and not the TLB."""
    region = fresh(nbytes + 2 * _HUGE_PAGE_BYTES)
    with contextlib.suppress(AttributeError, OSError):
        region.madvise(mmap.MADV_HUGEPAGE)
    everything = np.frombuffer(region, np.uint8)
    first = -everything.ctypes.data % _HUGE_PAGE_BYTES
    return everything[first : first + nbytes].view(np.uint64)
