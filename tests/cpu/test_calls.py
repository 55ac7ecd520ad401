"""`cpu.job`: a Python callable under the same proof rule, lock, schedules and history as a shader."""

import csv
import functools
import json
import math

import numpy as np
import pytest
from filelock import Timeout

from pytest_mangekyo import near
from pytest_mangekyo.cli import main
from pytest_mangekyo.device.lock import DeviceLock
from pytest_mangekyo.instruments.cpu import caller
from pytest_mangekyo.instruments.cpu.errors import CpuError
from pytest_mangekyo.measure.schedule import Schedule

from ..support import stored
from .test_runs import LEAN


def add(x, y):
    y += x


@pytest.fixture
def adding(cpu):
    return lambda: cpu.job(add, x=np.ones(4), y=np.zeros(4))


@pytest.fixture
def brief(score, monkeypatch):
    monkeypatch.setattr(score, "_schedule", lambda: Schedule(seconds=0.01, warmup_seconds=0.002, round_seconds=0.001))
    return score


def is_proven(result):
    return result._measurement.was_read()


def test_every_run_starts_from_a_copy_and_counts_all_its_frames(cpu):
    x, y = np.ones(4), np.zeros(4)
    job = cpu.job(add, x=x, y=y)
    x[:] = 5
    first, timed = job.run(frames=3), job.time(0.005, rounds=4)
    assert (first.frames, first.y.tolist(), y.tolist()) == (3, [3] * 4, [0] * 4)
    assert timed["y"] == near(timed.frames, ulp=0)
    timing = timed._measurement.timing
    assert (timed.clock, len(timing.rounds) >= 4, timing.frames < timed.frames) == ("wall", True, True)


def test_arrays_are_aligned_and_keep_their_order_and_identity(cpu):
    shared, fixed, other = np.zeros((3, 5), np.float32, order="F"), np.broadcast_to(1, 9), [1]
    given = dict(
        a=shared, b=shared, odd=np.arange(9, dtype=np.uint8)[1::2], fixed=fixed, other=other, empty=np.zeros(0)
    )
    given |= dict(masked=np.ma.masked_equal([1, 2], 2), objects=np.array([None]), scalar=np.array(7))
    seen = cpu.job(dict, **given).run().returned
    assert seen["a"] is seen["b"] is not shared
    assert np.isfortran(seen["a"])
    assert [seen[name].ctypes.data % 64 for name in ("a", "odd")] == [0, 0]
    assert (seen["fixed"] is fixed, seen["other"] is other) == (True, True)
    assert all(np.asanyarray(seen[name]).tolist() == np.asanyarray(given[name]).tolist() for name in given)


def test_only_what_the_function_wrote_is_proof(cpu, adding):
    timed = adding().time(0)
    assert (timed.x[0], timed.returned, is_proven(timed)) == (1, None, False)
    assert (timed.y[0], is_proven(timed)) == (timed.frames, True)

    job = cpu.job(functools.partial(sum, range(4)))
    timed = job.time(0)
    assert not is_proven(timed)
    assert (job.run().returned, is_proven(timed), timed._measurement.what) == (6, True, "sum()")

    def flip(y):
        y *= -1

    assert cpu.job(flip, y=np.ones(1)).run(frames=2)._calling.wrote("y")
    with pytest.raises(CpuError, match=r"no score without proof: add\(\) returned nothing and changed none"):
        cpu.job(add, x=np.zeros(1), y=np.zeros(1)).time(0)


def test_the_lock_is_held_while_frames_are_timed(cpu):
    def is_locked():
        try:
            with DeviceLock(cpu._device)._locks[0].acquire(timeout=0):
                return False
        except Timeout:
            return True

    assert cpu.job(is_locked).time(0).returned is True


def test_two_calls_take_turns_and_a_cold_one_has_the_caches_emptied_before_it(cpu, monkeypatch):
    log = []
    first, second = (cpu.job(lambda mark: log.append(mark) or mark, mark=mark) for mark in "12")
    results = first._measure_against(second, Schedule(frames=33))
    assert "".join(log[-66:]) == "11222211" * 8 + "12"
    assert [result.frames for result in results] == [log.count("1"), log.count("2")]

    class Ballast:
        def sum(self):
            log.append("9")

    monkeypatch.setattr(caller, "_ballast", Ballast)
    first._measure_against(second, Schedule(frames=4, cold=True))
    assert "".join(log[-16:]) == "91929291" * 2


