import math
import random
import statistics
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo.measure.clock import Clock, Reading
from pytest_mangekyo.measure.rates import rate, rate_text
from pytest_mangekyo.measure.rounds import MOST_ROUNDS, Rounds, median_uncertainty, noise
from pytest_mangekyo.measure.schedule import Schedule
from pytest_mangekyo.measure.timed_run import TimedRun


@given(st.integers(1, 5 * MOST_ROUNDS))
def test_rounds_stay_bounded_and_lose_nothing(count):
    rounds = Rounds()
    for number in range(count):
        rounds.add(3.0 * number, 3)
    assert min(count, MOST_ROUNDS // 2) <= len(rounds) <= MOST_ROUNDS
    assert (rounds.frames, rounds.seconds) == (3 * count, 3 * sum(range(count)))
    # Rounds of equal length over a steady rise are evenly spaced; only the last may be short.
    values = rounds.per_frame[:-1]
    assert len({b - a for a, b in zip(values, values[1:], strict=False)}) <= 1  # noqa: RUF007


def test_the_medians_interval_holds_the_true_median_about_95_times_in_100():
    source = random.Random(1)
    hits = 0
    for _ in range(1000):
        values = [source.gauss(100, 5) for _ in range(101)]
        median = statistics.median(values)
        hits += abs(median - 100) <= median_uncertainty(values) * median
    assert 930 <= hits <= 990


@given(st.lists(st.floats(1e-6, 1e3), min_size=1, max_size=60), st.sampled_from([2.0**-10, 64.0]))
def test_spreads_are_relative(values, factor):
    scaled = [value * factor for value in values]
    assert median_uncertainty(scaled) == pytest.approx(median_uncertainty(values))
    assert noise(scaled) == pytest.approx(noise(values))


def test_a_few_rounds_settle_nothing():
    assert median_uncertainty([1.0] * 5) == math.inf
    assert noise([1.0]) is None


def readings(durations, delays, rate=1.0, start=0, bits=64):
    """A device that works through a queue of three, watched by a host that wakes up late by `delays`."""
    host, device_free, seen = 0.0, 0.0, []
    for number, (duration, delay) in enumerate(zip(durations, delays, strict=False)):
        submitted = seen[number - 3] if number >= 3 else 0.0
        began = max(submitted, device_free)
        device_free = began + duration
        wait_began, host = host, max(host, device_free) + delay
        seen.append(host)
        ticks = tuple((start + round(moment * rate * 1e9)) % (1 << bits) for moment in (began, device_free))
        yield Reading(submitted, wait_began if wait_began < device_free else None, host, ticks)


@given(
    st.lists(st.tuples(st.floats(0.001, 0.3), st.floats(0, 0.001)), min_size=1, max_size=50),
    st.integers(0, 1 << 36),
)
def test_a_true_clock_is_trusted_even_when_its_counter_wraps(work, start):
    durations, delays = zip(*work, strict=True)
    clock = Clock(1e-9, 36)
    seconds = [clock.observe(reading)[0] for reading in readings(durations, delays, start=start, bits=36)]
    assert clock.fault is None
    assert seconds == pytest.approx(durations, abs=1e-8)


@given(st.lists(st.sampled_from([0, 0, 0, 0.005, 0.5]), min_size=30, max_size=30))
def test_a_host_that_stalls_does_not_discredit_the_clock(delays):
    clock = Clock(1e-9, 64)
    for reading in readings([0.002] * 30, delays):
        clock.observe(reading)
    assert clock.fault is None


@pytest.mark.parametrize("every", [1, 50])
@pytest.mark.parametrize(("rate", "fault"), [(1, None), (0.95, "the timestamps run slower than the wall clock")])
def test_a_counter_may_start_again_between_submissions(every, rate, fault):
    clock = Clock(1e-9, 64)
    for number, reading in enumerate(readings([0.0125] * 400, [1e-4] * 400, rate)):
        if number % every == 0:
            zero = reading.ticks[0]
        clock.observe(replace(reading, ticks=[tick - zero for tick in reading.ticks]))
    assert clock.fault == fault


@pytest.mark.parametrize(("rate", "fault"), [(0, "do not advance"), (0.95, "slower"), (1.05, "more time")])
def test_a_wrong_clock_is_caught(rate, fault):
    clock = Clock(1e-9, 64)
    for reading in readings([0.0125] * 400, [1e-4] * 400, rate):
        clock.observe(reading)
    assert fault in clock.fault


def played(schedule, round_frames, frame_seconds):
    window, now = TimedRun(schedule, Clock(1e-9, 64), round_frames, 0.001), 0.0
    while frames := window.start_round():
        began, now = now, now + frames * frame_seconds()
        window.add(Reading(began, began, now, (round(began * 1e9), round(now * 1e9))), frames)
    return window.timing()


@given(st.integers(1, 3000), st.integers(1, 500))
def test_a_fixed_frame_count_is_exact(frames, round_frames):
    timing = played(Schedule(frames=frames), round_frames, lambda: 0.001)
    assert timing.frames == frames
    assert len(timing.rounds) >= min(frames, 16)


def test_a_steady_job_settles_early_and_a_noisy_one_runs_to_the_limit():
    schedule, source = Schedule(seconds=1, precision=0.005), random.Random(2)
    assert played(schedule, 2, lambda: 0.001).wall_seconds < 0.1
    assert played(schedule, 2, lambda: source.uniform(0.0002, 0.002)).wall_seconds == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("name", "count", "text"),
    [
        ("bytes", 3e9, "3.000 GB/s"),
        ("moved_bytes", 4.3371e12, "4,337 GB/s moved"),
        ("flops", 5e7, "0.05000 GFLOP/s"),
        ("pairs", 2.5e9, "2.500 G pairs/s"),
        ("frames", 999.99, "1,000 frames/s"),
    ],
)
def test_units(name, count, text):
    assert rate_text(name, *rate(name, count, 1.0)) == text
