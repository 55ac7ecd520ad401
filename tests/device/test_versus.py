"""Two jobs in turn, and frames on cold caches."""

import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mangekyo import near
from pytest_mangekyo.device import evict
from pytest_mangekyo.measure.schedule import Schedule
from pytest_mangekyo.measure.versus import speed_ratio

from ..support import stored


@pytest.fixture
def signing(gpu, glsl):
    """Makes jobs that each append their own mark to one log, or to one of their own."""
    log = gpu.buffer(1 << 16, np.uint32)
    shader = glsl(
        "layout(binding = 0) buffer Log { uint log[]; }; layout(push_constant) uniform P { uint mark; };",
        "if (++log[0] < log.length()) log[log[0]] = mark;",
        size="local_size_x = 1",
    )
    return lambda mark, apart=False: gpu.job(
        shader, threads=1, log=np.zeros(log.shape, "u4") if apart else log, mark=mark
    )


def last_marks(result, count):
    return "".join(map(str, result.log[1 : result.log[0] + 1][-count:]))


def test_two_jobs_take_turns_and_each_comes_first_as_often(gpu, signing):
    first, second = gpu._executor.measure([signing(1), signing(2)], Schedule(frames=33))
    assert last_marks(second, 66) == "11222211" * 8 + "12"
    assert first.frames + second.frames == second.log[0]


def test_the_caches_are_emptied_before_every_cold_frame(gpu, signing, monkeypatch):
    monkeypatch.setattr("pytest_mangekyo.device.executor.eviction", lambda executor: signing(9))
    first, _ = gpu._executor.measure([signing(1), signing(2)], Schedule(frames=4, cold=True))
    assert last_marks(first, 16) == "91929291" * 2
    assert (first.clock, len(first._measurement.timing.rounds)) == ("gpu", 4)


def test_the_eviction_reads_all_of_its_ballast(gpu, monkeypatch):
    monkeypatch.setattr(evict, "BALLAST_BYTES", 1 << 19)
    lines = np.zeros((1 << 13, 16), np.uint32)
    for line in (0, 4097, len(lines) - 1):
        job = evict.eviction(gpu._executor)
        lines[:] = 0
        lines[line, 0] = 7
        assert job._outputs["ballast"][0].nbytes == lines.nbytes
        job._outputs["ballast"][0]._initial = lines.ravel().copy()
        assert job.run().sink == near(7, ulp=0)


def test_versus_and_cold_scores_are_recorded_apart(gpu, score, signing, monkeypatch):
    monkeypatch.setattr(evict, "BALLAST_BYTES", 1 << 20)
    monkeypatch.setattr(score, "_schedule", lambda: Schedule(seconds=0.01, round_seconds=0.001))
    found = score.versus(signing(1), signing(2, apart=True), names=("old", "new"), marks=1)
    assert (found.first.log[0], found.second.log[0]) == (found.first.frames, found.second.frames)
    assert 0 < found.low <= found.ratio <= found.high < math.inf
    cold = score(signing(3), name="old", cold=True)
    assert cold.log[cold.log[0]] == 3
    assert list(score._pending.records) == ["old", "new", "old,cold"]
    details = stored(score._pending.records["new"])["details"]
    assert details == {"ratio": found.ratio, "low": found.low, "high": found.high}
    for mistake, error in (
        (lambda: score.versus(signing(1), signing(2), names=("old", "other")), "its own name="),
        (lambda: score.versus(signing(1), signing(2), names="ab"), "two different names"),
        (lambda: score.versus(signing(1), None), "jobs made by the same gpu"),
        (lambda: score.versus(signing(1), signing(2)), "may share only buffers that neither writes"),
        (lambda: score.versus(signing(1), signing(2, apart=True), flights=2), "has no flights="),
        (lambda: score(gpu.copy(gpu.buffer(1, "u4"), gpu.buffer(1, "u4")), cold=True), "too coarse for a single copy"),
        (lambda: score(cold, name="again", cold=True), "yet to be timed"),
        (lambda: score(cold, name="warm"), "scored already"),
    ):
        with pytest.raises((TypeError, ValueError), match=error):
            mistake()


def rounds_in_turn(speed, count, source, drift=0.0):
    """Noise that lingers from one round to the next, on a drifting clock."""
    times, noise = ([], []), 0.0
    for slot in range(2 * count):
        noise = 0.8 * noise + source.gauss(0, 0.01)
        is_second = slot % 4 in (1, 2)
        times[is_second].append(math.exp(noise + drift * slot) / (speed if is_second else 1))
    return times


@settings(max_examples=30)
@given(st.floats(0.2, 5), st.integers(12, 400), st.floats(-0.01, 0.01))
def test_drift_cancels_in_the_ratio(speed, count, drift):
    ratio, low, high = speed_ratio(*rounds_in_turn(speed, count, random.Random(count), drift))
    assert low <= ratio <= high
    assert ratio == pytest.approx(speed, rel=0.02)


@pytest.mark.parametrize("count", [12, 50, 300])
def test_the_interval_holds_the_true_ratio_95_times_in_100(count):
    source = random.Random(1)
    intervals = [speed_ratio(*rounds_in_turn(1.05, count, source))[1:] for _ in range(300)]
    assert sum(low <= 1.05 <= high for low, high in intervals) >= 0.93 * 300
    assert sum(low > 1 for low, _ in intervals) >= 0.95 * 300


@pytest.mark.parametrize("count", [1, 11])
def test_too_few_rounds_give_no_interval(count):
    assert speed_ratio([2.0] * count, [1.0] * count) == (2, 0, math.inf)
