"""The CPU kernels on one core, at the micro models' sizes and at a real model's, and sparse against dense."""

from typing import Any

import numpy as np
import pytest

from pytest_mangekyo import Cpu, Score

from . import exact
from .batches import dense_mlp, sparse_mlp
from .problems import PROBLEMS, unwritten
from .scoring import FORMAL_SECONDS, QUICK_SECONDS, ROUNDS, normal, notes

pytestmark = pytest.mark.inference

#: Rows and columns.
SIZES = {
    "dot": [(1, 16), (1, 4096)],
    "matvec": [(16, 16), (32, 32), (4096, 4096)],
    "matvec_relu": [(32, 32), (4096, 4096)],
    "matvec_fp16": [(16, 16), (4096, 4096)],
    "matvec_sparse": [(16, 16), (4096, 4096)],
    "matvec_ternary": [(16, 16), (4096, 4096)],
    "softmax": [(1, 27), (1, 32000)],
    "rmsnorm": [(1, 16), (1, 4096)],
    "attention": [(16, 4), (4096, 128)],
    "maxsim": [(16, 16), (256, 128)],
}


def batch_of(rows: int, columns: int, most: int = 4096) -> int:
    """Enough calls to hide the one from Python."""
    return max(1, min(most, (1 << 18) // (rows * columns)))


# The quick size is no multiple of any vector, so that every loop has a ragged end.
@pytest.mark.workload(
    "inference_kernel_v1",
    quick=[dict(kernel=kernel, rows=43, columns=301, seconds=QUICK_SECONDS) for kernel in SIZES],
    formal=[
        dict(kernel=kernel, rows=rows, columns=columns, seconds=FORMAL_SECONDS)
        for kernel, sizes in SIZES.items()
        for rows, columns in sizes
    ],
    allowed=dict(kernel=tuple(SIZES), rows=range(1, 16385), columns=range(1, 65537)),
)
def test_kernel(cpu: Cpu, score: Score, kernel: str, rows: int, columns: int, seconds: float) -> None:
    batch = batch_of(rows, columns)
    problem = PROBLEMS[kernel](batch, rows, columns)
    timed = cpu.job(problem.function, **problem.arguments).time(seconds, rounds=ROUNDS)
    assert timed.y == problem.expected
    rates: dict[str, Any] = {"ops": 1, **({"flops": problem.flops} if problem.flops else {})}
    score(timed, scale=batch, **notes("Attn" if kernel == "attention" else "SIMD", columns), **rates)


@pytest.mark.workload(
    "inference_mlp_v1", quick=dict(width=16), formal=dict(width=1024), allowed=dict(width=range(1, 8193))
)
def test_sparse_against_dense(cpu: Cpu, score: Score, width: int) -> None:
    """The sparse MLP skips the hidden units that the ReLU has put to zero."""
    batch = batch_of(4 * width, width)
    up, down, x = normal(1, 4 * width, width), normal(2, width, 4 * width), normal(3, batch, width)
    shared = dict(up=up, x=x, hidden=unwritten(batch, 4 * width), y=unwritten(batch, width))
    found = score.versus(
        cpu.job(dense_mlp, down=down, **shared),
        cpu.job(sparse_mlp, columns=np.ascontiguousarray(down.T), alive=np.zeros(4 * width, np.uint32), **shared),
        names=("dense", "sparse"),
        tokens=1,
        scale=batch,
        **notes("SIMD", width, alive=float(np.mean(x @ up.T > 0))),
    )
    expected = exact.near_mlp(up, down, x)
    assert found.first.y == expected
    assert found.second.y == expected
