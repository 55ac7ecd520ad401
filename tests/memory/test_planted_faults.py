"""The latency, soundness, launch and matrix workloads must fail when their shaders are subtly wrong."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gates import SHADERS
from gates.compute import test_launch as launch
from gates.matrix import operands
from gates.matrix import test_int8_dot as int8_dot
from gates.matrix import test_matrix as matrix
from gates.memory import test_gpu_cache as gpu_cache
from gates.memory import test_memtest as memtest
from gates.memory import test_shared_memory as shared_memory
from gates.memory import test_texture as texture

from ..planting import Fault, caught, faults, five_frames, judge, planted


@pytest.fixture
def plant(tmp_path, monkeypatch):
    def into(module, name, file, edit):
        monkeypatch.setattr(module, name, planted(tmp_path, file, edit) / file)

    return into


def walk(gpu):
    # 32 nodes, so that 16 hops fewer, in an even number of turns, end on the same node.
    gpu_cache.walked(gpu, gpu.buffer(1024, np.uint32), 4096, turns=4, seconds=0)


@faults(
    by="went astray",
    half_the_hops=("hop < 16", "hop < 8"),
    a_lap_missed=("uint turn = 0", "uint turn = 2"),
    starts_afresh=("uint node = walker[0]", "uint node = 0"),
)
def test_gpu_cache_walk(gpu, plant, edit):
    plant(gpu_cache, "WALK", "memory/chain_walk.slang", edit)
    judge(edit, lambda: walk(gpu))


@faults(by="went astray", a_shorter_ring=("(id.x + 1) % ring.length", "(id.x + 1) % (ring.length / 2)"))
def test_gpu_cache_ring(gpu, plant, edit):
    plant(gpu_cache, "LINK", "memory/chain_link.slang", edit)
    judge(edit, lambda: walk(gpu))


UNCHECKED = "not all of the memory was checked"
STORE = "cells[index] = phase == FILL ? plain : ~plain;"


@faults(
    by="wrong words in",
    half_its_range=Fault("turn < EACH", "turn < EACH / 2", by=UNCHECKED),
    a_buffer_left_out=Fault(
        "    uint matches = 0;", "    if (part.first_chunk > 0) return;\n    uint matches = 0;", by=UNCHECKED
    ),
    a_bit_stuck_at_one=(STORE, "cells[index] = (phase == FILL ? plain : ~plain) | uint4(index == 40000, 0, 0, 0);"),
    two_addresses_alias=("group.y * CHUNK + place;", "group.y % 3 * CHUNK + place;"),
    one_pattern_for_all_rounds=Fault("mixed(rounds[0])", "mixed(min(rounds[0], 1))", by="near(~pattern.words("),
)
def test_memtest(gpu, plant, edit):
    plant(memtest, "SHADER", "memory/memtest.slang", edit)
    judge(edit, lambda: memtest.test_memtest(gpu, five_frames, percent=90, max_mib=3))


def test_memtest_reports_one_flipped_bit_with_its_address(gpu, plant):
    flip = "if (phase == INVERT && rounds[0] == 3 && chunk == 4 && place == 5) cells[index].z ^= 1 << 17;"
    plant(memtest, "SHADER", "memory/memtest.slang", (STORE, f"{STORE}\n{flip}"))
    with pytest.raises(AssertionError, match=r"1 wrong word in 5 rounds, in bits 17\s+at 0x0000200058: .*, bits 17"):
        memtest.test_memtest(gpu, five_frames, percent=90, max_mib=3)


def test_memtest_takes_its_share_in_parts_that_one_binding_holds(variant, monkeypatch):
    small, told = variant(limits={"storage_bytes": 2 << 20}), {}
    monkeypatch.setattr(small, "free_bytes", lambda: 14 << 20)
    memtest.test_memtest(small, lambda job, **given: told.update(given) or job.run(), percent=50, max_mib=0)
    assert told["info"] == {"tested": "7 MiB"}
    assert memtest.parts(small, 8) == [size << 20 for size in (1, 2, 2, 2, 1)]


@faults(
    by="timed.sums ==",
    half_the_loads=("load < LOADS", "load < LOADS / 2"),
    a_turn_skipped=("uint turn = 0", "uint turn = 1"),
    stands_still=("start + reads.advance", "start + SPAN * reads.advance"),
    one_lane_unread=(" + sum.w", ""),
)
def test_shared_memory(gpu, plant, edit):
    plant(shared_memory, "SHADER", "memory/shared_memory.slang", edit)
    judge(edit, lambda: shared_memory.test_shared_memory(gpu, five_frames, turns=9, most_groups=1))


@faults(by='timed["count"] ==', stops_counting=("+= 1", "+= count[0] % 2 == 0"))
def test_launch(gpu, plant, edit):
    plant(launch, "SHADER", "compute/count.slang", edit)
    judge(edit, lambda: launch.test_launch(gpu, five_frames, "dispatch"))


@faults(
    by="timed.checksum ==",
    a_turn_skipped=("uint turn = 0", "uint turn = 1"),
    a_chain_idle=("if (chain < chains)", "if (chain + 1 < chains)"),
    unsigned_bytes=(
        "dot4add_i8packed(own[chain].y, own[chain].z, int(",
        "dot4add_u8packed(own[chain].y, own[chain].z, (",
    ),
)
def test_int8_dot(gpu, plant, edit):
    plant(int8_dot, "SHADER", "matrix/int8_dot.slang", edit)
    judge(edit, lambda: int8_dot.test_int8_dot(gpu, five_frames, turns=2, chains="2", most_groups=1))


@pytest.mark.parametrize("format", texture.FORMATS)
@faults(
    by="timed.sums ==",
    a_turn_skipped=("uint turn = 0", "uint turn = path.turns > 1 ? 1 : 0"),
    stands_still=("place += step;", ""),
    half_the_rows_idle=("    float2 place", "    if (path.turns > 1 && id.y > 31) return;\n    float2 place"),
    unfiltered=Fault("Level(place,", "Level((floor(place * SIDE) + 0.5) / SIDE,", by="single.sums[0]"),
    coarse_weights=Fault("Level(place,", "Level(round(place * SIDE * 4) / SIDE / 4,", by="single.sums[0]"),
)
def test_texture(gpu, plant, edit, format):
    plant(texture, "SHADER", "memory/texture.slang", edit)
    judge(edit, lambda: texture.test_texture(gpu, five_frames, format, turns=2, most_tiles=1, across="2"))


LAST_ADD = "coopMatMulAdd(first[i], right[j], sum[i][j])"


@faults(
    by="near(self.data.sums",
    exact_only_at_first=Fault(LAST_ADD, LAST_ADD + " * ACCUMULATOR(step == 3 ? 1.0000002 : 1)", by="self.expected"),
    a_step_skipped=("uint step = 0", "uint step = 1"),
    later_teams_do_half=Fault("step < steps", "step < (team < sets ? steps : steps / 2)", by="teams got a wrong sum"),
    later_teams_idle=Fault("    Left first", "    if (team >= 2 * sets) return;\n    Left first", by="timed.runs =="),
    transposed=(
        "* depth * columns, columns, BY_ROWS",
        "* depth * columns, depth, gl_CooperativeMatrixLayoutColumnMajor",
    ),
    wrong_tile=("coopMatMulAdd(second[i], right[j]", "coopMatMulAdd(second[0], right[j]"),
)
def test_matrix(gpu, tmp_path, monkeypatch, edit):
    judge(edit, matrix_check(gpu, monkeypatch, planted(tmp_path, "matrix/matrix.glsl", edit))[1])


@faults(
    a_step_skipped_late=Fault("step < steps", "step < min(steps, 3)", by="near(self.data.sums"),
    one_team_rounds_otherwise=Fault(
        "    bool differs", "    if (team == 9) sum[0][0] *= 1.0000002;\n    bool differs", by="teams got"
    ),
)
def test_a_matrix_unit_that_rounds(gpu, tmp_path, monkeypatch, edit):
    """As RDNA 3's does, each multiply-add loses a last place."""
    source = (folder := planted(tmp_path, "matrix/matrix.glsl", edit)) / "matrix/matrix.glsl"
    source.write_text(source.read_text().replace(LAST_ADD, f"{LAST_ADD} * 0.9999999"))
    kernel, check = matrix_check(gpu, monkeypatch, folder)
    judge(edit, check)
    assert not kernel.is_exact


