"""The level finder, and the command that runs it on saved sweeps."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo import ResultsFile
from pytest_mangekyo.cli import main
from pytest_mangekyo.instruments.cpu.levels import Level, find
from pytest_mangekyo.legacy import reread

from ..support import ROOT

SIZES = [4, 8, *(base << shift for shift in range(16) for base in (16, 24)), 1 << 20]
REAL = ROOT.parent / "shared/outside/results/linux-gpu-and-cpu.json"
CACHES = {1: 32, 2: 512, 3: 8192}


def stairs(*steps, memory=10.0):
    """Each step is a capacity and the rate up to it."""
    return [(size, next((rate for capacity, rate in steps if size <= capacity), memory)) for size in SIZES]


USUAL = stairs((32, 200.0), (512, 100.0), (8192, 50.0))


@pytest.fixture
def real():
    if not REAL.exists():
        pytest.skip("Mangekyo's results are not beside the checkout")
    return next(entry for entry in ResultsFile(REAL).read().records if entry["workload"] == "cpu_membw")


@pytest.mark.parametrize("mode", ["single", "all"])
def test_real_curves_give_the_levels_that_were_stored(real, mode):
    stored, curves, found = real.config, real.curves, reread.readings(real)[mode, "sizes"]
    assert [level.name for level in found] == re.findall(rf"{mode}_(\w+)_fromKiB", real["workloadConfig"])
    assert found[-1].settled == (stored[f"{mode}_memory_settled"] == "1")
    for level in found:
        key = f"{mode}_{level.name}_"
        assert (level.first, level.last) == (int(stored[key + "fromKiB"]), int(stored[key + "toKiB"]))
        kernels = {"read": "read", "write": "write", "copy": "copy"}
        kernels |= {"write_nt": "writeStream", "copy_nt": "copyStream"} if level.name == "memory" else {}
        for kernel, name in kernels.items():
            # The points and the level were each rounded to a tenth.
            assert level.median(curves[f"{mode}_{kernel}"]) == pytest.approx(float(stored[key + name]), abs=0.1)


@pytest.mark.parametrize("mode", ["single", "all"])
def test_real_curves_alone_show_the_same_levels(real, mode):
    found = reread.readings(real)
    for by_curve, by_size in zip(found[mode, "curve"], found[mode, "sizes"], strict=True):
        assert by_curve.name == by_size.name
        assert by_curve.holds(by_size.first)


def test_levels_by_cache_sizes():
    assert find(USUAL, CACHES) == [
        Level("L1", 8, 16),
        Level("L2", 64, 256),
        Level("L3", 1024, 4096),
        Level("memory", 32768, 1 << 20, settled=True),
    ]


def test_a_narrow_level_retries_and_one_that_is_narrower_still_is_left_out():
    assert find(USUAL, {1: 32, 2: 512, 3: 1536})[2] == Level("L3", 768, 1024)
    assert [level.name for level in find(stairs((1024, 50.0)), {1: 32, 2: 1024, 3: 512})] == ["L1", "L2", "memory"]


def test_levels_by_the_curve_alone():
    assert [(level.name, level.capacity) for level in find(USUAL, {})] == [
        ("L1", (32, 48)),
        ("L2", (512, 768)),
        ("L3", (8192, 12288)),
        ("memory", None),
    ]


def test_a_spike_changes_nothing_and_caches_within_15_percent_merge():
    assert find([(size, rate / 3 if size == 128 else rate) for size, rate in USUAL], {}) == find(USUAL, {})
    assert [level.last for level in find(stairs((32, 110.0), (512, 100.0)), {})] == [512, 1 << 20]


def test_two_points_count_only_just_before_memory():
    assert find(stairs((512, 100.0), (1024, 50.0)), {})[1] == Level("L2", 768, 1024, (1024, 1536))
    assert len(find(stairs((512, 100.0), (1024, 70.0), (8192, 40.0)), {})) == 3


@pytest.mark.parametrize(("is_arm", "name"), [(True, "SoC"), (False, "L3")])
def test_a_cache_that_the_os_does_not_list(is_arm, name):
    *_, hidden, memory = find(USUAL, {1: 32, 2: 512}, is_arm=is_arm)
    assert (hidden, memory) == (Level(name, 768, 8192, (8192, 12288)), Level("memory", 12288, 1 << 20, settled=True))


def test_memory_is_not_settled_on_a_slope_or_in_a_short_sweep():
    assert not find([(size, 1000 / size**0.3) for size in SIZES], CACHES)[-1].settled
    short = [point for point in USUAL if point[0] <= 8192]
    assert "memory" not in [level.name for level in find(short, CACHES)]
    assert find(short, {})[-1] == Level("memory", 768, 8192, settled=False)


@given(st.lists(st.floats(0, 1e4), max_size=len(SIZES)), st.sampled_from([{}, CACHES, {1: 48}, {2: 64, 3: 16}]))
def test_any_curve_gives_distinct_levels_in_order(rates, capacities):
    curve = list(zip(SIZES, rates, strict=False))
    found = find(curve, capacities)
    edges = [edge for level in found for edge in (level.first, level.last)]
    assert edges == sorted(edges)
    assert len({level.name for level in found}) == len(found)
    assert all(level.median(curve) is not None for level in found)


def test_reread_derives_the_levels_again_and_changes_nothing(tmp_path, capsys):
    settings = {"cacheL1KiB": 32, "single_L1_read": 1.5, "curve_single_read": stairs((32, 200.0))}
    ResultsFile(path := tmp_path / "saved.json").append({"workload": "cpu_membw", "workloadConfig": settings})
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert main(["--cpu-membw-reread", str(path)]) == 0
    rows = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "single sizes L1 8 KiB to 16 KiB 200.0 1.5" in rows
    assert "single curve L1 4 KiB to 32 KiB 200.0 1.5 holds 32 KiB to 48 KiB" in rows
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_reread_says_what_is_wrong(tmp_path, capsys):
    ResultsFile(tmp_path / "gpu.json").append({"workload": "stream"})
    for name, said in (("absent.json", "does not exist"), ("gpu.json", "has no cpu_membw record")):
        assert main([f"--cpu-membw-reread={tmp_path / name}"]) == 1
        assert said in capsys.readouterr().err
    assert main(["--cpu-membw-reread"]) == 2
