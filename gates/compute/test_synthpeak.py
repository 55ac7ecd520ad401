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
#: On CUDA these have kernels and shapes of their own. No other API has arithmetic in bf16.
PACKED = {"fp16": SHADERS / "compute/packed_fp16_sm75.ptx", "bf16": SHADERS / "compute/packed_bf16_sm80.ptx"}
PACKED_SHAPES = ("2x4", "4x4")
GROUP = 128
#: A frame holds at most this many times the contract's work.
MOST_SCALE = 16


def points(shape: str) -> int:
    """How many points a thread turns. Each is two accumulators, x and y."""
    return math.prod(map(int, shape.split("x")))


def shapes_of(gpu: Gpu, precision: str) -> tuple[str, ...]:
    if gpu.info.api == "cuda" and precision in PACKED:
        return PACKED_SHAPES
    if precision not in SHADER:
        pytest.skip(f"{gpu.info.id} lacks arithmetic in {precision}, which only CUDA has")
    return SHAPES


@dataclass(frozen=True)
class Kernel:
    gpu: Gpu
    precision: str
    iterations: int

    def job(self, shape: str, threads: int) -> Job:
        checksum = np.zeros(threads, np.uint32)
        if shapes_of(self.gpu, self.precision) == PACKED_SHAPES:
            shader = self.gpu.shader(PACKED[self.precision], entry=f"points_{points(shape)}")
            return self.gpu.job(shader, threads=threads, checksum=checksum, iterations=self.iterations)
        chains, width = map(int, shape.split("x"))
        return self.gpu.job(
            SHADER[self.precision],
            threads=threads,
            checksum=checksum,
            chains=chains,
            width=width,
            iterations=self.iterations,
            turn=rotation.TURNS[self.precision],
            counterTurn=rotation.counter_turn(self.precision),
        )

    def threads_of(self, shapes: Sequence[str], most_accumulators: int) -> dict[str, int]:
        """For frames that take about equally long."""
        probe = "2x2" if "2x2" in shapes else shapes[0]
        size = frame_size(self.gpu, partial(self.job, probe), GROUP, most_accumulators // (2 * points(probe)))
        # Powers of two, which spread evenly over a CPU's threads.
        halvings = {shape: (points(shape) - 1).bit_length() for shape in (probe, *shapes)}
        return {shape: max(GROUP, size << halvings[probe] >> halvings[shape]) for shape in shapes}

    def expected(self, shape: str, frames: int, actual: np.ndarray) -> np.ndarray:
        def summed(*, toward_zero: bool) -> np.ndarray:
            hashes = rotation.checksums(self.precision, points(shape), self.iterations, toward_zero=toward_zero)
            return np.resize(hashes * np.uint32(frames % (1 << 32)), actual.size)

        nearest = summed(toward_zero=False)
        if self.precision in ("int32", "bf16") or np.array_equal(actual, nearest):
            return nearest
        # Vulkan leaves the rounding mode to the device, and toward zero is the other one in use.
        truncated = summed(toward_zero=True)
        return truncated if (actual == truncated).sum() > (actual == nearest).sum() else nearest


@pytest.mark.workload(
    "synthpeak_v1_py2",
    load="heavy",
    quick=[dict(precision=name, threads=256, iterations=300, shape="2x4") for name in (*PRECISIONS, "bf16")],
    formal=[dict(precision=name, threads=1 << 20, iterations=16384, shape="best") for name in (*PRECISIONS, "bf16")],
    allowed=dict(
        precision=(*PRECISIONS, "bf16"),
        threads=range(1, (1 << 22) + 1),
        # Debian's lavapipe cuts a shader's loops off at 65,535 turns, and the least unrolling is 8.
        iterations=range(1, (1 << 18) + 1),
        shape=("best", *SHAPES, "4x4"),
    ),
)
def test_synthpeak(gpu: Gpu, score: Score, precision: str, threads: int, iterations: int, shape: str) -> None:
    # The contract's unit of work: 8 accumulators a thread, or 8 pairs of fp16 or bf16.
    accumulators = (threads + -threads % 256) * (16 if precision in PACKED else 8)
    kernel, shapes = Kernel(gpu, precision, iterations), shapes_of(gpu, precision)
    if shape not in ("best", *shapes):
        pytest.fail(f"on {gpu.info.id}, {precision} has the shapes {', '.join(shapes)}, and not {shape}", pytrace=False)
    launched = kernel.threads_of(shapes if shape == "best" else [shape], MOST_SCALE * accumulators)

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
