"""The burn: arithmetic and memory traffic at once, while the rest of the memory must keep what it was given."""

import math
from dataclasses import dataclass
from time import sleep
from typing import Any

import numpy as np
import pytest

from pytest_mangekyo import Buffer, Gpu, Job, Result, Score, near

from .. import SHADERS
from ..compute import rotation
from ..compute import test_synthpeak as synthpeak
from ..counter import clock
from ..matrix import test_matrix as matrix
from ..matrix.operands import SETS
from ..memory import test_memtest as memtest
from ..memory.pattern import ELEMENT_BYTES
from ..memory.sweep import ceiling_or_skip

SHADER = {kind: SHADERS / f"burn/burn_{kind}.spv" for kind in ("matrix", "fp32")}
SHADER["cuda"] = SHADERS / "burn/burn_sm75.ptx"
#: Cells a thread.
EACH = 32
#: The fp32 shader takes multiples of the first, and Debian's lavapipe cuts long loops off.
_STEP_UNIT, _TRIAL_STEPS, _MOST_STEPS = 16, 128, 16384
#: Enough to reach every core of a large card.
_CANARY_GROUPS = 1024
_MOST_GROUPS = 1 << 15


class MatrixWork:
    def __init__(self, gpu: Gpu, steps: int) -> None:
        is_cuda = gpu.info.api == "cuda"
        shape = "16x8x16" if is_cuda else matrix.largest_shape(gpu, ("fp16", "fp32"))
        self._kernel = matrix.Kernel(gpu, ("fp16", "fp32"), "subgroup", shape, "2x2", steps)
        self._shader = SHADER["cuda" if is_cuda else "matrix"]
        self.threads = self._kernel.teams_a_group * gpu.info.subgroup_size
        self.alone, self.operations, self.check = self._kernel.job, self._kernel.operations, self._kernel.check

    def job(self, groups: int, **traffic: Buffer) -> Job:
        # They count on from run to run, as the cells do.
        counters = {name: self._kernel.gpu.buffer(zeros) for name, zeros in self._kernel.counters(groups).items()}
        return self._kernel.job(groups, self._shader, **counters, **traffic)


class PlainWork:
    threads, _SHAPE = synthpeak.GROUP, "2x2"

    def __init__(self, gpu: Gpu, steps: int) -> None:
        self._gpu, self._kernel = gpu, synthpeak.Kernel(gpu, "fp32", steps)

    def alone(self, groups: int) -> Job:
        return self._kernel.job(self._SHAPE, groups * self.threads)

    def job(self, groups: int, **traffic: Any) -> Job:
        return self._gpu.job(
            SHADER["fp32"],
            threads=groups * self.threads,
            checksum=self._gpu.buffer(groups * self.threads, np.uint32),
            iterations=self._kernel.iterations,
            turn=rotation.TURNS["fp32"],
            counterTurn=rotation.counter_turn("fp32"),
            **traffic,
        )

    def operations(self, groups: int) -> int:
        return 4 * synthpeak.points(self._SHAPE) * self._kernel.iterations * groups * self.threads

    def check(self, timed: Result, frames: int) -> None:
        assert timed.checksum == near(self._kernel.expected(self._SHAPE, frames, timed.checksum), ulp=0)


def kind_of_work(gpu: Gpu) -> type[MatrixWork | PlainWork]:
    """The matrix units draw the most, where there are any."""
    has_units = any((shape.operands, shape.accumulator) == ("float16", "float32") for shape in gpu.info.matrices)
    return MatrixWork if has_units else PlainWork


def first_words(indices: np.ndarray, frames: int) -> np.ndarray:
    """Of these cells, after that many frames."""
    hashes = (indices.astype(np.uint64) + 1) * 0x9E3779B1 % (1 << 32)
    return (((hashes ^ hashes >> 15) | 1) * (frames * 0x85EBCA6B % (1 << 32))).astype(np.uint32)


@dataclass(frozen=True)
class Burn:
    gpu: Gpu
    work: MatrixWork | PlainWork
    groups: int

    @property
    def nbytes(self) -> int:
        return self.groups * self.work.threads * EACH * ELEMENT_BYTES

    def job(self) -> Job:
        gpu, (frame, tick) = self.gpu, clock(self.gpu)
        cells = gpu.buffer((self.nbytes // ELEMENT_BYTES, 4), np.uint32, scratch=True)
        sound, seen = gpu.buffer(self.groups * self.work.threads, np.uint32), gpu.buffer(self.groups, np.uint32)
        return tick.then(self.work.job(self.groups, cells=cells, frame=frame, sound=sound, seen=seen))

    def check(self, timed: Result, frames: int) -> None:
        """`frames` counts those of the job's earlier runs too."""
        self.work.check(timed, frames)
        wrong = int((np.uint32(EACH * frames % (1 << 32)) - timed.sound).sum(dtype=np.uint64))
        assert not wrong, f"{wrong:,} reads of memory did not find what the frame before had written"
        starts = np.arange(self.groups) * self.work.threads * EACH
        assert timed.seen == near(first_words(starts, frames - 1), ulp=0)


def balanced(gpu: Gpu, nbytes: int, traffic_percent: int) -> Burn:
    """With so much arithmetic that the memory is busy for that share of its time."""
    kind = kind_of_work(gpu)
    trial = kind(gpu, _TRIAL_STEPS)
    groups = min(_MOST_GROUPS, max(SETS, nbytes // (trial.threads * EACH * ELEMENT_BYTES)))
    step_seconds = trial.alone(groups).time(0.1).seconds / _TRIAL_STEPS
    memory_seconds = Burn(gpu, kind(gpu, 0), groups).job().time(0.1).seconds
    units = math.ceil(memory_seconds * 100 / traffic_percent / step_seconds / _STEP_UNIT)
    return Burn(gpu, kind(gpu, min(_MOST_STEPS, units * _STEP_UNIT)), groups)


_SIZES = dict(set_mib=2048, traffic_percent=60, percent=97, max_mib=0, rest_seconds=20)


@pytest.mark.workload(
    "check_burn_v1",
    # The only heavy case of a check, so the speeds are taken before it has heated the card.
    load="heavy",
    quick=_SIZES,
    formal=_SIZES,
    allowed=dict(
        set_mib=range(1, 65537),
        traffic_percent=range(1, 1001),
        percent=range(1, 99),
        max_mib=range(1 << 24),
        rest_seconds=range(86_401),
    ),
)
def test_burn(
    gpu: Gpu, score: Score, set_mib: int, traffic_percent: int, percent: int, max_mib: int, rest_seconds: int
) -> None:
    if gpu.info.software:
        set_mib, max_mib, rest_seconds = min(set_mib, 2), min(max_mib or 64, 64), min(rest_seconds, 1)
    burn = balanced(gpu, ceiling_or_skip(gpu, set_mib), traffic_percent)
    job = burn.job()
    # This puts its buffers on the device, so that the memory test takes only what is left.
    job.run()
    cells = memtest.Cells(gpu, percent, max_mib)
    cells.phase(0).run()

    timed = score(
        job,
        name="burn",
        canary=burn.work.alone(min(burn.groups, _CANARY_GROUPS)),
        flops=burn.work.operations(burn.groups),
        bytes=2 * burn.nbytes,
        details={"tested_mib": cells.mib},
    )
    burn.check(timed, 1 + timed.frames)

    # Each bit has held one state through the heat, and now holds the other while nothing reads it.
    cells.phase(1).run()
    sleep(rest_seconds)
    cells.check(cells.phase(2).run(), 1)
