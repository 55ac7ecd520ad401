"""The burn must fail when its arithmetic, its traffic or the memory at rest is wrong."""

import pytest

from gates.check import burn
from gates.memory import test_memtest as memtest

from ..planting import Fault, caught, faults, five_frames, judge, planted


def burn_briefly(gpu, kind):
    brief = burn.Burn(gpu, kind(gpu, 16), 8)
    brief.check(brief.job().run(3), 3)


@faults(
    by="reads of memory did not find",
    a_bit_flips=("cells[index] = contents(index, now);", "cells[index] = contents(index, now) ^ uint(index == 4321);"),
    a_batch_left_out=("batch < BATCHES", "batch < BATCHES - 1"),
    one_pattern_for_all_frames=Fault("(frames * 0x85EBCA6Bu)", "(min(frames, 1) * 0x85EBCA6Bu)", by="timed.seen =="),
    half_the_groups_only_move_data=Fault("    arithmetic();", "    if (isMemoryFirst) arithmetic();", by="checksum =="),
)
def test_the_burns_traffic(gpu, tmp_path, monkeypatch, edit):
    monkeypatch.setitem(burn.SHADER, "fp32", planted(tmp_path, "burn/churn.glsl", edit) / "burn/burn_fp32.comp")
    judge(edit, lambda: burn_briefly(gpu, burn.PlainWork))


@faults(by="near(self.expected", a_step_skipped=("uint step = 0", "uint step = 1"))
def test_the_burns_matrices(gpu, tmp_path, monkeypatch, edit):
    monkeypatch.setitem(burn.SHADER, "matrix", planted(tmp_path, "matrix/matrix.glsl", edit) / "burn/burn_matrix.comp")
    judge(edit, lambda: burn_briefly(gpu, burn.MatrixWork))


@pytest.mark.parametrize("fades", [None, "in the heat", "at rest"])
def test_data_that_is_left_in_memory_must_last(gpu, glsl, monkeypatch, fades):
    class Watched(memtest.Cells):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            made.append(self)

    def wait(when):
        if when == fades:
            flip = glsl("layout(binding = 0) buffer Cells { uvec4 cells[]; };", "if (i == 0) cells[77].y ^= 8;")
            gpu.job(flip, threads=1, cells=made[0]._first).run()

    def run():
        burn.test_burn(gpu, lambda job, **work: wait("in the heat") or five_frames(job), 1, 60, 97, 3, 20)

    made = []
    monkeypatch.setattr(memtest, "Cells", Watched)
    monkeypatch.setattr(burn, "balanced", lambda gpu, *_: burn.Burn(gpu, burn.PlainWork(gpu, 16), 8))
    monkeypatch.setattr(burn, "sleep", lambda seconds: wait("at rest"))
    if fades:
        with caught("1 wrong word in 1 round, in bits 3"):
            run()
    else:
        run()
