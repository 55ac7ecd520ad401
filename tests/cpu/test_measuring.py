"""Pins, sampling, statistics and the drive, in this process."""

import errno
import os
import statistics
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo.errors import Unsupported
from pytest_mangekyo.instruments.cpu import drive, latency, membw, paging, storage, threads
from pytest_mangekyo.instruments.cpu.errors import CpuError
from pytest_mangekyo.instruments.cpu.mixed import Mixed
from pytest_mangekyo.instruments.cpu.native import NativeProgram
from pytest_mangekyo.instruments.cpu.outcome import pooled
from pytest_mangekyo.instruments.cpu.sweep import undisturbed
from pytest_mangekyo.instruments.cpu.topology import Cache

from .test_planted_faults import KIB, MIB, quietly


@pytest.fixture(scope="module")
def program(host):
    return NativeProgram(host, "mixed", "memory", "chase", "touch", "requests")


def mixed(program, topology):
    return Mixed(program, topology, 0.003, 0, 4096, quietly)


def swept(program, topology, by_curve=False, ceiling=MIB):
    """With caches so small that a short sweep has a level of memory."""
    cores = [replace(core, caches=(Cache(1, 32 * KIB, frozenset(core.processors)),)) for core in topology.cores]
    return membw.measure(program, replace(topology, cores=tuple(cores)), ceiling, 1e-4, by_curve, quietly)


def refuse(*_):
    raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))


def test_threads_are_pinned_and_the_caller_is_not(program, topology):
    before = os.sched_getaffinity(0)
    with threads.PinnedThreads(program, topology.processors, True) as team:
        assert team.each(lambda _: os.sched_getaffinity(0), topology.processors) == [{n} for n in topology.processors]
    assert (team.unpinned, os.sched_getaffinity(0)) == ({}, before)


@pytest.mark.parametrize(
    ("call", "broken", "why"),
    [("sched_setaffinity", refuse, "Invalid argument"), ("sched_getaffinity", lambda _: {7, 9}, "reads back as")],
)
def test_a_failed_pin_costs_the_per_core_score_and_not_the_all_core_one(
    program, topology, monkeypatch, call, broken, why
):
    monkeypatch.setattr(os, call, broken)
    with pytest.raises(CpuError, match=f"could not be held to processor {topology.processors[0]}: .*{why}"):
        mixed(program, topology).on_each()
    together = mixed(program, topology).on_all()
    assert (together.details["pinnedThreads"], together.preview, len(together.rates)) == (0, None, 3)
    assert "could not be held" in swept(program, replace(topology, cores=topology.cores[:1])).preview


def test_a_thread_that_was_moved_during_the_run_is_noticed(program, topology, monkeypatch):
    with threads.PinnedThreads(program, topology.processors[:1], True) as team:
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: {7, 9})
    assert list(team.unpinned.values()) == ["it was moved to [7, 9]"]


def test_without_pinning_the_scores_stand_under_another_name(program, topology, monkeypatch):
    monkeypatch.delattr(os, "sched_setaffinity")
    managed = replace(topology, pins=False)
    assert mixed(program, managed).on_each().details["affinityCapability"] == "scheduler_managed"
    assert swept(program, replace(managed, cores=managed.cores[:1])).details["affinity"] == "scheduler_managed"


def test_the_per_core_score_is_the_mean_of_the_medians(program, topology):
    outcome = mixed(program, topology).on_each()
    scores = {int(n): float(score) for n, score in (pair.split(":") for pair in outcome.details["perCore"].split(","))}
    assert list(scores) == topology.processors
    assert statistics.median(outcome.rates) == pytest.approx(statistics.fmean(scores.values()), abs=0.05)


def test_a_quota_is_stored_and_one_that_bites_makes_a_preview(program, topology):
    outcome = mixed(program, replace(topology, quota=0.5, system_processors=64)).on_all()
    assert (outcome.details["cgroupQuota"], outcome.details["systemLogicalProcessors"]) == (0.5, 64)
    assert "a cgroup allows 0.5 processors" in outcome.preview


def test_the_sweeps_score_and_levels_are_medians_of_its_curves(program, topology):
    outcome = swept(program, topology)
    details, mode = outcome.details, "all" if len(topology.cores) > 1 else "single"
    band = [rate for size, rate in outcome.curves[f"{mode}_read"] if size >= details[f"{mode}_memory_fromKiB"]]
    assert statistics.median(outcome.rates) / 1e9 == pytest.approx(statistics.median(band))
    assert details[f"{mode}_memory_read"] == round(statistics.median(band), 1)
    nanoseconds = dict(outcome.curves["single_latency"])
    assert details["single_L1_latencyNs"] == round(statistics.median([nanoseconds[8], nanoseconds[16]]), 2)
    assert [size for size, _ in outcome.curves["single_write_nt"]] == [128, 192, 256, 384, 512, 768, 1024]


