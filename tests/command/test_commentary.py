"""The [GPU Timing] lines, and the sweeps' tables. Real sweeps and gates are in test_runs.py."""

import re
from types import SimpleNamespace

import pytest

from gates.memory import findings
from gates.memory.pattern import MIB, ladder
from pytest_mangekyo.legacy.command import sweep_tables
from pytest_mangekyo.legacy.command.catalogue import GPU_CACHE, MEMBW
from pytest_mangekyo.legacy.command.commentary import timing_line
from pytest_mangekyo.measure.clock import Clock, Reading
from pytest_mangekyo.measure.key import workload_key
from pytest_mangekyo.measure.schedule import Pulse, Schedule
from pytest_mangekyo.measure.timed_run import TimedRun
from pytest_mangekyo.play import pulses
from pytest_mangekyo.plugin.scoreboard import SCOREBOARD

from .support import mangekyo

#: Seconds in a tick of the made-up device, and in each of its submissions. Both are exact in binary.
TICK, SUBMISSION = 2.0**-10, 2.0**-3


@pytest.fixture
def played(monkeypatch):
    """Plays a phase of submissions, each a count of frames and the ticks of its laps, and gives the pulses so far."""
    heard, host = [], SimpleNamespace(now=0.0)
    monkeypatch.setattr(pulses, "time", SimpleNamespace(perf_counter=lambda: host.now))
    follower = pulses.Pulses(lambda progress: heard.append(progress.pulse))

    def play(submissions, *, is_warm_up=False, schedule=None, unusable=None):
        run = TimedRun(schedule or Schedule(seconds=9), Clock(TICK, 64, unusable), 1, SUBMISSION)
        follower.begin_phase(is_warm_up=is_warm_up)
        for frames, laps in submissions:
            ticks = [round(host.now / TICK)]
            for lap in laps.values():
                ticks.append(ticks[-1] + lap)
            host.now += SUBMISSION
            run.add(Reading(host.now - SUBMISSION, None, host.now, ticks), frames, list(filter(None, laps)))
            if frames:
                follower.after_frames(run)
        follower.end_phase(run)
        return [(one.at_seconds, one.is_warm_up, one.fps, {k: v / TICK for k, v in one.parts.items()}) for one in heard]

    return play


def test_each_pulse_is_of_its_own_second_and_phase(played):
    played([(2, {"compute": 40, "render": 80})] * 12, is_warm_up=True)
    fast, slow = (4, {"compute": 40, "render": 80}), (1, {"compute": 30, "render": 90})
    assert played([fast] * 8 + [slow] * 11) == [
        (1.0, True, 16, {"compute": 20, "render": 40}),
        (1.5, True, 16, {"compute": 20, "render": 40}),
        (2.5, False, 32, {"compute": 10, "render": 20}),
        (3.5, False, 8, {"compute": 30, "render": 90}),
    ]


def test_a_frame_of_many_submissions_gives_one_pulse(played):
    assert played([(0, {"": 100})] * 15 + [(1, {"": 100})]) == [(2.0, False, 0.5, {"compute": 1600})]


def test_a_scene_has_pulses_before_its_period_ends(played):
    found = played([(1, {"sort": 20, "march": 100})] * 16, schedule=Schedule(frames=12 * 4, period=12))
    assert [parts for *_, parts in found] == [{"sort": 20, "march": 100}] * 2


@pytest.mark.parametrize(("ticks", "unusable"), [(100, "the queue has no timestamps"), (5000, None), (0, None)])
def test_timestamps_that_cannot_be_trusted_are_not_shown(played, ticks, unusable):
    assert played([(1, {"": ticks})] * 8, unusable=unusable) == [(1.0, False, 8, {})]


@pytest.mark.parametrize(
    ("pulse", "text"),
    [
        (
            Pulse(6.01, False, 2729.3, {"render": 2.5e-4, "compute": 2.1e-6}),
            "Compute: 0.002100 ms | Render: 0.2500 ms | FPS: 2729 | T: 6.0 s",
        ),
        (Pulse(1.0, True, 0.8, {"compute": 1.2}), "Compute: 1200 ms | FPS: 0.8000 | T: 1.0 s (warm-up)"),
        (Pulse(3.0, False, 100, {"sort": 0.002, "march": 0.007}), "Total: 9.000 ms | FPS: 100.0 | T: 3.0 s"),
        (Pulse(3.0, False, 50, {}), "Wall clock: 20.00 ms | FPS: 50.00 | T: 3.0 s"),
    ],
)
def test_a_timing_line(pulse, text):
    assert timing_line(pulse) == f"[GPU Timing] {text}"


