"""The kernels that only CUDA runs, each with faults that its workload must catch."""

import pytest

from gates.check import burn
from gates.compute import test_synthpeak as synthpeak
from gates.matrix import cuda as matrix_kernels
from gates.matrix import test_matrix as matrix
from gates.memory import traffic
from gates.memory.pattern import MIB

from ..planting import Fault, faults, five_frames, judge, planted

pytestmark = pytest.mark.of_api("cuda")


def use_sources(monkeypatch, folder, table):
    for name, baked in table.items():
        if baked.suffix == ".ptx":
            monkeypatch.setitem(table, name, folder / baked.parent.name / f"{baked.stem}.cu")


@pytest.mark.parametrize("precision", synthpeak.PACKED)
@faults(
    "timed.checksum",
    fewer_steps=("left = iterations % STEPS; left != 0", "left = iterations % STEPS; left > 1"),
    one_half_idle=("EIGHTHS | (BACK", "(EIGHTHS & 0xFFFF) | (BACK"),
    lost_frames=("checksum[thread] += hash", "checksum[thread] = hash"),
)
def test_packed(cuda, tmp_path, monkeypatch, precision, edit):
    use_sources(monkeypatch, planted(tmp_path, "compute/synthpeak_packed.cuh", edit), synthpeak.PACKED)
    judge(edit, lambda: synthpeak.test_synthpeak(cuda, five_frames, precision, 256, 300, "2x4"))


def multiplies(gpu, types, shape, tiles):
    if shape not in matrix.listed_shapes(gpu, types, "subgroup"):
        pytest.skip(f"{gpu.info.id} lacks the shape {shape}")
    kernel = matrix.Kernel(gpu, types, "subgroup", shape, tiles, 5)
    kernel.check(kernel.job(16).run(frames=2))


MATRIX_FAULTS = faults(
    ("timed.sums", "sums.astype"),
    fewer_steps=("step = 0; step < steps", "step = 1; step < steps"),
    lost_frames=Fault("runs[team] += 1", "runs[team] = 1", by="timed.runs"),
    late_teams_idle=Fault("step < steps;", "step < steps && team < sets;", by="timed.wrong"),
)


@MATRIX_FAULTS
def test_mma(cuda, tmp_path, monkeypatch, edit):
    use_sources(monkeypatch, planted(tmp_path, "matrix/mma.cuh", edit), matrix_kernels.SHADER)
    judge(edit, lambda: multiplies(cuda, ("fp16", "fp16"), "16x8x16", "2x2"))


@MATRIX_FAULTS
def test_wgmma(cuda, tmp_path, monkeypatch, edit):
    use_sources(monkeypatch, planted(tmp_path, "matrix/wgmma_sm90a.cu", edit), matrix_kernels.SHADER)
    for types in (*matrix.TYPES, matrix.FP8):
        judge(edit, lambda types=types: multiplies(cuda, types, f"64x256x{32 if '8' in types[0] else 16}", "1x1"))


@pytest.mark.parametrize("types", [("fp16", "fp32"), ("fp16", "fp16"), ("int8", "int32")], ids="_".join)
def test_turings_kernels_also_multiply_on_a_newer_card(cuda, monkeypatch, types):
    monkeypatch.setitem(matrix_kernels.SHADER, "mma_sm80", matrix_kernels.SHADER["mma_sm75"])
    multiplies(cuda, types, f"16x8x{32 if '8' in types[0] else 16}", "4x2")


@faults(
    "wrong checksum",
    a_word_unread=(" + words.w;", ";"),
    one_place_read_again=("first + turn * GROUP", "first"),
)
def test_read(cuda, tmp_path, monkeypatch, edit):
    use_sources(monkeypatch, planted(tmp_path, "memory/read_sm75.cu", edit), traffic.SHADER)
    data = traffic.DataSet(cuda, MIB)
    data.writer(MIB).run()
    judge(edit, lambda: traffic.Traffic(0.001).read(data, MIB, 4))


@faults(
    a_cell_unwritten=Fault(
        "cells[start + load * GROUP] = ", "if (load) cells[start + load * GROUP] = ", by="reads of memory"
    ),
    no_arithmetic=Fault("multiply<Fp16, Fp32Sums, 2, 2>(PASSED);", "", by="timed.sums"),
)
def test_burn(cuda, tmp_path, monkeypatch, edit):
    use_sources(monkeypatch, planted(tmp_path, "burn/burn_sm75.cu", edit), burn.SHADER)
    small = burn.Burn(cuda, burn.MatrixWork(cuda, 3), 8)
    judge(edit, lambda: small.check(small.job().run(frames=3), 3))
