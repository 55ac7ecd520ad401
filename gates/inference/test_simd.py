"""The Gram matrix, the outer product, exp, the decay write and the steps of linear attention, on one core."""

from typing import Any

import pytest

from pytest_mangekyo import Cpu, Score

from .scoring import FORMAL_SECONDS, QUICK_SECONDS, ROUNDS, notes
from .simd_problems import PROBLEMS

pytestmark = pytest.mark.inference

#: Rows and columns: a micro model's, and a real one's.
SIZES = {
    "gram": [(16, 16), (256, 128)],
    "outer": [(4, 4), (128, 128)],
    "exp": [(1, 27), (1, 32000)],
    "decay_write": [(1, 16), (1, 4096)],
    "hla_step": [(16, 4), (64, 128)],
    "ahla_step": [(16, 4), (64, 128)],
}
#: A frame of these begins by wiping the sum that all of its calls go into.
SUMMING, LEAST_SUMMED = ("outer", "decay_write"), 64
STEPS, OF_VECTORS = ("hla_step", "ahla_step"), ("exp", "decay_write")
#: The other kernels' references take memory as the square of a side.
LONGEST_SIDE = 2048


def batch_of(kernel: str, rows: int, columns: int) -> int:
    """Enough to hide the call from Python, and the wiping."""
    numbers = columns if kernel in OF_VECTORS else max(rows, columns) ** 2
    return max(LEAST_SUMMED if kernel in SUMMING else 1, min(4096, (1 << 16) // numbers))


def calls_of(kernel: str, batch: int, rows: int) -> int:
    """A batch of steps is one of sequences."""
    return batch * rows if kernel in STEPS else batch


@pytest.mark.workload(
    "inference_simd_v1",
    quick=[dict(kernel=kernel, rows=13, columns=75, seconds=QUICK_SECONDS) for kernel in SIZES],
    formal=[
        dict(kernel=kernel, rows=rows, columns=columns, seconds=FORMAL_SECONDS)
        for kernel, sizes in SIZES.items()
        for rows, columns in sizes
    ],
    allowed=dict(kernel=tuple(SIZES), rows=range(1, LONGEST_SIDE + 1), columns=range(1, 65537)),
)
def test_simd(cpu: Cpu, score: Score, kernel: str, rows: int, columns: int, seconds: float) -> None:
    if kernel not in OF_VECTORS and columns > LONGEST_SIDE:
        pytest.fail(f"{kernel} takes at most {LONGEST_SIDE:,} columns, not {columns:,}", pytrace=False)
    batch = batch_of(kernel, rows, columns)
    problem = PROBLEMS[kernel](batch, rows, columns)
    timed = cpu.job(problem.function, **problem.arguments).time(seconds, rounds=ROUNDS)
    assert timed.y == problem.expected
    rates: dict[str, Any] = {"ops": 1, **({"flops": problem.flops} if problem.flops else {})}
    category = "Attn" if kernel in STEPS else "SIMD"
    score(timed, scale=calls_of(kernel, batch, rows), **notes(category, columns), **rates)
