"""Counts frames on the device, for scenes that move and data that changes from one frame to the next."""

import numpy as np

from pytest_mangekyo import Buffer, Gpu, Job

from . import SHADERS


def clock(gpu: Gpu, first: int = 0) -> tuple[Buffer, Job]:
    """The number of the frame, and the job that moves it on."""
    frames = gpu.buffer([first], np.uint32)
    return frames, gpu.job(SHADERS / "compute/count.spv", threads=1, count=frames)