def test_two_classes_of_cores_get_a_sweep_each(program, topology):
    if len(topology.cores) < 2:
        pytest.skip("this CPU lacks a second core")
    details = swept(program, replace(topology, cores=(topology.cores[0], replace(topology.cores[1], rank=1)))).details
    assert (details["class1Name"], details["class1CacheL1KiB"]) == ("InferredEfficiency", 32)
    assert {"single_L1_read", "single_1_L1_read", "single_1_L1_latencyNs", "all_memory_read"} <= details.keys()
    assert [key for key in details if key.startswith("all_") and not key.startswith("all_memory_")] == []


def test_little_memory_or_levels_off_the_curve_make_a_preview(program, topology, monkeypatch):
    assert swept(program, topology, by_curve=True).preview == "levels read off the curve"
    monkeypatch.setattr(membw, "available_system_bytes", lambda: 3 * MIB)
    outcome = swept(program, topology, ceiling=64 * MIB)
    assert (outcome.curves["single_read"][-1][0], outcome.preview) == (1536, "free memory lowered the largest data set")


@pytest.mark.parametrize(
    ("attempts", "kept", "made"),
    [([[85, 85, 100]], 0, 1), ([[84, 84, 100], [70, 70, 70]], 1, 2), ([[1, 5, 9], [1, 7, 9], [1, 6, 9]], 1, 3)],
)
def test_a_disturbed_point_is_measured_again_up_to_twice(attempts, kept, made):
    waiting = iter([*attempts, "unused"])
    assert undisturbed(lambda: next(waiting)) == (attempts[kept], made > 1)
    assert next(waiting) == "unused"


@given(st.lists(st.lists(st.floats(1, 1e12), min_size=7, max_size=7), min_size=1, max_size=9))
def test_pooled_rounds_keep_the_median_of_medians(series):
    for combine in (statistics.median, statistics.fmean):
        assert statistics.median(pooled(series, combine)) == combine([statistics.median(each) for each in series])


@pytest.mark.parametrize("size", [4 * KIB, 24 * KIB, 1280 * KIB, 7 * MIB])
def test_the_latency_chain_is_one_cycle_through_every_line(size):
    words = np.zeros(size // 8, np.uint64)
    latency.chain(words, size)
    following, line, seen = ((words[::8] - np.uint64(words.ctypes.data)) // 64).tolist(), 0, set()
    while line not in seen:
        seen.add(line)
        line = following[line]
    assert (len(seen), line) == (size // 64, 0)


def test_the_huge_page_state(tmp_path):
    (tmp_path / "enabled").write_text("[always] madvise never\n")
    assert [paging.huge_page_state(tmp_path / name) for name in ("enabled", "absent")] == ["always", "unknown"]


@pytest.mark.parametrize(
    ("owner", "name", "stand_in", "why"),
    [
        ("shutil", "disk_usage", lambda _: SimpleNamespace(free=40 * MIB), "too little space in .*40 MiB are free"),
        ("fcntl", "fcntl", refuse, "no direct I/O in .*Invalid argument"),
        (drive.__name__, "file_system", lambda _: "tmpfs", "tmpfs is memory"),
    ],
)
def test_a_folder_that_cannot_be_measured_is_a_skip(tmp_path, monkeypatch, owner, name, stand_in, why):
    monkeypatch.setattr(drive, "file_system", lambda _: "ext4")
    monkeypatch.setattr(pytest.importorskip(owner), name, stand_in)
    with pytest.raises(Unsupported, match=why), drive.direct_file(tmp_path, 32 * MIB):
        pass
    assert list(tmp_path.iterdir()) == []


def test_a_failed_request_names_its_cause(program):
    full = os.open("/dev/full", os.O_WRONLY)
    try:
        with pytest.raises(CpuError, match="No space left"):
            storage.StampedFile(threads.PinnedThreads(program, [0], False), full, MIB, quietly).write()
    finally:
        os.close(full)


def test_the_paging_drive(tmp_path):
    (tmp_path / "swaps").write_text(f"Filename Type Size Used Priority\n{tmp_path}/swaps file 1 0 -2\n")
    assert list(drive.paging_keys(tmp_path, tmp_path / "swaps").values()) == [f"{tmp_path}/swaps", 1]
    (tmp_path / "swaps").write_text("Filename Type Size Used Priority\n")
    assert list(drive.paging_keys(tmp_path, tmp_path / "swaps").values()) == ["none", 0]
