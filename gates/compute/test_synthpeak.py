"""synthpeak: the peak multiply-add rate, from a kernel whose result depends on every step."""

import math

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Job, Score, near

from .. import SHADERS
from . import rotation

PRECISIONS = ("fp32", "fp16", "fp64", "int32")
SHADER = {precision: SHADERS / f"compute/synthpeak_{precision}.spv" for precision in PRECISIONS}
#: Chains x vector width. Which is fastest depends on the device's registers, latencies and packed types.
SHAPES = ("1x1", "2x1", "4x1", "1x2", "2x2", "4x2", "2x4")
GROUP = 128
#: A frame holds at most this many times the contract's work.
MOST_SCALE = 16


class Kernel:
    """The contract's work is `threads` threads with 8 accumulators each, or 8 pairs of fp16."""

    def __init__(self, gpu: Gpu, precision: str, threads: int, iterations: int) -> None:
        self._gpu = gpu
        self._precision = precision
        self._iterations = iterations
        self.accumulators = threads * (16 if precision == "fp16" else 8)

    def job(self, shape: str, accumulators: int) -> Job:
        chains, width = map(int, shape.split("x"))
        threads = accumulators // (2 * chains * width)
        return self._gpu.job(
            SHADER[self._precision],
            threads=threads,
            checksum=self._gpu.buffer(threads, np.uint32),
            chains=chains,
            width=width,
            iterations=self._iterations,
            turn=rotation.TURNS[self._precision],
            counterTurn=rotation.counter_turn(self._precision),
        )

    def frame_size(self, shape: str) -> int:
        """Accumulators a frame: so many that its ragged end is lost in it, and so few that it stays short."""
        seconds = 0.2 if self._gpu.info.software else 0.05
        size = 16 * GROUP
        while (
            size < MOST_SCALE * self.accumulators
            and (room := seconds / self.job(shape, size).time(0)) >= 1.25
        ):
            size <<= min(4, max(1, math.floor(math.log2(room))))
        return min(size, 1 << (max(16 * GROUP, MOST_SCALE * self.accumulators).bit_length() - 1))

    def fastest_shape(self) -> str:
        size = self.frame_size("2x2")
        jobs = {shape: self.job(shape, size) for shape in SHAPES}
        return min(jobs, key=lambda shape: jobs[shape].time(0))

    def expected(self, shape: str, frames: int, actual: np.ndarray) -> np.ndarray:
        def summed(*, toward_zero: bool) -> np.ndarray:
            points = math.prod(map(int, shape.split("x")))
            hashes = rotation.checksums(self._precision, points, self._iterations, toward_zero=toward_zero)
            return np.resize(hashes * np.uint32(frames % (1 << 32)), actual.size)

        nearest = summed(toward_zero=False)
        if self._precision == "int32" or np.array_equal(actual, nearest):
            return nearest
        # Vulkan leaves the rounding mode to the device, and toward zero is the other one in use.
        truncated = summed(toward_zero=True)
        return truncated if (actual == truncated).sum() > (actual == nearest).sum() else nearest


@pytest.mark.workload(
    "synthpeak_v1_py1",
    quick=[dict(precision=precision, threads=256, iterations=300, shape="2x4") for precision in PRECISIONS],
    formal=[
        dict(precision=precision, threads=1 << 20, iterations=16384, shape="best") for precision in PRECISIONS
    ],
    allowed=dict(
        precision=PRECISIONS,
        threads=range(1, (1 << 22) + 1),
        # Debian's lavapipe cuts a shader's loops off at 65,535 turns, and the least unrolling is 8.
        iterations=range(1, (1 << 18) + 1),
        shape=("best", *SHAPES),
    ),
)
def test_synthpeak(gpu: Gpu, score: Score, precision: str, threads: int, iterations: int, shape: str) -> None:
    kernel = Kernel(gpu, precision, threads + -threads % 256, iterations)
    if shape == "best":
        shape = kernel.fastest_shape()
    size = kernel.frame_size(shape)
    operations = 2 * kernel.accumulators * iterations
    job, scale, info = kernel.job(shape, size), size / kernel.accumulators, {"shape": shape}
    if precision == "int32":
        timed = score(job, scale=scale, info=info, iops=operations)
    else:
        timed = score(job, scale=scale, info=info, flops=operations)
    assert timed.checksum == near(kernel.expected(shape, timed.frames, timed.checksum), ulp=0)
