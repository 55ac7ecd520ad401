"""membw must fail, or lower its ceiling and say so, when the device, a kernel or the clock is subtly wrong."""

import lzma

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gates.memory import pattern, traffic
from gates.memory import test_membw as membw
from gates.memory.pattern import MIB
from gates.memory.sweep import Sweep, largest_buffer, streaming_start
from gates.memory.traffic import DataSet, Traffic

from ..planting import Fault, faults, judge, planted

CHECKSUM, CONTENTS, GROUPS = "gave the wrong checksum", "do not hold what was written", "not every group"


@pytest.fixture
def plant(tmp_path, monkeypatch):
    def into(kernel, edit):
        file = f"memory/{kernel}.slang"
        monkeypatch.setitem(traffic.SHADER, kernel, planted(tmp_path / kernel, file, edit) / file)

    return into


def filled(gpu):
    data = DataSet(gpu, 2 * MIB)
    data.writer(2 * MIB).run()
    return data


@faults(
    by=CHECKSUM,
    half_its_range=("turn < each", "turn < each / 2"),
    one_chunk_twice=("group.y * CHUNK", "group.y / 2 * CHUNK"),
    a_lap_skipped=("    uint4 sum = 0;", "    if (group.z == 2) return;\n    uint4 sum = 0;"),
    one_lane_unread=(" + sum.w", ""),
    zeros_past_1_mib=("        sum +=", "        if (group.y < 2) sum +="),
)
def test_read(gpu, plant, edit):
    plant("read", edit)
    judge(edit, lambda: Traffic(0).read(filled(gpu), 2 * MIB, each=4, laps=3))


@faults(
    by=CONTENTS,
    half_its_range=("turn < each", "turn < each / 2"),
    a_lap_skipped=Fault("    [unroll]", "    if (group.z == 2) return;\n    [unroll]", by=GROUPS),
    neighbours_swapped=("CHUNK + place]", "CHUNK + (place ^ 1)]"),
)
def test_write(gpu, plant, edit):
    data = filled(gpu)
    plant("write", edit)
    judge(edit, lambda: Traffic(0).write(data, 2 * MIB, each=4, laps=3))


@faults(
    by=CHECKSUM, half_its_range=("turn < each / 2", "turn < each / 4"), upper_halves_unread=(" + (words >> 32)", "")
)
def test_wide_read(gpu, plant, edit):
    plant("read_wide", edit)
    judge(edit, lambda: Traffic(0).read(filled(gpu), 2 * MIB, each=traffic.WIDE, laps=3))


def test_a_wrong_pattern_that_the_device_agrees_with(gpu, tmp_path, monkeypatch):
    folder = planted(tmp_path, "memory/pattern.slangh", ("mixed(seed + chunk)", "mixed(seed)"))
    for kernel in ("write", "check"):
        monkeypatch.setitem(traffic.SHADER, kernel, folder / f"memory/{kernel}.slang")
    assert filled(gpu).flaw(2 * MIB) == "the data does not add up to the host's sum"


@faults(
    by=CONTENTS,
    half_its_range=("turn < each", "turn < each / 2"),
    a_lap_skipped=Fault("    [unroll]", "    if (group.z == 2) return;\n    [unroll]", by=GROUPS),
    wrong_index=("source[index]", "source[index ^ 1]"),
)
def test_copy(gpu, plant, edit):
    plant("copy", edit)
    judge(edit, lambda: Traffic(0).copy(filled(gpu), filled(gpu), 2 * MIB, each=4, laps=3))


@faults(
    by=CHECKSUM,
    half_the_turns=("turn < plan.turns", "turn < plan.turns / 2"),
    a_smaller_block=("offset == plan.elements", "offset == 2 * GROUP"),
    one_block_for_all=("group.x % plan.blocks", "0"),
)
def test_reread(gpu, plant, edit):
    plant("reread", edit)
    judge(edit, lambda: Traffic(0).reread(filled(gpu), 24 << 10, groups=5, bytes_a_group=200_000))


