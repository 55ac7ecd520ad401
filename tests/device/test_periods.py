"""Scenes that repeat are timed in whole periods, and shaders can be timed apart."""

import numpy as np
import pytest

from pytest_mangekyo.legacy.results.encoding import to_entry
from pytest_mangekyo.measure.clock import Clock
from pytest_mangekyo.measure.schedule import Schedule
from pytest_mangekyo.measure.timed_run import TimedRun
from pytest_mangekyo.plugin.summary import tables

from ..support import stored


@pytest.fixture
def tick(gpu, glsl):
    def make():
        shader = glsl("layout(binding = 0) buffer C { uint c[]; };", "if (i == 0) c[0]++;")
        return gpu.job(shader, threads=1, c=count)

    count = gpu.buffer(1, np.uint32)
    return make


@pytest.mark.parametrize(
    ("frame_seconds", "frames"), [(0.001, 12_900), (0.028, 600), (0.043, 300), (0.044, None), (5, None)]
)
def test_a_window_becomes_whole_periods_if_one_fits(frame_seconds, frames):
    assert Schedule(seconds=13, period=300).in_whole_periods(frame_seconds).frames == frames


@pytest.mark.parametrize(("period", "round_frames"), [(1, 50), (7, 49), (60, 30), (59, 1)])
def test_a_round_holds_whole_periods_or_divides_one(period, round_frames):
    window = TimedRun(Schedule(frames=901 * period, period=period), Clock(1e-9, 64), 50, 1e-4)
    rounds = list(iter(window.start_round, 0))
    assert (rounds[0], sum(rounds)) == (round_frames, 901 * period)
    assert rounds[-1] in (round_frames, window.last_frames)


def test_each_period_is_one_round(tick, score, monkeypatch):
    monkeypatch.setattr(score, "_schedule", lambda: Schedule(frames=35 * 14))
    timed = score(tick(), period=35)
    record = score._pending.records[""]
    assert (timed.c[0], len(record.setup.rounds), stored(record)["frames"]) == (timed.frames, 14, 490)
    assert np.mean(record.setup.rounds) == pytest.approx(stored(record)["timed_seconds"] / 490)


@pytest.mark.parametrize(("period", "reason"), [(3, None), (10**9, "no whole period")])
def test_less_than_a_period_is_a_preview(tick, score, monkeypatch, period, reason):
    monkeypatch.setattr(score, "_schedule", lambda: Schedule(seconds=0.1))
    monkeypatch.setattr(score._pending, "_why_preview", lambda: None)
    timed = score(tick(), period=period)
    extra = stored(score._pending.records.pop(""))
    score._pending._measurements.clear()
    assert timed.c[0] == timed.frames
    assert extra["preview_reason"] == (reason and f"{reason}: {extra['frames']:,} of 1,000,000,000 frames")
    assert (extra["frames"] % period == 0) == (reason is None)


def test_each_shader_has_its_time(tick, score, monkeypatch):
    monkeypatch.setattr(score, "_schedule", lambda: Schedule(frames=32))
    first, second = tick(), tick()
    timed = score(first.then(second, first), per_pass=True)
    record = score._pending.records[""]
    extra = stored(record)
    assert (timed.c[0], list(extra["passes"]), extra["parts"]) == (3 * timed.frames, [first._name, second._name], {})
    assert sum(extra["passes"].values()) == pytest.approx(extra["timed_seconds"] / 32)
    assert to_entry(record)["avgComputeMs"] == pytest.approx(1e3 * extra["timed_seconds"] / 32)
    assert f": {first._name.removesuffix('.comp')} " in list(tables([record]))[-1][0]


def test_what_cannot_be_done_is_refused(tick, score):
    job = tick()
    for period in (0, -1, 2.5, "3"):
        with pytest.raises(ValueError, match="period= is a number of frames"):
            score(job, period=period)
    with pytest.raises(TypeError, match="by= or per_pass="):
        score(job, by="compute", per_pass=True)
    with pytest.raises(TypeError, match="period= takes a job that is yet to be timed"):
        score(job.time(0), period=3)
