"""The order of workloads, and the pauses between them."""

import re
from types import SimpleNamespace

import pytest

from pytest_mangekyo.plugin import cooldown
from pytest_mangekyo.telemetry.sample import Sample

WORKLOADS = """
@pytest.mark.workload("burn_v1", quick=[dict(n=128), dict(n=64)], formal=dict(n=1), load="heavy")
def test_burn(gpu, score, n): scored(gpu, score, n)

@pytest.mark.workload("usual_v1")
def test_usual(gpu, score): scored(gpu, score)

def test_gate(gpu): assert saxpy(gpu).run().y == near(2, ulp=0)
"""
LIGHT = """
@pytest.mark.workload("idle_v1", load="light")
def test_idle(gpu, score): scored(gpu, score)
"""


@pytest.fixture
def workloads(project):
    project.tests(WORKLOADS, "test_a")
    project.tests(LIGHT, "test_b")


def test_each_device_runs_its_workloads_together_and_the_lightest_load_first(project, workloads, devices):
    listed = project.run("--collect-only", "-q", "--gpu=all", "-m", "quick or formal", "test_b.py", "test_a.py")
    order = ["idle[idle_v1-quick-", "usual[usual_v1-quick-", "burn[burn_v1-quick-n:128-"]
    order += ["burn[burn_v1-quick-n:64-", "idle[idle_v1-formal-", "usual[usual_v1-formal-", "burn[burn_v1-formal-"]
    order.append("gate[")
    expected = [f"{case}{device.id}]" for device in devices if not device.translated for case in order]
    assert re.findall(r"::test_(.*)", listed.stdout.str()) == expected


def test_an_unknown_load_is_named(project):
    project.tests(LIGHT.replace("light", "lite"))
    project.run().stdout.fnmatch_lines(["*load= is one of light, medium, heavy, not 'lite'"])


def test_the_pause_comes_between_workloads_and_not_between_its_cases(project, workloads):
    project.pytester.makeconftest(
        """
        import os
        from pytest_mangekyo.plugin import runtime

        def note(seconds, sensors, show):
            with open("pauses", "a") as pauses:
                print(seconds, os.environ["PYTEST_CURRENT_TEST"], file=pauses)

        runtime.cool_down = note
        """
    )
    project.run("--gpu-cooldown=7", "--gpu-frames=2").assert_outcomes(passed=5)
    assert re.findall(r"^7.0 .*::test_(\w+)", project.wait_for("pauses"), re.M) == ["usual", "burn"]


@pytest.mark.parametrize(
    ("celsius", "waited"),
    [
        (None, 60),
        (lambda seconds: None, 60),
        (lambda seconds: 40, 5),
        (lambda seconds: max(40, 60 - int(seconds)), 25),
        (lambda seconds: 90 - int(seconds / 3), 60),
    ],
    ids=["no sensors", "no thermometer", "cold", "cools for 20 s", "still cooling"],
)
def test_a_pause_ends_once_the_temperature_has_settled(monkeypatch, celsius, waited):
    slept = []
    monkeypatch.setattr(cooldown, "time", SimpleNamespace(monotonic=lambda: sum(slept), sleep=slept.append))
    sensors = celsius and SimpleNamespace(read=lambda: Sample(celsius=celsius(sum(slept))))
    cooldown.cool_down(60, sensors, lambda progress: None)
    assert sum(slept) == waited
