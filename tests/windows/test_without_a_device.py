"""The arithmetic, options and files around windows and captures."""

import codecs
import json
import math
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gates.results.samples import NEWEST
from pytest_mangekyo.device.viewing import capture_stem, capture_time
from pytest_mangekyo.errors import MangekyoError
from pytest_mangekyo.history import traces
from pytest_mangekyo.legacy.results.decoding import from_entry
from pytest_mangekyo.legacy.results.entry import Entry
from pytest_mangekyo.legacy.results.groups import group_of
from pytest_mangekyo.measure.clock import Clock, Reading
from pytest_mangekyo.measure.conditions import Conditions, Shared, Shown
from pytest_mangekyo.measure.schedule import Schedule
from pytest_mangekyo.report.captures import captures_in

START = {"name": "Internal::Beginning of Capture", "ph": "i", "ts": 0}
DRAW = [{"name": "vkCmdDraw", "ph": "B", "ts": 10}, {"ph": "E", "ts": 17}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--gpu-time=inf", "--gpu-time inf needs --gpu-window"),
        ("--gpu-vsync", "--gpu-vsync needs --gpu-window"),
        ("--gpu-capture=f12", "--gpu-capture F12 needs --gpu-window"),
        ("--gpu-capture=-1", "seconds from 0 up, or F12"),
        ("--gpu-capture=inf", "seconds from 0 up, or F12"),
        ("--gpu-capture=0 --gpu-validate", "not both"),
        ("--gpu-flights=17", "expected 1 to 16 frames"),
        ("--gpu-timeout=inf", "seconds above 0"),
    ],
)
def test_options_that_cannot_work_are_refused(pytester, arguments, message):
    with pytest.raises(pytest.UsageError, match=message):
        pytester.parseconfigure(*arguments.split())


@pytest.mark.parametrize(
    ("schedule", "due"),
    [
        (Schedule(13, warmup_seconds=2), 5),
        (Schedule(3, warmup_seconds=1), 3),
        (Schedule(0.1), 0),
        (Schedule(math.inf), 5),
        (Schedule(0.1, frames=2000), 5),
    ],
)
def test_a_capture_is_due_a_second_before_the_end_at_the_latest(schedule, due):
    assert capture_time(5, schedule) == due


@settings(max_examples=30)
@given(st.text() | st.text("/.é[", min_size=200))
def test_any_test_name_gives_a_file_in_the_folder(tmp_path_factory, name):
    folder = tmp_path_factory.getbasetemp()
    stem = capture_stem(folder, name).removeprefix(f"{folder}/")
    assert "/" not in stem
    assert len(stem.encode()) < 200


def test_a_pause_and_presenting_neither_count_nor_discredit_the_timestamps():
    def observed(clock, starts):
        """Frames of 10 ms, each queued before the one before it has ended."""
        for start in starts:
            ticks = (round(1000 * start), round(1000 * start) + 10)
            clock.observe(Reading(max(starts[0], start - 0.099), start + 0.009, start + 0.01, ticks))
        return clock

    starts = [0, 0.1, 0.2, 0.3]
    assert "cover under half" in observed(Clock(1e-3, 64), starts).fault
    clock = observed(Clock(1e-3, 64, has_gaps=True), starts)
    clock.resume()
    observed(clock, [60 + start for start in starts])
    assert (clock.fault, clock.wall_seconds) == (None, pytest.approx(2 * 0.31))


def test_a_paced_pair_claims_no_speed_up():
    shared = Shared("afr", {"fast": 0.02, "slow": 0.04})
    assert Conditions(shared=shared).paired(0.016).speed_up == pytest.approx(1.25)
    assert Conditions(Shown((8, 8), "fifo", 9, (), False), shared=shared).paired(0.016).speed_up is None


def test_only_a_real_window_is_called_windowed():
    theirs = NEWEST | {"headless": False}
    offscreen = theirs | {"appVersion": "pytest-mangekyo 0.1.0", "workloadVersion": "burn_v1"}
    windowed = offscreen | {"workloadVersion": "burn_v1_windowed_vsync_validated", "workloadConfig": "presentMode=fifo"}
    modes = [str(group_of(Entry._of(record))).split(" / ")[-2] for record in (NEWEST, theirs, offscreen, windowed)]
    assert modes == ["headless", "windowed", "offscreen", "windowed"]
    row = from_entry(Entry._of(windowed), "results.json")
    assert (row.key.title, row.key.case) == ("burn_v1", "windowed/vsync/validated")


@pytest.mark.parametrize("encode", [str.encode, lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()])
def test_a_trace_counts_only_the_frame(tmp_path, encode):
    events = [*DRAW, START, *DRAW, {"name": "vkCmdDrawIndexed", "ph": "i", "ts": 20}, *DRAW]
    events += [{"name": "vkQueueSubmit", "ph": "B", "ts": 30}, {"ph": "E", "ts": 36}]
    (tmp_path / "a.rdc").write_bytes(bytes(2048))
    (tmp_path / "a.chrome.json").write_bytes(encode(json.dumps({"traceEvents": events}, indent=1)))
    assert list(captures_in(tmp_path, [])) == [("a.rdc", "2 KiB", *"300014", "vkCmdDraw, 70%")]


def test_a_trace_that_cannot_be_used_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(traces, "MOST_TRACE_BYTES", 100)
    for name, text in dict(cut='{"traceEvents": [', foreign="[]", large=" " * 101, absent=None).items():
        (tmp_path / f"{name}.rdc").touch()
        if text:
            (tmp_path / f"{name}.chrome.json").write_text(text)
    problems = []
    assert not list(captures_in(tmp_path, problems))
    assert [problem.partition("left out: ")[2] for problem in sorted(problems)] == [
        "renderdoccmd is not on PATH",
        "its trace is not JSON",
        "its trace holds no captured frame",
        "its trace is larger than 100 bytes",
    ]


VALUES = st.none() | st.floats() | st.integers() | st.sampled_from(["B", "E", "vkCmdDraw", START["name"], [], {}])


@settings(max_examples=60)
@given(st.lists(VALUES | st.dictionaries(st.sampled_from(["name", "ph", "ts"]), VALUES), max_size=8), st.booleans())
def test_any_events_give_finite_times_or_a_clear_error(events, has_start):
    with suppress(*[] if has_start else [MangekyoError]):
        trace = traces.parse({"traceEvents": [START] * has_start + events})
        assert all(0 <= spent < math.inf for spent in trace.ticks.values())
        assert trace.count("") <= len(events)
