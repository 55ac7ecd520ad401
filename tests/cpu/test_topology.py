"""Topology from sysfs trees, and the sweep that is planned on it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo.errors import Unsupported
from pytest_mangekyo.instruments.cpu import detect, plan, sysfs
from pytest_mangekyo.instruments.cpu.topology import Core, Topology

from .machines import CPUS, HYBRID, NO_CACHES, SMT, read

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


def classes(topology):
    return {name: [core.processors for core in cores] for name, cores in topology.classes.items()}


def test_an_smt_machine(tmp_path):
    topology = read(tmp_path, SMT)
    assert classes(topology) == {"InferredUniform": [(0, 4), (1, 5), (2, 6), (3, 7)]}
    assert (topology.processors, topology.restrictions) == (list(range(8)), {})
    single, together = plan.modes(topology, GIB, 64 * GIB)
    assert (single.processors, single.capacities) == ([1], {1: 32, 2: 512, 3: 16384})
    assert (together.processors, together.capacities) == ([0, 1, 2, 3], {1: 32, 2: 512, 3: 4096})
    assert [size // KIB for size in single.sizes[:7]] == [4, 8, 16, 24, 32, 48, 64]
    assert (single.sizes[-1], together.sizes[-1]) == (GIB, 256 * MIB)
    assert (single.memory_sizes[0], together.memory_sizes[0]) == (64 * MIB, 16 * MIB)


def test_a_hybrid_machine(tmp_path):
    topology = read(tmp_path, HYBRID)
    assert classes(topology) == {
        "InferredPerformance": [(0, 1), (2, 3)],
        "InferredEfficiency": [(4,), (5,), (6,), (7,)],
    }
    large, small, together = plan.modes(topology, GIB, 64 * GIB)
    assert (large.name, large.processors, large.capacities) == ("single", [2], {1: 48, 2: 1280, 3: 12288})
    assert (small.name, small.processors, small.capacities) == ("single_1", [5], {1: 32, 2: 2048, 3: 12288})
    assert (together.processors, together.sizes[0]) == ([0, 2, 4, 5, 6, 7], 8 * MIB)


def test_a_machine_that_tells_no_caches(tmp_path):
    topology = read(tmp_path, NO_CACHES)
    assert classes(topology) == {
        "InferredPerformance": [(7,)],
        "InferredMid": [(3,), (4,), (5,), (6,)],
        "InferredEfficiency": [(0,), (1,), (2,)],
    }
    modes = plan.modes(topology, GIB, 64 * GIB)
    assert [(mode.name, mode.capacities) for mode in modes] == [
        (n, {}) for n in ("single", "single_1", "single_2", "all")
    ]
    assert modes[0].memory_sizes[0] == 256 * MIB


def test_without_sysfs_each_processor_is_a_core(tmp_path):
    assert read(tmp_path, {}, allowed=[2, 5]).cores == (Core((2,)), Core((5,)))


def test_only_the_affinity_mask_is_used_and_that_is_said(tmp_path):
    topology = read(tmp_path, SMT, allowed=[1, 5, 6])
    assert [core.processors for core in topology.cores] == [(1, 5), (6,)]
    assert (topology.system_cores, topology.restrictions) == (4, {"processors": "3 of the machine's 8"})
    assert plan.modes(topology, GIB, 64 * GIB)[-1].capacities[3] == 8192


def test_processors_that_could_be_plugged_in_are_not_the_machines(tmp_path):
    assert read(tmp_path, SMT | {f"{CPUS}/present": "0-239"}).restrictions == {}


@pytest.mark.parametrize(
    ("group", "files", "quota"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 1.5),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/Jobs/a", {"Jobs/cpu.max": "200000 100000", "Jobs/a/cpu.max": "400000 100000"}, 2),
        ("3:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": 50000, "cpu/a/cpu.cfs_period_us": 100000}, 0.5),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, None),
    ],
)
def test_a_cgroups_quota(tmp_path, group, files, quota):
    tree = {"proc/self/cgroup": group} | {f"sys/fs/cgroup/{name}": value for name, value in files.items()}
    topology = read(tmp_path, tree)
    assert (topology.quota, "quota" in topology.restrictions) == (quota, bool(quota))


def test_a_tree_that_was_copied_untidily_reads_the_same(tmp_path):
    untidy = read(tmp_path / "a", HYBRID, spell=lambda text: f"\ufeff {text.swapcase().replace('-', ' - ')} \r\n")
    assert untidy == read(tmp_path / "b", HYBRID)


def test_a_garbled_tree_counts_as_untold(tmp_path):
    assert read(tmp_path, HYBRID, spell=lambda text: "?\0²").cores == tuple(Core((n,)) for n in range(8))


@given(st.lists(st.tuples(st.integers(0, 500), st.integers(0, 9)), min_size=1), st.text("0123456789,- x", max_size=9))
def test_processor_lists(spans, junk):
    text = ",".join(f"{first}-{first + more}" if more else f"{first}" for first, more in spans)
    assert sysfs.processor_list(text) == {first + step for first, more in spans for step in range(more + 1)}
    assert sysfs.processor_list(f"{text},x{junk}") == set()


def test_a_mac_is_one_class_that_the_scheduler_manages():
    told = {
        "hw.perflevel0.l1dcachesize": 128 * KIB,
        "hw.perflevel0.l2cachesize": 16 * MIB,
        "hw.perflevel0.cpusperl2": 4,
    }
    topology = detect.unpinned(8, 8, told | {"hw.l1dcachesize": 64 * KIB})
    assert [mode.capacities for mode in plan.modes(topology, GIB, 64 * GIB)] == [{1: 128, 2: 16384}, {1: 128, 2: 4096}]
    assert detect.device(topology).id.endswith("-8cpu-scheduler_managed")


@given(st.integers(1, 256), st.integers(1, 65536), st.integers(4 * MIB, 256 * GIB))
def test_no_sweep_takes_over_half_of_the_free_memory(cores, ceiling_mib, free):
    topology = Topology(tuple(Core((n,)) for n in range(cores)), "", True, cores, cores)
    modes = plan.modes(topology, ceiling_mib * MIB, free)
    assert len(modes) == min(cores, 2)
    for mode in modes:
        assert mode.sizes == sorted(set(mode.sizes))
        assert mode.sizes[-1] * len(mode.processors) <= min(free // 2, 8 * GIB if mode.name == "all" else free)
    assert modes[0].is_lowered == (modes[0].sizes[-1] != ceiling_mib * MIB)


def test_no_free_memory_is_a_skip(topology):
    with pytest.raises(Unsupported, match="too little free memory"):
        plan.modes(topology, GIB, 1000)
