"""matrix: the peak rate of cooperative multiply-adds, on the shapes that the driver lists."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Job, Result, Score, near

from .. import SHADERS
from ..sizing import frame_size
from ..tuning import score_best
from . import cuda
from .operands import SETS, TYPE_NAMES, Operands, as_type, operands

TYPES = (("fp16", "fp32"), ("fp16", "fp16"), ("bf16", "fp32"), ("int8", "int32"))
#: Only CUDA lists it.
FP8 = ("fp8", "fp32")
SHADER = {types: SHADERS / f"matrix/{'_'.join(types)}.spv" for types in TYPES}
#: Left tiles x right tiles of one team. More hide the unit's latency, until the registers run out.
TILES = ("1x1", "2x2", "4x2", "4x4")
SCOPES = {"subgroup": 3, "workgroup": 2}
#: At workgroup scope the driver lists only granularities, which these satisfy on NVIDIA's cards.
WORKGROUP_SHAPES = ("64x64x32", "128x128x32", "128x128x64", "128x256x64")
#: The shader's default, which alone works there.
_WORKGROUP_THREADS = 256


def numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split("x")))


@dataclass(frozen=True)
class Kernel:
    gpu: Gpu
    types: tuple[str, str]
    scope: str
    shape: str
    tiles: str
    most_steps: int

    @cached_property
    def data(self) -> Operands:
        return operands(self.types, numbers(self.shape), numbers(self.tiles), self.most_steps)

    @cached_property
    def is_exact(self) -> bool:
        """The units of AMD's RDNA 3 round even sums of whole numbers. In one step, that cannot pass for a fault."""
        if self.types[1] == "int32":
            return True
        short = replace(self, most_steps=1)
        sums = short.own_sums()
        assert np.array_equal(short.own_sums(), sums), "one step gave two results, which rounding does not explain"
        return np.array_equal(sums, short.data.sums)

    def own_sums(self) -> np.ndarray:
        sums = self._job(SETS, self.data.sums).run().sums
        assert sums.astype(np.float64) == near(self.data.sums, atol=self.data.rounding)
        return sums

    @cached_property
    def expected(self) -> np.ndarray:
        """What every team must get, to the bit. However a unit rounds, it does so alike each time."""
        return self.data.sums if self.is_exact else self.own_sums().astype(np.float64)

    @property
    def teams_a_group(self) -> int:
        is_whole_group = self.scope == "workgroup" or cuda.is_wgmma(self.gpu, self.shape)
        return 1 if is_whole_group else max(1, min(4, 128 // self.gpu.info.subgroup_size))

    def operations(self, groups: int) -> int:
        multiply_adds = math.prod(numbers(self.shape) + numbers(self.tiles)) * (2 * self.data.steps + 1)
        return 2 * multiply_adds * groups * self.teams_a_group

    def counters(self, groups: int) -> dict[str, Any]:
        return {name: np.zeros(groups * self.teams_a_group, np.uint32) for name in ("runs", "wrong")}

    def job(self, groups: int, shader: Path | None = None, **more: Any) -> Job:
        """Another `shader` may include this one, and take `more`, which goes before what is given here."""
        return self._job(groups, self.expected, shader, **more)

    def _job(self, groups: int, sums: np.ndarray, shader: Path | None = None, **more: Any) -> Job:
        expected = as_type(sums, self.types[1])
        given: dict[str, Any] = dict(
            lefts=as_type(self.data.lefts, self.types[0]),
            rights=as_type(self.data.rights, self.types[0]),
            expected=expected,
            sums=np.zeros_like(expected),
            steps=self.data.steps,
            sets=SETS,
            **self.counters(groups) | more,
        )
        if self.gpu.info.api == "cuda":
            shader = shader or cuda.shader_for(self.gpu, self.types[0], self.shape)
            return self.gpu.job(
                shader, entry="_".join((*self.types, self.tiles)), threads=groups * cuda.THREADS, **given
            )
        (rows, columns, depth), (down, across) = numbers(self.shape), numbers(self.tiles)
        threads = _WORKGROUP_THREADS if self.scope == "workgroup" else self.teams_a_group * self.gpu.info.subgroup_size
        return self.gpu.job(
            shader or SHADER[self.types],
            threads=groups * threads,
            constant_0=threads,
            rows=rows,
            columns=columns,
            depth=depth,
            down=down,
            across=across,
            scope=SCOPES[self.scope],
            **given,
        )

    def check(self, timed: Result, frames: int | None = None) -> None:
        assert timed.sums.astype(np.float64) == near(self.expected, atol=0)
        assert not timed.wrong.any(), f"{timed.wrong.sum():,} of {timed.wrong.size:,} teams got a wrong sum"
        assert timed.runs == near(frames or timed.frames, ulp=0)


def listed_shapes(gpu: Gpu, types: tuple[str, str], scope: str) -> list[str]:
    needed = ["cooperativeMatrix"]
    needed += ["cooperativeMatrixWorkgroupScope", "cooperativeMatrixFlexibleDimensions"] * (scope == "workgroup")
    if lacking := [feature for feature in needed if feature not in gpu.info.features]:
        pytest.skip(f"{gpu.info.id} lacks what matrix needs: {lacking[0]}")
    names = tuple(TYPE_NAMES[name] for name in types)
    listed = [shape for shape in gpu.info.matrices if (shape.operands, shape.accumulator) == names]
    if not listed or (types not in SHADER and gpu.info.api != "cuda"):
        pytest.skip(f"{gpu.info.id} lacks what matrix needs: a shape with {types[0]} operands and {types[1]} sums")
    if scope == "workgroup":
        return list(WORKGROUP_SHAPES)
    return [f"{shape.rows}x{shape.columns}x{shape.depth}" for shape in listed]


def largest_shape(gpu: Gpu, types: tuple[str, str]) -> str:
    return max(listed_shapes(gpu, types, "subgroup"), key=lambda shape: math.prod(numbers(shape)))


def cases(**shared: int | str) -> list[dict[str, int | str]]:
    each = (*TYPES, FP8)
    return [dict(precision=name, accumulator=sums, scope="subgroup", shape="best", **shared) for name, sums in each]


@pytest.mark.workload(
    "matrix_v1",
    load="heavy",
    quick=cases(tiles="2x2", steps=5, most_groups=SETS),
    formal=cases(tiles="best", steps=1001, most_groups=1 << 17),
    allowed=dict(
        precision=("fp16", "bf16", "int8", "fp8"),
        accumulator=("fp32", "fp16", "int32"),
        scope=tuple(SCOPES),
        tiles=("best", *TILES),
        steps=range(1, 60_001),
        most_groups=range(SETS, (1 << 20) + 1),
    ),
)
def test_matrix(
    gpu: Gpu,
    score: Score,
    precision: str,
    accumulator: str,
    scope: str,
    shape: str,
    tiles: str,
    steps: int,
    most_groups: int,
) -> None:
    shapes = listed_shapes(gpu, (precision, accumulator), scope)
    if shape != "best" and shape not in shapes:
        pytest.skip(f"{gpu.info.id} lacks the {precision} shape {shape}; it has {', '.join(shapes)}")
    # One tile of a whole workgroup fills its registers.
    tilings = [tiles] if tiles != "best" else TILES[:1] if scope == "workgroup" else TILES
    points = [
        dict(shape=one, tiles=tiling)
        for one in shapes
        if shape in ("best", one)
        for tiling in (TILES[:1] if cuda.is_wgmma(gpu, one) else tilings)
    ]

    @cache
    def sized(shape: str, tiles: str) -> tuple[Kernel, int]:
        kernel = Kernel(gpu, (precision, accumulator), scope, shape, tiles, steps)
        return kernel, frame_size(gpu, kernel.job, SETS, most_groups)

    work: dict[str, Any] = {"iops" if precision == "int8" else "flops": 1e12}
    score_best(
        score,
        lambda **point: Kernel.job(*sized(**point)),
        points,
        check=lambda result, **point: sized(**point)[0].check(result),
        scale=lambda **point: Kernel.operations(*sized(**point)) / 1e12,
        **work,
    )
