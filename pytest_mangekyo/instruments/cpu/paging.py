"""How fast the system maps pages that are touched for the first time."""

import contextlib
import mmap
import re
import statistics
from pathlib import Path
from typing import Any

import numpy as np

from . import block
from .errors import WrongOutput
from .threads import PinnedThreads, ThreadTask

REGION_BYTES = 256 << 20
_REGIONS = 9


def huge_page_state(setting: Path = Path("/sys/kernel/mm/transparent_hugepage/enabled")) -> str:
    """Under "always", a touch maps 2 MiB."""
    with contextlib.suppress(OSError):
        if chosen := re.search(r"\[(\w+)\]", setting.read_text(errors="replace")):
            return chosen[1].lower()
    return "unknown"


def _first_touch(team: PinnedThreads, pages: int) -> float:
    region = np.frombuffer(block.fresh(pages * mmap.PAGESIZE), np.uint8)
    samples = team.run("touch", [ThreadTask(region.ctypes.data, pages, mmap.PAGESIZE)], [0])
    if (wrong := region[:: mmap.PAGESIZE] != np.arange(pages) % 256 | 1).any():
        raise WrongOutput(f"page mapping: page {int(wrong.argmax()):,} of {pages:,} was not touched")
    return float(samples.seconds[0, 0])


def measure(team: PinnedThreads, nbytes: int) -> dict[str, Any]:
    pages = max(1, nbytes // mmap.PAGESIZE)
    seconds = statistics.median(_first_touch(team, pages) for _ in range(_REGIONS))
    return {
        "pageFaultMeasured": 1,
        "pageFaultGBps": round(pages * mmap.PAGESIZE / seconds / 1e9, 2),
        "pageFaultNsPerPage": round(seconds / pages * 1e9),
        "pageBytes": mmap.PAGESIZE,
        "transparentHugePages": huge_page_state(),
    }
