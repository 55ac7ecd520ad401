"""Sizes a frame to the device that runs it."""

import math
from collections.abc import Callable

from pytest_mangekyo import Gpu, Job


def frame_size(gpu: Gpu, job_of: Callable[[int], Job], least: int, most: int) -> int:
    """`least` times a power of two: so large that the frame's ragged end is lost in it, and no larger."""
    seconds = 0.2 if gpu.info.software else 0.05
    size = least
    while 2 * size <= most and (room := seconds / job_of(size).time(0).seconds) >= 1.25:
        size <<= max(1, int(math.log2(min(16, room, most // size))))
    return size