def test_a_flipped_last_bit_in_the_first_step_does_not_pass_for_rounding(gpu, monkeypatch):
    own_sums, flips = matrix.Kernel.own_sums, [0, 1]
    monkeypatch.setattr(
        matrix.Kernel, "own_sums", lambda kernel: (own_sums(kernel).view("u4") ^ flips.pop()).view("f4")
    )
    with caught("one step gave two results"):
        matrix_check(gpu, monkeypatch, SHADERS)[1]()


def matrix_check(gpu, monkeypatch, shaders):
    types = ("fp16", "fp32")
    shape = matrix.listed_shapes(gpu, types, "subgroup")[0]
    monkeypatch.setitem(matrix.SHADER, types, shaders / "matrix/fp16_fp32.comp")
    kernel = matrix.Kernel(gpu, types, "subgroup", shape, "2x1", most_steps=4)
    return kernel, lambda: kernel.check(kernel.job(3 * operands.SETS).run(2))


@settings(max_examples=20)
@given(st.sampled_from(matrix.TYPES), st.sampled_from([4, 8, 16, 32, 64]), st.integers(1, 60_000))
def test_every_operand_and_partial_sum_is_exact_in_its_type(types, depth, steps):
    data = operands.operands(types, (8, 8, depth), (1, 2), steps)
    for values in (data.lefts, data.rights):
        stored = operands.as_type(values, types[0])
        assert np.array_equal((stored.astype(np.uint32) << 16).view("f4") if types[0] == "bf16" else stored, values)
    one_step = np.einsum("sird,sjdc->sijrc", data.lefts.sum(axis=2), data.rights)
    any_order = np.einsum("siwrd,sjdc->sijwrc", abs(data.lefts), abs(data.rights)).max()
    assert 0 < data.steps * abs(one_step).max() + any_order <= {"fp16": 2**11, "fp32": 2**24, "int32": 2**31}[types[1]]