def test_scores_and_versus_are_recorded_under_the_cpu(cpu, brief, adding, monkeypatch):
    monkeypatch.setattr(caller, "BALLAST_BYTES", 1 << 16)
    found = brief.versus(adding(), adding(), names=("old", "new"), sums=4, info={"n": 4}, details={"category": "SIMD"})
    cold = brief(adding(), name="old", cold=True)
    for result in (found.first, found.second, cold):
        assert result.y == near(result.frames, ulp=0)
    assert 0 < found.low <= found.ratio <= found.high < math.inf
    old, new, _ = (stored(record) for record in brief._pending.records.values())
    assert list(brief._pending.records) == ["old", "new", "old,cold"]
    assert (old["details"], list(new["details"])) == ({"category": "SIMD"}, ["category", "ratio", "low", "high"])
    assert (old["info"], list(new["info"])) == ({"n": 4}, ["n", "speed"])
    assert (old["device"], old["driver"], list(old["shaders"])) == (cpu._device.id, "CPython", ["add()"])


def test_a_mistake_is_named(cpu, brief, adding):
    for mistake, error, said in (
        (lambda: cpu.job(lambda: (yield)), TypeError, "no generator"),
        (lambda: adding().run().seconds, AttributeError, "only after timed frames"),
        (lambda: brief(adding(), cold=True, period=2), TypeError, "cold= or period="),
        (lambda: cpu.job(3), TypeError, "takes a function"),
        (lambda: cpu.job(add, x=1).run(), TypeError, "missing 1 required positional argument: 'y'"),
        (lambda: brief(add), TypeError, r"cpu\.job\(\)"),
        (lambda: brief(adding(), alone=True), TypeError, "alone= is about a device's queue"),
        (lambda: brief(adding(), flights=2), TypeError, "flights= is about a device's queue"),
        (lambda: brief(adding(), per_pass=True), TypeError, "per_pass= is about a device's queue"),
        (lambda: brief(adding(), canary=adding()), TypeError, "canary= is for a device"),
        (lambda: brief.versus(adding(), add), TypeError, "must both come from"),
        (lambda: adding().then(adding()), TypeError, "one function that calls the others"),
        (lambda: adding().run().z, AttributeError, r"add\(\) was given no array 'z'; it has x, y"),
        (lambda: adding().run(0), ValueError, "at least 1"),
    ):
        with pytest.raises(error, match=said):
            mistake()


def test_a_call_has_a_history_and_verdicts_without_vulkan(pytester, monkeypatch):
    monkeypatch.setenv("VK_DRIVER_FILES", str(pytester.path / "absent.json"))
    pytester.makepyfile(
        """
        import sys, pytest

        @pytest.mark.workload("total_v1", formal=dict(n=100))
        def test_total(cpu, score, n):
            details = dict(category="SD", feature_dim=16, avg_accept_len=1.5)
            assert score(cpu.job(lambda: sum(range(n))), sums=1, details=details).returned == 4950
            assert "vulkan" not in sys.modules

        @pytest.mark.formal
        def test_unchecked(cpu, score):
            score(cpu.job(lambda: 1))
        """
    )
    given = ["-mformal", "--gpu-time=0.02", "--benchmark-compare", "--gpu-results=saved.json"]
    for features in ("dense", "sparse"):
        result = pytester.runpytest_subprocess(*given, f"--gpu-features={features}", *LEAN, timeout=120)
        result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*no score without proof*<lambda>()*", "*features dense -> sparse*"])
    assert "total_v1_preview" in json.dumps(json.loads((pytester.path / "saved.json").read_text()))
    for source in (".benchmarks", "saved.json"):
        assert main(["report", source, "--csv", "series.csv"]) == 0
        rows = csv.DictReader((pytester.path / "series.csv").read_text().splitlines())
        told = sorted([row[key] for key in ("features", "category", "avg_accept_len", "feature_dim")] for row in rows)
        assert told == [[features, "SD", "1.5", "16"] for features in ("dense", "sparse")]
