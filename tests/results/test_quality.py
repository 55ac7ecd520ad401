import pytest
from hypothesis import given
from hypothesis import strategies as st

from gates.results.samples import NEWEST
from pytest_mangekyo.device.naming import named
from pytest_mangekyo.legacy.results.encoding import to_entry
from pytest_mangekyo.legacy.results.entry import Entry
from pytest_mangekyo.measure.clock import Clock, Reading
from pytest_mangekyo.measure.declared import declare
from pytest_mangekyo.measure.key import workload_key
from pytest_mangekyo.measure.measurement import Measurement
from pytest_mangekyo.measure.record import Setup
from pytest_mangekyo.measure.rounds import MOST_ROUNDS
from pytest_mangekyo.measure.rules import RULES
from pytest_mangekyo.measure.schedule import Schedule
from pytest_mangekyo.measure.scoring import record_of
from pytest_mangekyo.measure.stability import Intervals, Stability, stability
from pytest_mangekyo.measure.timed_run import TimedRun

from ..support import described_device


def as_it_runs(scores):
    """The definition, applied after each second."""
    kept, stable, spread, throttle = [], None, None, None
    for score in filter(None, scores):
        kept = [*kept, score][-30:]
        mean = sum(kept[-5:]) / 5
        if len(kept) >= 5 and (variation := (sum((x - mean) ** 2 for x in kept[-5:]) / 5) ** 0.5 / mean * 100) < 2:
            stable, spread = mean, variation
        if len(kept) >= 10:
            throttle = (sum(kept[:5]) / 5 - mean) / (sum(kept[:5]) / 5) * 100
    every = list(filter(None, scores))
    decline = (1 - sum(every[-5:]) / sum(every[:5])) * 100 if len(every) >= 10 else None
    return stable, spread, throttle, decline


@given(st.lists(st.sampled_from([0, 70, 97, 100, 101.3]), max_size=9), st.integers(1, 8))
def test_stability_follows_its_definition(scores, repeats):
    for run in (scores * repeats, sorted(scores * repeats)):
        assert tuple(vars(stability(run)).values()) == pytest.approx(as_it_runs(run), abs=1e-9)


def test_the_last_stable_stretch_counts_even_if_the_run_ends_badly():
    assert stability([100] * 5 + [80] * 5 + [10, 90]) == Stability(80, 0, 32, 32)
    assert stability([100] * 4) == Stability(None, None, None, None)


def test_an_interval_weighs_its_rounds_by_their_frames():
    intervals = Intervals()
    for device, wall, frames in ((0.125, 0.25, 1), (0.625, 0.75, 5), (3, 4, 1), (0.5, 0.5, 1)):
        intervals.add(device, wall, frames)
    assert (intervals.by_device, intervals.by_wall) == ([0.125, 3], [1 / 6, 4])


def slowing_run(unusable_clock=None):
    """Rounds of two frames, which take 1 ms for 6 s and 2 ms for the next 7 s. The device is busy for 3/4 of it."""
    window, now = TimedRun(Schedule(seconds=13), Clock(1e-9, 64, unusable_clock), 2, 1e-3), 0.0
    while now < 13.05:
        took = 1 / 1024 if now < 6 else 1 / 512
        window.add(Reading(now, None, now + took, (round(now * 1e9), round((now + 0.75 * took) * 1e9))), 2)
        now += took
    return window.timing()


def test_intervals_stay_a_second_long_when_rounds_have_merged():
    timing = slowing_run()
    assert timing.frames / 2 > 4 * MOST_ROUNDS
    assert timing.intervals == pytest.approx([0.75 / 2048] * 6 + [0.75 / 1024] * 7, rel=1e-5)


def recorded(timing, device, parameters, contract="stream_v1_py1", scale=1):
    measurement = Measurement("work", device, Schedule(warmup_seconds=2), timing, {}, lambda: True)
    declared = declare({"bytes": 1e6}, scale, info={"timingMode": "mine"})
    key, setup = workload_key(contract, "formal", "", "", (), device.id), Setup(tier="formal", values=parameters)
    return Entry._of(to_entry(record_of(measurement, declared, "mean", key, setup, rules=RULES)))


def test_a_run_that_slowed_down_is_recorded_as_it_went():
    timing = slowing_run()
    entry = recorded(timing, described_device(), {"particles": 1 << 20, "precision": "fp16"}, scale=4)
    expected = {
        "workload": "stream",
        "workloadVersion": "stream_v1_py1",
        "particleCount": 1 << 20,
        "precision": "FP16",
        "vramMB": 24 << 10,
        "durationSec": 13.1,
        "minComputeMs": 0.366,
        "avgComputeMs": round(0.75e3 * timing.wall_seconds / timing.frames, 3),
        "maxTotalGpuMs": 0.732,
        "avgFps": round(timing.frames / timing.wall_seconds, 1),
        "bottleneck": "Balanced",
        "score": round(4e-3 / timing.mean, 3),
        "stableScore": round(4e-3 / (0.75 / 1024), 3),
        "stableVariancePct": 0,
        "throttlePct": 50,
    }
    assert {name: entry[name] for name in expected} == expected
    assert (entry.config["timingMode"], entry.config["own_timingMode"]) == ("gpu_timestamp_query", "mine")
    assert entry.review == ["slowed down by 50.00% during the run"]


