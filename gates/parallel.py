"""Spreads a reference's work over the host's processors. Nothing is being timed while a test checks its output."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Part = TypeVar("_Part")
#: More would mostly wait for the interpreter's lock.
_MOST_THREADS = 8


def in_parts(work: Callable[[slice], _Part], count: int, at_once: int) -> list[_Part]:
    """What `work` gives for each run of `at_once` of `count` things. The parts are the same on every host."""
    parts = [slice(first, min(count, first + at_once)) for first in range(0, max(1, count), at_once)]
    if len(parts) == 1:
        return [work(parts[0])]
    with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as threads:
        return list(threads.map(work, parts))
