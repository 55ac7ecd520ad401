"""The peaks, the memory and the link, each timed briefly. A score's name is the measure that `check` judges."""

from typing import Any, cast

import pytest

from pytest_mangekyo import Gpu, Job, Result, Score

from ..compute import test_synthpeak as synthpeak
from ..matrix import test_matrix as matrix
from ..memory import test_memtest as memtest
from ..memory.pattern import MIB
from ..memory.sweep import ceiling_or_skip, largest_buffer
from ..memory.test_membw import BEYOND_CACHES
from ..memory.traffic import DataSet, Traffic

#: Elements a thread. The widest that the sweep tries is for the caches.
_SHAPES = (1, 2, 4, 8, 16)
#: A quarter of the formal count, whose reference takes the host longer than all the rest of a case.
_ITERATIONS = 4096
_WAKING_SECONDS, _MOST_WINDOWS = 0.1, 6


def brief(gpu: Gpu, score: Score, name: str, seconds: float) -> Score:
    """Stands in for `score` in a shipped workload, with a window that --gpu-time leaves alone."""

    def scored(job: Job, **work: Any) -> Result:
        # A card that has idled takes up to a second to raise its clock.
        windows = [job.time(min(seconds, _WAKING_SECONDS), rounds=2)]
        most = 2 if gpu.info.software else _MOST_WINDOWS
        while len(windows) < most and not (windows[1:] and _agree(*windows[-2:])):
            windows.append(job.time(seconds, rounds=3))
        return score(windows[-1], name=name, **work)

    def tuned(*contest: Any, **work: Any) -> object:
        """The variants have woken the card."""
        work.update(name=name, seconds=seconds)
        return score.tune(*contest, **work)

    scored.tune = tuned  # type: ignore[attr-defined]
    return cast(Score, scored)


def _agree(first: Result, second: Result) -> bool:
    return bool(abs(first.seconds / second.seconds - 1) < 0.01)


@pytest.mark.workload(
    "check_peak_v1",
    # A driver takes longer to compile all shapes than to run them.
    quick=[dict(precision=name, seconds=0.2, shape="4x1") for name in synthpeak.PRECISIONS],
    formal=[dict(precision=name, seconds=1.0, shape="best") for name in synthpeak.PRECISIONS],
    allowed=dict(precision=synthpeak.PRECISIONS, shape=("best", *synthpeak.SHAPES)),
)
def test_peak(gpu: Gpu, score: Score, precision: str, seconds: float, shape: str) -> None:
    threads, shape = (1 << 10, "2x4") if gpu.info.software else (1 << 18, shape)
    if shape not in ("best", *(shapes := synthpeak.shapes_of(gpu, precision))):
        shape = shapes[-1]
    synthpeak.test_synthpeak(gpu, brief(gpu, score, precision, seconds), precision, threads, _ITERATIONS, shape)


@pytest.mark.workload(
    "check_matrix_v1",
    quick=dict(operands="fp16", seconds=0.3),
    formal=[dict(operands=name, seconds=1.0) for name in ("fp16", "bf16", "int8")],
    allowed=dict(operands=("fp16", "bf16", "int8")),
)
def test_matrix(gpu: Gpu, score: Score, operands: str, seconds: float) -> None:
    timer, sums = brief(gpu, score, f"{operands} matrix", seconds), "int32" if operands == "int8" else "fp32"
    tiles, steps, groups = ("2x2", 51, 64) if gpu.info.software else ("best", 1001, 1 << 15)
    shape = matrix.largest_shape(gpu, (operands, sums))
    matrix.test_matrix(gpu, timer, operands, sums, "subgroup", shape, tiles, steps, groups)


@pytest.mark.workload(
    "check_memory_v1",
    load="light",
    quick=dict(set_mib=2048, seconds=0.2),
    formal=dict(set_mib=2048, seconds=1.0),
    allowed=dict(set_mib=range(1, 65537)),
)
def test_bandwidth(gpu: Gpu, score: Score, set_mib: int, seconds: float) -> None:
    size = ceiling_or_skip(gpu, min(set_mib, 16) if gpu.info.software else set_mib)
    data, shapes = DataSet(gpu, size), _SHAPES[-1:] if gpu.info.software else _SHAPES
    # Each with a Traffic of its own, since these are no sweep that one clock must time.
    for name, kernel in (("memory write", Traffic.write), ("memory read", Traffic.read)):
        # The first trial also wakes the memory's clock, and so is made twice.
        rates = {each: kernel(Traffic(seconds / 10), data, size, each).rate for each in (shapes[0], *shapes)}
        point = kernel(Traffic(seconds), data, size, max(rates, key=rates.__getitem__))
        limit = "memory" if size >= BEYOND_CACHES else None
        score(point.timed, name=name, bytes=1e9, scale=point.moved / 1e9, limit=limit)


@pytest.mark.workload(
    "check_link_v1",
    load="light",
    quick=dict(copy_mib=128, seconds=0.1),
    formal=dict(copy_mib=512, seconds=0.3),
    allowed=dict(copy_mib=range(1, 4097)),
)
def test_link(gpu: Gpu, score: Score, copy_mib: int, seconds: float) -> None:
    if gpu.info.kind != "discrete":
        pytest.skip(f"{gpu.info.id} is not a discrete card, and has no link of its own")
    if not (size := largest_buffer(gpu, ceiling_or_skip(gpu, copy_mib), host=True)):
        pytest.skip("under 4 MiB of system memory is free")
    near, far, traffic = DataSet(gpu, size), DataSet(gpu, size, host=True), Traffic(seconds)
    for name, (source, target) in {"upload": (far, near), "download": (near, far)}.items():
        copies = (traffic.transfer(source, target, queue, 1) for queue in gpu.info.queues)
        fastest = max(copies, key=lambda point: point.rate)
        # No limit, since a link that wakes up within so short a window would make the score look impossible.
        score(fastest.timed, name=name, bytes=1e9, scale=size / 1e9)


@pytest.mark.workload(
    "check_memtest_v1",
    quick=dict(percent=90, max_mib=8192, seconds=0.3),
    formal=dict(percent=97, max_mib=0, seconds=15.0),
    allowed=dict(percent=range(1, 99), max_mib=range(1 << 24)),
)
def test_memory_errors(gpu: Gpu, score: Score, percent: int, max_mib: int, seconds: float) -> None:
    if gpu.info.software:
        max_mib, seconds = min(max_mib or 64, 64), min(seconds, 1)
    cells = memtest.Cells(gpu, percent, max_mib)
    timed = cells.round.time(seconds, rounds=max(1, round(seconds / 0.1)))
    cells.check(timed, timed.frames)
    moved = memtest.VISITS * cells.mib * MIB
    score(timed, name="memory test", bytes=1e9, scale=moved / 1e9, details={"tested_mib": cells.mib})
