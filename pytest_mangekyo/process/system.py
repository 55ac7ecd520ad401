"""What the system can still give to this process."""

import contextlib
import os
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
#: A container's limit, its use, and the part of that which is only cache, under cgroup versions 2 and 1.
_ACCOUNTS = (
    ("memory.max", "memory.current", "memory.stat", "inactive_file"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "memory/memory.stat", "total_inactive_file"),
)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def available_system_bytes() -> int:
    import psutil

    available = psutil.virtual_memory().available
    for *files, cache in _ACCOUNTS:
        with contextlib.suppress(OSError, ValueError):
            limit, used, stat = ((_CGROUP / name).read_text() for name in files)
            counts = dict(line.split() for line in stat.splitlines())
            available = min(available, int(limit) - int(used) + int(counts.get(cache, 0)))
    return max(0, available)