def zeros_from(plant, chunk):
    plant("check", ("        sum += found;", f"        if (group.y >= {chunk}) found = 0;\n        sum += found;"))


def scores_of(gpu, max_mib):
    kept = {}
    membw.test_membw(gpu, lambda timed, name=None, **told: kept.update({name: told}), max_mib, 1, "16")
    return kept


def test_a_buffer_that_reads_zeros_past_some_size_fails_the_data_check_and_is_halved(gpu, plant):
    zeros_from(plant, chunk=3)
    told = scores_of(gpu, max_mib=4)[None]
    assert (told["details"]["maxDatasetMiB"], told["details"]["datasetLimitedByDevice"]) == (1, 1)
    assert told["review"] == [
        "the sweep reached no memory plateau",
        "a buffer of 4 MiB failed the data check: 163,840 of 262,144 elements do not hold what was written",
        "a buffer of 2 MiB failed the data check: 32,768 of 131,072 elements do not hold what was written",
    ]


def test_a_device_that_fails_the_data_check_at_every_size_fails(gpu, plant):
    zeros_from(plant, chunk=1)
    with pytest.raises(AssertionError, match="a buffer of 1 MiB failed the data check"):
        scores_of(gpu, max_mib=2)


def test_a_clock_that_runs_slow_rejects_the_sweep(variant, fault):
    fault.write_text("clock slow")
    with pytest.raises(AssertionError, match="no one clock can be trusted"):
        Sweep(variant(), MIB, 0.02, [4, 16])


def test_without_timestamps_the_whole_sweep_uses_the_wall_clock_and_longer_samples(variant, fault):
    fault.write_text("no timestamps")
    sweep = Sweep(variant(), MIB, 0.004, [16])
    assert (sweep.traffic.clock, sweep.traffic.seconds) == ("wall", 0.05)


def test_a_discrete_card_also_gets_the_system_memory_pass(variant):
    kept = scores_of(variant(info={"kind": "discrete"}), max_mib=2)
    assert list(kept) == [None, "write", "copy", "to_device", "from_device"]
    details, curves = kept[None]["details"], kept[None]["curves"]
    assert [size for size, _ in curves["host_read"]] == [size for size, _ in curves["host_write"]] == [1, 2]
    assert [size for size, _ in curves["read"]] == [1, 1.5, 2]
    assert details["hostMeasured"] == 1
    assert (kept[None]["preview"], details["score"]) == ("no memory plateau", "read_largest_datasets")


def test_the_ceiling_respects_the_binding_limit_and_the_budget(variant, monkeypatch):
    small = variant(limits={"storage_bytes": 5 * MIB + 9})
    assert largest_buffer(small, 2048 * MIB) == 5 * MIB
    monkeypatch.setattr(small, "free_bytes", lambda host: 13 * MIB)
    assert largest_buffer(small, 2048 * MIB) == 3 * MIB


@pytest.mark.parametrize(("ceiling", "start"), [(2048, 256), (512, 256), (439, 109), (256, 64), (128, 32), (8, 32)])
def test_the_streaming_start_follows_the_ceiling(ceiling, start):
    assert streaming_start(ceiling * MIB) == start * MIB


@settings(max_examples=10)
@given(st.integers(0, (1 << 32) - 1), st.integers(1, 400))
def test_the_cheap_sums_are_those_of_the_words(seed, rows):
    words = pattern.words(seed, rows * pattern.ROW_BYTES).reshape(rows, -1)
    assert np.array_equal(pattern.row_sums(seed, words.nbytes), words.sum(axis=1, dtype=np.uint32))


def test_the_pattern_does_not_compress():
    data = pattern.words(7, MIB).tobytes()
    assert len(lzma.compress(data, preset=1)) > 0.99 * len(data)
