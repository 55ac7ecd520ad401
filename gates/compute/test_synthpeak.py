"""synthpeak: the peak multiply-add rate, from a kernel whose result depends on every step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Job, Result, Score, near

from .. import SHADERS
from ..sizing import frame_size
from ..tuning import score_best
from . import rotation

PRECISIONS = ("fp32", "fp16", "fp64", "int32")
SHADER = {precision: SHADERS / f"compute/synthpeak_{precision}.spv" for precision in PRECISIONS}
#: Chains x vector width. Which is fastest depends on the device's registers, latencies and packed types.
SHAPES = ("1x1", "3x1", "4x1", "1x2", "2x2", "3x2", "2x4")
GROUP = 128
#: A frame holds at most this many times the contract's work.
MOST_SCALE = 16


def points(shape: str) -> int:
    """How many points a thread turns. Each is two accumulators, x and y."""
    return math.prod(map(int, shape.split("x")))


@dataclass(frozen=True)
class Kernel:
    gpu: Gpu
    precision: str
    iterations: int

    def job(self, shape: str, threads: int) -> Job:
        chains, width = map(int, shape.split("x"))
        return self.gpu.job(
            SHADER[self.precision],
            threads=threads,
            checksum=np.zeros(threads, np.uint32),
            chains=chains,
            width=width,
            iterations=self.iterations,
            turn=rotation.TURNS[self.precision],
            counterTurn=rotation.counter_turn(self.precision),
        )

    def threads_of(self, shapes: Sequence[str], most_accumulators: int) -> dict[str, int]:
        """For frames that take about equally long."""
        probe = "2x2" if len(shapes) > 1 else shapes[0]
        size = frame_size(self.gpu, partial(self.job, probe), GROUP, most_accumulators // (2 * points(probe)))
        # Powers of two, which spread evenly over a CPU's threads.
        halvings = {shape: (points(shape) - 1).bit_length() for shape in (probe, *shapes)}
        return {shape: max(GROUP, size << halvings[probe] >> halvings[shape]) for shape in shapes}

    def expected(self, shape: str, frames: int, actual: np.ndarray) -> np.ndarray:
        def summed(*, toward_zero: bool) -> np.ndarray:
            hashes = rotation.checksums(self.precision, points(shape), self.iterations, toward_zero=toward_zero)
            return np.resize(hashes * np.uint32(frames % (1 << 32)), actual.size)

        nearest = summed(toward_zero=False)
        if self.precision == "int32" or np.array_equal(actual, nearest):
            return nearest
        # Vulkan leaves the rounding mode to the device, and toward zero is the other one in use.
        truncated = summed(toward_zero=True)
        return truncated if (actual == truncated).sum() > (actual == nearest).sum() else nearest


@pytest.mark.workload(
    "synthpeak_v1_py2",
    load="heavy",
    quick=[dict(precision=name, threads=256, iterations=300, shape="2x4") for name in PRECISIONS],
    formal=[dict(precision=name, threads=1 << 20, iterations=16384, shape="best") for name in PRECISIONS],
    allowed=dict(
        precision=PRECISIONS,
        threads=range(1, (1 << 22) + 1),
        # Debian's lavapipe cuts a shader's loops off at 65,535 turns, and the least unrolling is 8.
        iterations=range(1, (1 << 18) + 1),
        shape=("best", *SHAPES),
    ),
)
def test_synthpeak(gpu: Gpu, score: Score, precision: str, threads: int, iterations: int, shape: str) -> None:
    # The contract's unit of work: 8 accumulators a thread, or 8 pairs of fp16.
    accumulators = (threads + -threads % 256) * (16 if precision == "fp16" else 8)
    kernel = Kernel(gpu, precision, iterations)
    launched = kernel.threads_of(SHAPES if shape == "best" else [shape], MOST_SCALE * accumulators)

    def check(timed: Result, shape: str) -> None:
        assert timed.checksum == near(kernel.expected(shape, timed.frames, timed.checksum), ulp=0)

    work: dict[str, Any] = {"iops" if precision == "int32" else "flops": 2 * accumulators * iterations}
    # Less work than this cannot fill a large card, and would always be far below its limit.
    if precision == "fp32" and threads * iterations >= 1 << 30:
        work["limit"] = "fp32"
    score_best(
        score,
        lambda shape: kernel.job(shape, launched[shape]),
        [dict(shape=one) for one in launched],
        check,
        lambda shape: launched[shape] * 2 * points(shape) / accumulators,
        **work,
    )
