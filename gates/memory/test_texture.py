"""texture: the rate of bilinear samples from a texture that fits the first-level cache."""

from functools import partial
from typing import Any

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Job, Result, Score, near

from .. import SHADERS
from ..sizing import frame_size
from ..tuning import score_best

SHADER = SHADERS / "memory/texture.spv"
SIDE, TAPS_A_TURN = 64, 16
#: Four neighbouring threads sample a square, or a row.
ORDERS = (2, 8)
#: The type of a channel, the number that stands for 1, and the format's step below 1.
FORMATS: dict[str, tuple[Any, int, float]] = {"rgba8": (np.uint8, 255, 1 / 255), "rgba16f": (np.float16, 1, 2**-11)}
#: In texels. Every sample weighs its four texels by 1, 1, 3 and 3 eighths.
START, STEP = (0.75, 1.0), (1, 3)
#: In 255ths or 256ths. Those weights turn such texels into a whole number of levels and a quarter, so a filter may
#: be off by almost two of them, and the sum may round to nearest or toward zero.
OFFSET, LEVEL = 2, 8


def filtered(texels: np.ndarray, x: float, y: float) -> np.ndarray:
    """A sample for each texel, at (x, y) from its top left corner."""
    (left, across), (top, down) = divmod(x - 0.5, 1), divmod(y - 0.5, 1)
    corner = np.roll(texels.astype(float), (-int(top), -int(left)), (0, 1))
    rows = (1 - across) * corner + across * np.roll(corner, -1, 1)
    return np.asarray((1 - down) * rows + down * np.roll(rows, -1, 0))


def sampling(gpu: Gpu, texels: np.ndarray, tiles: int, **path: Any) -> Job:
    sums = np.zeros((tiles, SIDE, SIDE, 4), np.uint32)
    bilinear = gpu.sampler(filter=("linear", "linear", "nearest"), wrap="repeat")
    return gpu.job(
        SHADER, threads=gpu.groups(SIDE // 8, SIDE // 8, tiles), texels=(texels, bilinear), sums=sums, **path
    )


def check_filter(gpu: Gpu, format: str) -> None:
    """Single samples of any texels, at sixteenths of a texel, which is the least precision that Vulkan allows."""
    (dtype, one, step), levels = FORMATS[format], 1 << 20
    texels = (np.random.default_rng(1).random((SIDE, SIDE, 4)) * one).astype(dtype)
    for x, y in ((1 / 16, 13 / 16), (11 / 16, 6 / 16)):
        single = sampling(gpu, texels, 1, start=(x, y), step=(0, 0), levels=levels, turns=1, tapsATurn=1).run()
        # A filter may work in the precision of the format, and so lose a step along each axis.
        assert single.sums[0] / levels == near(filtered(texels, x, y) / one, atol=2 * step)


@pytest.mark.workload(
    "texture_v1",
    load="heavy",
    quick=[
        dict(format=format, turns=3, most_tiles=2, across=str(across))
        for format, across in zip(FORMATS, ORDERS, strict=True)
    ],
    formal=[dict(format=format, turns=511, most_tiles=512, across="best") for format in FORMATS],
    allowed=dict(
        format=tuple(FORMATS), turns=range(1, 4096), most_tiles=range(1, 2049), across=("best", *map(str, ORDERS))
    ),
)
def test_texture(gpu: Gpu, score: Score, format: str, turns: int, most_tiles: int, across: str) -> None:
    check_filter(gpu, format)
    numbers = OFFSET + 8 * LEVEL * np.random.default_rng(2).integers(0, 4, (SIDE, SIDE, 4))
    is_bytes = format == "rgba8"
    texels = numbers.astype(np.uint8) if is_bytes else (numbers / 256).astype(np.float16)

    path = dict(start=START, step=STEP, levels=(256 - is_bytes) / LEVEL, turns=turns)

    def job_of(tiles: int, across: int = ORDERS[0]) -> Job:
        return sampling(gpu, texels, tiles, across=across, **path)

    tiles, taps = frame_size(gpu, job_of, 1, most_tiles), turns * TAPS_A_TURN
    # The line closes after as many taps as the texture is wide.
    visits = np.bincount(np.arange(taps) % SIDE)
    samples = (filtered(numbers, *np.add(START, np.multiply(STEP, tap))) // LEVEL for tap in range(len(visits)))
    one_frame = np.tensordot(visits, list(samples), 1).astype(np.uint32)

    def check(timed: Result, **_: int) -> None:
        assert timed.sums == near(np.broadcast_to(one_frame * np.uint32(timed.frames), timed.sums.shape), ulp=0)

    points = [dict(across=order) for order in (ORDERS if across == "best" else [int(across)])]
    scale = tiles * SIDE * SIDE * taps / 1e9
    score_best(score, partial(job_of, tiles), points, check, lambda **_: scale, texels=1e9)
