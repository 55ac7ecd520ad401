"""Tells other programs from our own among the processes that a driver lists on a card."""

import contextlib
import os
from collections import Counter
from collections.abc import Collection, Iterable

import psutil

from ..text import printable

#: On the command line of each of our children. The lock keeps all but one of them from working on a card.
_OUR_CHILD = "pytest_mangekyo.process.serve"
UNNAMED = "an unnamed process"


def rivals(
    computing: Iterable[int], drawing: Iterable[int], busy: Collection[int], *, is_desktop: bool, is_open: bool
) -> list[str]:
    """Takes process ids. `is_open` says that a child of ours has the card open, and so is among them.

    A program that draws counts only while it is `busy`, since a desktop keeps many idle ones on its card. There the
    driver also lists most of them as computing.
    """
    # Counted, because a sandbox may give all its processes one id.
    computes, draws = Counter(computing), Counter(drawing)
    drawing_now = Counter({pid: count for pid, count in draws.items() if pid in busy})
    found = computes - draws + drawing_now if is_desktop else computes | drawing_now
    if ours := set(filter(_is_ours, computes | draws)):
        return [_named(pid) for pid in sorted(found.elements()) if pid not in ours]
    # In a container the ids may be the host's, so no process can be known by its id.
    if not is_open:
        return [f"process {pid}" for pid in sorted(found.elements())]
    # Ours is one of those that draw.
    if (own := next((pid for pid in found if pid in draws or not draws), None)) is not None:
        found[own] -= 1
    return [UNNAMED] * found.total()


def _is_ours(pid: int) -> bool:
    """A run with another temporary folder has locks of its own, and so is a rival like any other."""
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        if pid != os.getpid() and _OUR_CHILD not in process.cmdline():
            return False
        with contextlib.suppress(psutil.AccessDenied):
            return pid == os.getpid() or process.environ().get("TMPDIR") == os.environ.get("TMPDIR")
        return True
    return False


def _named(pid: int) -> str:
    with contextlib.suppress(psutil.Error):
        return printable(f"{psutil.Process(pid).name()} (process {pid})")
    return f"process {pid}"