@pytest.mark.parametrize(("option", "is_shown"), [("", True), ("-q", False)])
def test_a_run_prints_timing_lines_unless_it_is_quiet(devices, tmp_path, option, is_shown):
    output = mangekyo(f"--offscreen --particles 1000 --time 1.2 -mquick {option}", tmp_path).stdout
    times = r"(Compute: [\d.]+ ms \| Render|Wall clock): [\d.]+ ms"
    assert bool(re.search(rf"(?m)^\[GPU Timing] {times} \| FPS: [\d.]+ \| T: [\d.]+ s$", output)) == is_shown
    assert ("[GPU Timing]" in output) == is_shown
    assert "\nrender/test_particles.py::test_stream" in f"\n{output}"
    assert "benchmark: " not in output


def shown(monkeypatch, workload, curves, details):
    monkeypatch.setattr(sweep_tables, "has_entry", bool)
    key = workload_key(workload.contract, "formal", "", "", (), "card")
    score = SimpleNamespace(contract=workload.contract, key=key, place="card", curves=curves, details=details)
    lines = list(sweep_tables.sweep_tables([score]))
    assert max(map(len, lines)) <= 100
    return [re.sub(r"\s\s+", " | ", line.strip()) for line in lines]


def test_the_tables_of_a_discrete_card(monkeypatch):
    sizes, blocks = [size / MIB for size in ladder(MIB, 2048 * MIB)], [size >> 10 for size in ladder(16 << 10, MIB)]
    curves = {
        **{
            kernel: [(size, rate * (3 if size <= 32 else 1)) for size in sizes]
            for kernel, rate in dict(read=3200, write=3100, copy=2900).items()
        },
        "host_read": [(2.0**power, 51.5) for power in range(12)],
        "host_write": [(2.0**power, 52.5) for power in range(12)],
        "l1": [(block, 30_000) for block in blocks],
        "l1_single": [(block, 240 if block <= 192 else 60) for block in blocks],
    }
    details = findings.levels(curves, 256) | {"hostCopyToDeviceGBps": 55.0, "hostCopyToHostGBps": 54.0}
    assert {
        "data set | read | write | copy | system read | system write",
        "1 MiB | 9,600.0 | 9,300.0 | 8,700.0 | 51.5 | 52.5",
        "1.5 GiB | 3,200.0 | 3,100.0 | 2,900.0",
        "256 KiB | 30,000.0 | 60.0",
        "L1 | read, one group | 240.0 | holds 192 KiB to 256 KiB",
        "cache | write | 9,300.0 | flat from 1 MiB to 32 MiB, knee at 32 MiB",
        "memory | copy | 2,900.0",
        "system memory | copy from the card | 54.0",
    } <= set(shown(monkeypatch, MEMBW, curves, details))


@pytest.mark.parametrize(
    ("tier", "verbosity", "is_shown"), [("formal", 0, True), ("formal", -1, False), ("quick", 0, False)]
)
def test_a_run_by_markers_has_the_tables_of_its_formal_sweeps(monkeypatch, tier, verbosity, is_shown):
    monkeypatch.setattr(sweep_tables, "has_entry", bool)
    key, setup = workload_key(GPU_CACHE.contract, tier, "", "", (), "card"), SimpleNamespace(tier=tier)
    score = SimpleNamespace(contract=key.title, key=key, setup=setup, place="card", curves={"latency": [(4, 20)]})
    lines = []
    terminal = SimpleNamespace(verbosity=verbosity, ensure_newline=str, section=lines.append, write_line=lines.append)
    config = SimpleNamespace(stash={SCOREBOARD: SimpleNamespace(records=[score])})
    sweep_tables.SweepSummary().pytest_terminal_summary(terminal, config)
    assert ("GPU cache on card: the time of a dependent load" in "".join(lines)) == is_shown


def test_the_table_of_latencies(monkeypatch):
    lines = shown(monkeypatch, GPU_CACHE, {"latency": [(4, 20.04), (524288, 351.26)]}, {})
    assert lines[-3:] == ["working set | ns", "4 KiB | 20.0", "512 MiB | 351.3"]
