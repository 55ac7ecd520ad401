"""The kernels of one decoding step as shaders. Each reads its data once, so its score is a bandwidth."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from pytest_mangekyo import Gpu, Job, Result, Score

from .. import SHADERS
from ..memory.sweep import largest_buffer
from ..memory.test_membw import BEYOND_CACHES
from ..tuning import score_best
from . import exact
from .scoring import ROUNDS, normal, notes, tiers

pytestmark = pytest.mark.inference

SHADER = {
    name: SHADERS / f"inference/{name}.spv"
    for name in ("spread", "matvec_fp32", "matvec_fp16", "softmax", "rmsnorm", "attention", "attention_join")
}
WEIGHTS = {"fp32": np.float32, "fp16": np.float16}
#: Rows to a group.
SHAPES = (1, 2, 4, 8)
#: More than any vocabulary.
MOST_ROWS = 1 << 19
GROUP, HEAD, ELEMENT_BYTES = 256, 128, 16


class Matrix:
    """Weights that the device spreads from a strip, so that a gigabyte needs no upload and the host only a view."""

    def __init__(self, gpu: Gpu, precision: str, columns: int, most_bytes: int) -> None:
        self._gpu, self._shader = gpu, SHADER[f"matvec_{precision}"]
        step = ELEMENT_BYTES // np.dtype(WEIGHTS[precision]).itemsize
        self._elements = elements = columns // step
        room = largest_buffer(gpu, most_bytes) // (elements * ELEMENT_BYTES)
        rows = min(room, MOST_ROWS) // SHAPES[-1] * SHAPES[-1]
        if not rows:
            pytest.skip(f"{gpu.info.id} has no room for {SHAPES[-1]} rows of {columns:,} weights")
        strip = normal(1, columns + (rows - 1) * step).astype(WEIGHTS[precision])
        self.weights, self.x = sliding_window_view(strip, columns)[::step], normal(2, columns)
        self._buffer = gpu.buffer((rows * elements, 4), np.uint32, scratch=True)
        words = strip.view(np.uint32).reshape(-1, 4)
        gpu.job(SHADER["spread"], threads=(elements, rows), strip=words, weights=self._buffer, elements=elements).run()

    def job(self, each: int) -> Job:
        rows = len(self.weights)
        return self._gpu.job(
            self._shader,
            threads=rows // each * GROUP,
            weights=self._buffer,
            x=self.x.reshape(-1, 4),
            y=np.zeros(rows, np.float32),
            each=each,
            elements=self._elements,
        )


# The quick rows end inside a group's turn.
@pytest.mark.workload(
    "inference_gpu_matvec_v1",
    **tiers(
        [dict(precision=precision) for precision in WEIGHTS],
        quick=dict(columns=2056, max_mib=1, shape="8"),
        formal=dict(columns=8192, max_mib=1024, shape="best"),
    ),
    allowed=dict(
        precision=tuple(WEIGHTS), columns=range(8, 32769, 8), max_mib=range(1, 4097), shape=("best", *map(str, SHAPES))
    ),
)
def test_matvec(gpu: Gpu, score: Score, precision: str, columns: int, max_mib: int, shape: str, seconds: float) -> None:
    matrix = Matrix(gpu, precision, columns, max_mib << 20)
    product = exact.near_matvec(matrix.weights, matrix.x)

    def check(timed: Result, **_: int) -> None:
        assert timed.y == product

    score_best(
        score,
        lambda shape: matrix.job(shape),
        [dict(shape=each) for each in (SHAPES if shape == "best" else [int(shape)])],
        check,
        # The unit of work is a gigabyte, since a device may bind less than the whole.
        lambda **_: matrix.weights.nbytes / 1e9,
        seconds,
        bytes=1e9,
        flops=2e9 / matrix.weights.itemsize,
        limit="memory" if matrix.weights.nbytes >= BEYOND_CACHES else None,
        **notes("SIMD", columns, rows=len(matrix.weights)),
    )


def by_rows(gpu: Gpu, score: Score, kernel: str, x: np.ndarray, expected: object, seconds: float) -> None:
    (rows, columns), fours = x.shape, x.reshape(-1, 4)
    job = gpu.job(SHADER[kernel], threads=rows * GROUP, x=fours, y=np.zeros_like(fours), elements=columns // 4)
    timed = job.time(seconds, rounds=ROUNDS)
    assert timed.y.reshape(x.shape) == expected
    score(timed, bytes=2 * x.nbytes, rows=rows, **notes("SIMD", columns))


ROW_LIMITS = dict(rows=range(1, 65537), columns=range(4, (1 << 18) + 1, 4))


@pytest.mark.workload(
    "inference_gpu_softmax_v1",
    **tiers([{}], quick=dict(rows=4, columns=9004), formal=dict(rows=512, columns=32000)),
    allowed=ROW_LIMITS,
)
def test_softmax(gpu: Gpu, score: Score, rows: int, columns: int, seconds: float) -> None:
    x = exact.overflowing(normal(3, rows, columns))
    by_rows(gpu, score, "softmax", x, exact.near_softmax(x), seconds)


@pytest.mark.workload(
    "inference_gpu_rmsnorm_v1",
    **tiers([{}], quick=dict(rows=8, columns=2052), formal=dict(rows=4096, columns=4096)),
    allowed=ROW_LIMITS,
)
def test_rmsnorm(gpu: Gpu, score: Score, rows: int, columns: int, seconds: float) -> None:
    x = exact.small_to_large(normal(4, rows, columns))
    by_rows(gpu, score, "rmsnorm", x, exact.near_rmsnorm(x), seconds)


@pytest.mark.workload(
    "inference_gpu_attention_v1",
    **tiers([{}], quick=dict(heads=2, positions=300), formal=dict(heads=128, positions=2048)),
    allowed=dict(heads=range(1, 4097), positions=range(1, (1 << 17) + 1)),
)
def test_attention(gpu: Gpu, score: Score, heads: int, positions: int, seconds: float) -> None:
    query, keys, values = normal(5, heads, HEAD), normal(6, heads, positions, HEAD), normal(7, heads, positions, HEAD)
    stretches = -(-positions // GROUP)
    sums = gpu.buffer((heads * stretches * HEAD // 4, 4), np.float32)
    scales = gpu.buffer((heads * stretches, 2), np.float32)
    parts = gpu.job(
        SHADER["attention"],
        threads=(positions, heads),
        query=query.reshape(-1, 4),
        keys=keys.reshape(-1, 4),
        values=values.reshape(-1, 4),
        sums=sums,
        scales=scales,
        positions=positions,
    )
    y = np.zeros((query.size // 4, 4), np.float32)
    join = gpu.job(SHADER["attention_join"], threads=len(y), sums=sums, scales=scales, y=y, stretches=stretches)
    timed = parts.then(join).time(seconds, rounds=ROUNDS)
    assert timed.y.reshape(query.shape) == exact.near_attention(query, keys, values)
    score(timed, bytes=keys.nbytes + values.nbytes, heads=heads, **notes("Attn", HEAD))
