"""Tells other programs from our own among the processes that a driver lists on a card."""

import contextlib
import os
from collections import Counter
from collections.abc import Collection, Iterable

import psutil

from ..text import printable

#: On the command line of each of our children. The lock keeps all but one of them from working on a card.
_OUR_CHILD = "pytest_mangekyo.process.serve"


def rivals(
    computing: Iterable[int], drawing: Iterable[int], busy: Collection[int], *, is_desktop: bool, is_open: bool
) -> list[str]:
    """Takes process ids. `is_open` says that a child of ours has the card open, and so is among them.

    A program that draws counts only while it is `busy`, since a desktop keeps many idle ones on its card. There the
    driver also lists most of them as computing.
    """
    # Counted, because a sandbox may give all its processes one id.
    computes, draws = Counter(computing), Counter(drawing)
    found = computes - draws if is_desktop else computes
    found = found | Counter({pid: count for pid, count in draws.items() if pid in busy})
    if ours := set(filter(_is_ours, computes | draws)):
        return [_named(pid) for pid in sorted(found.elements()) if pid not in ours]
    # In a container the ids are the host's, so ours cannot be known by its id. It is one of those that draw.
    if is_open and (own := next((pid for pid in found if pid in draws or not draws), None)) is not None:
        found[own] -= 1
    return ["a process"] * found.total()


def _is_ours(pid: int) -> bool:
    with contextlib.suppress(psutil.Error):
        return pid == os.getpid() or _OUR_CHILD in psutil.Process(pid).cmdline()
    return False


def _named(pid: int) -> str:
    with contextlib.suppress(psutil.Error):
        return printable(f"{psutil.Process(pid).name()} (process {pid})")
    return f"process {pid}"
