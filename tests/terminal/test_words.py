"""Titles, digits and the time left."""

from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mangekyo.measure.key import workload_key
from pytest_mangekyo.measure.schedule import Progress
from pytest_mangekyo.measure.titles import family_title, tier_remark, title_of, titles_of
from pytest_mangekyo.plugin import progress
from pytest_mangekyo.plugin.time_left import CaseClock, Likeness, RunClock
from pytest_mangekyo.units import number_text


def key(contract, parameters="", tier="formal", apart=()):
    return workload_key(contract, tier, parameters, "", apart, "card")


@pytest.mark.parametrize(
    ("contract", "parameters", "title"),
    [
        (
            "stream_v1_rendered_py1",
            "flights=0,height=36,host_memory=False,particles=1024,width=64",
            "Stream, rendered: particles 1,024, 64x36",
        ),
        ("gpu_burn_v3_compute_py1", "host_memory=True,max_mib=8", "GPU burn, compute: host memory, up to 8 MiB"),
        ("synthpeak_v1_py2", "", "Synthetic peak"),
        (
            "membw_v3_streaming_py1",
            "max_mib=2048,point_ms=1",
            "Memory bandwidth, streaming: up to 2,048 MiB, 1 ms a point",
        ),
        ("render3d_legacy_v1_py1_windowed", "", "3D render, windowed"),
        ("sort_v1.2", "seconds=0.5,tile_kib=64,wait_ms=auto", "Sort: 0.5 s, tile 64 KiB, wait ms auto"),
        ("blur_v12", "taps=(1,2),width=8", "Blur: taps (1,2), width 8"),
        ("_v1", "", "_v1"),
    ],
)
def test_a_title_follows_from_the_key(contract, parameters, title):
    made = key(contract, parameters)
    assert title_of(made, family_title(made)) == title


def test_titles_leave_out_what_is_alike_and_never_confuse_two_measures():
    keys = [key("blur_v1", f"n=8,fast={fast}") for fast in (True, False)]
    keys += [key("blur_v1", "n=8,fast=True", "preview"), key("blur_v1", "n=8,fast=True", apart=["windowed"])]
    twins = [key("copy_v1"), key("copy_v1_py1")]
    assert list(titles_of(keys + twins).values()) == [
        *("Blur: fast", "Blur: no fast", "Blur: fast (preview)", "Blur: fast, windowed"),
        *("Copy (copy_v1)", "Copy (copy_v1_py1)"),
    ]
    assert (tier_remark(keys), tier_remark(keys[2:3])) == ("", "The workloads' scores are previews.")


@pytest.mark.parametrize(
    ("value", "noise", "text"),
    [(892265, 0, "892,300"), (51.86, 0.025, "51.9"), (51.86, 0.1, "52"), (999.7, 0.01, "1,000"), (0.4567, 3, "0.46")],
)
def test_a_number_has_the_digits_that_its_noise_supports(value, noise, text):
    assert number_text(value, noise) == text


@settings(derandomize=True, database=None)
@given(st.floats(1e-9, 1e15), st.floats(0, 5))
def test_rounding_moves_a_number_by_less_than_its_noise(value, noise):
    assert float(number_text(value, noise).replace(",", "")) == pytest.approx(value, rel=max(noise, 5.1e-4))


def test_a_case_gives_its_time_left_and_never_stands_at_100_percent():
    clock = CaseClock(0)
    for now, share in ((2, 0.0), (5, 0.25)):
        clock.hear(Progress("measuring", share), now)
    assert [clock.text(now) for now in (5, 8)] == ["measuring 25%, 5 s, 9 s left", "measuring 25%, 8 s, 6 s left"]
    clock.hear(Progress("measuring", 0.999), 14)
    assert clock.text(14).startswith("measuring 99%")
    clock.hear(Progress("measuring", 1), 14)
    assert [clock.text(now) for now in (15, 20)] == ["measuring, 15 s", "running, 20 s"]
    clock.hear(Progress("waiting for the device", is_blocked=True), 20)
    assert clock.text(200) == "waiting for the device, 3 min"


def test_a_step_of_a_sweep_does_not_pass_for_the_whole_case():
    clock = CaseClock(0)
    for now, share in ((0, 0.1), (1, 0.9), (2, 0.1), (3, 0.6)):
        clock.hear(Progress("measuring", share), now)
    assert clock.text(3) == "measuring, 3 s"
    for now, phase, share in ((4, "warming up", 0.5), (5, "measuring", 0.0), (8, "measuring", 0.25)):
        clock.hear(Progress(phase, share), now)
    assert clock.text(8) == "measuring 25%, 8 s, 9 s left in this step"


@pytest.mark.parametrize(
    ("dist", "marks", "told"),
    [
        ("load", {"mangekyo_case": {}}, ["the run: about 70 s left"]),
        ("each", {"mangekyo_case": {}}, ["the run: about 3 min left"]),
        ("load", {}, []),
    ],
)
def test_the_controller_shares_what_is_left_among_its_workers(monkeypatch, dist, marks, told):
    monkeypatch.setattr(progress, "_RUN_LINE_SECONDS", 0)
    lines = []
    plugins = SimpleNamespace(get_plugin=lambda _: SimpleNamespace(write_line=lines.append))
    config = SimpleNamespace(pluginmanager=plugins, get_verbosity=int, getoption={"dist": dist}.get)
    display = progress.WorkersProgress(config)

    def report(worker, when, seconds, collected=(), **more):
        more |= {"mangekyo_likeness": ("", "test_it"), "mangekyo_collected": collected}
        display.pytest_runtest_logreport(SimpleNamespace(node=worker, when=when, duration=seconds, **more))

    for worker in ("gw0", "gw1"):
        report(worker, "setup", 0, [("", "test_it", 10)], **marks)
    for _ in range(3):
        report("gw0", "setup", 1)
        report("gw0", "call", 19)
        report("gw0", "teardown", 0)
    assert list(map(str.strip, lines)) == told


def test_a_run_takes_each_case_to_be_as_long_as_those_like_it():
    burn, other_burn, gate = Likeness("formal", "burn"), Likeness("formal", "other"), Likeness("", "gate")
    run = RunClock([burn] * 3 + [other_burn] * 2 + [gate] * 101)
    for case, seconds in ((burn, 60), (burn, 15), (gate, 0.1)):
        assert not run.text(case, 0)
        run.begin(case)
        run.end(case, seconds)
    run.begin(burn)
    assert run.text(burn, spent=5) == f"the run: about {10 + 2 * 15 + 100 * 0.1:.0f} s left"