def test_a_translated_twin_on_the_wall_clock_ranks_apart():
    twins = named(described_device(pci=f"0000:0{bus}:00.0", translated="MoltenVK", kind="integrated") for bus in "12")
    entry = recorded(slowing_run("emulated"), twins[1], {"side": 64}, contract="deep_zoom_v1")
    assert (entry["workload"], entry["workloadVersion"]) == ("deep_zoom", "deep_zoom_v1_sync_timing_moltenvk")
    assert (entry["deviceName"][-3:], entry["vramMB"], entry["particleCount"]) == (" #2", 0, 0)
    assert (entry["stableScore"], entry["bottleneck"]) == (1.024, "Unknown")


MOLTEN = {"platform": "macOS", "workloadConfig": "apiImplementation=MoltenVK;timingMode=gpu_timestamp_query"}
SOUND_SWEEP = (
    "dataVerified=1;writeCopyChecks=9;timestampAnomalies=0;largeDatasetTraversal=ordered_full_dataset_passes;"
    "memoryPlateauReached=1"
)


def sweep(changes, version="membw_v3_streaming_preview", api="Vulkan"):
    settings = f"{changes};{SOUND_SWEEP}"
    return {"workload": "membw", "workloadVersion": version, "graphicsApi": api, "workloadConfig": settings}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, []),
        (MOLTEN, ["MoltenVK"]),
        (MOLTEN | {"workloadConfig": "apiImplementation=MoltenVK;timingMode=synchronized_wall_clock"}, []),
        (MOLTEN | {"workload": "gpu_burn"}, []),
        ({"avgTotalGpuMs": 0.55}, []),
        ({"avgTotalGpuMs": 0.551, "workload": "cinematic_liquid"}, ["exceeds"]),
        ({"avgFrameTimeMs": 0}, []),
        ({"avgRenderMs": 0.101}, []),
        ({"avgRenderMs": 0.103}, ["add up"]),
        ({"avgComputeMs": 0.25}, []),
        ({"avgComputeMs": 0.249}, ["under half"]),
        *(
            ({"avgComputeMs": 0.249} | other, [])
            for other in ({"headless": False}, {"graphicsApi": "DX12"}, {"particleCount": (1 << 20) - 1})
        ),
        ({"throttlePct": 5}, []),
        ({"throttlePct": 5.01, "stableScore": 0}, ["5.01%", "no stable"]),
        ({"throttlePct": 50, "stableScore": 0, "workload": "cinematic_liquid"}, []),
        ({"throttlePct": 50, "avgRenderMs": 9, "workload": "nbody"}, []),
        ({"stableScore": 0, "particleCount": 65536}, []),
        ({"stableScore": 0, "particleCount": 0, "workload": "gpu_burn"}, ["no stable"]),
        (sweep(""), []),
        (sweep("memoryPlateauReached=0"), ["plateau"]),
        (sweep("memoryPlateauReached=0;dataVerified=0"), ["dataVerified"]),
        (sweep("writeCopyChecks=0"), ["writeCopyChecks"]),
        (sweep("timestampAnomalies=2"), ["timestampAnomalies"]),
        (sweep("largeDatasetTraversal=strided"), ["largeDatasetTraversal"]),
        (sweep("dataVerified=0", version="membw_v2"), []),
        (sweep("dataVerified=0", api="Metal"), []),
    ],
)
def test_the_review_rules(changes, words):
    for word, reason in zip(words, Entry._of(NEWEST | changes).review, strict=True):
        assert word in reason


def test_hours_of_intervals_take_constant_memory_and_show_the_whole_decline():
    intervals = Intervals()
    for second in range(20_000):
        intervals.add(1.0, 1.0, 1000 if second < 10_000 else 900)
    assert len(intervals.by_device) < 3600
    steady = stability(1 / seconds for seconds in intervals.by_device)
    assert (steady.score, steady.decline_pct, steady.throttle_pct) == pytest.approx((900, 10, 0), abs=1e-6)


@pytest.mark.parametrize(
    ("contract", "workload"),
    [("stress_legacy_v1_py1", "stress"), ("gpu_burn_v3_compute_py1", "gpu_burn"), ("blur", "blur"), ("_v2", "_v2")],
)
def test_a_contract_is_filed_under_mangekyos_workload(contract, workload):
    assert recorded(slowing_run(), described_device(), {}, contract)["workload"] == workload
