"""gpu_benchmark's flags, suites and menu on a machine with several APIs."""

import io
import shlex

import pytest

from pytest_mangekyo.device.cards import by_card
from pytest_mangekyo.errors import Unsupported
from pytest_mangekyo.legacy.command import request
from pytest_mangekyo.legacy.command.lines import of_devices
from pytest_mangekyo.legacy.command.menu import Menu
from pytest_mangekyo.legacy.command.suites import Suite

from ..support import described_device
from .support import CARD, SOFT, machine, planned, tagged

DEVICES = by_card(
    [CARD, SOFT],
    [[described_device(api="opengl")], [described_device(api="webgpu", _route=route) for route in ("", "dx12")]],
)
EACH = ["card", "card-opengl", "card-webgpu", "card-dx12-webgpu"]


def options(line):
    rest = request.read(shlex.split(line)).rest
    runs = planned(line, machine(*DEVICES)).runs
    return [[word for word in run.arguments(rest) if not word.startswith("--gpu-set")] for run in runs]


@pytest.mark.parametrize(
    ("line", "devices"),
    [
        ("--backend auto", ["card"]),
        ("--backend OpenGL", ["card-opengl"]),
        ("--backend dx12 --gpu 0", ["card-dx12-webgpu"]),
        ("--backend all", EACH),
        ("--gpu-api vulkan,opengl", EACH[:2]),
        ("--full-analysis", EACH),
        ("--run-all", [*EACH, "soft"]),
        ("--run-all --backend vulkan", ["card", "soft"]),
        ("--run-all --workload membw", ["card", "soft"]),
    ],
)
def test_each_run_is_of_one_device(line, devices):
    runs = options(f"{line} --headless --no-renderdoc")
    assert [run[-1] for run in runs] == [f"--gpu={device}" for device in devices]
    assert not any(word.startswith("--gpu-api") for run in runs for word in run)


def test_only_vulkan_gets_a_window_and_a_capture():
    line = "--gpu-api vulkan,opengl --capture --vsync"
    assert options(line) == [["--gpu=card", "--gpu-capture=5", "--gpu-vsync", "--gpu-window"], ["--gpu=card-opengl"]]
    assert planned(line, machine(*DEVICES)).notes == ["only Vulkan has windows and captures, so OpenGL runs without"]


def test_a_gate_runs_on_the_back_end():
    assert options("--smoke --backend opengl") == [["--gpu=card-opengl"]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--backend opengl --gpu 1", "no device that matches '1' has OpenGL"),
        ("--backend opengl --afr", "OpenGL cannot share a frame"),
        ("--backend opengl --gpu-api all", "not both"),
        ("--backend metal", "it needs macOS"),
    ],
)
def test_refusals(line, message):
    with pytest.raises(request.BadRequest, match=message):
        options(line)


def test_a_back_end_that_is_not_installed_is_told_how():
    with pytest.raises(request.BadRequest, match="pip install it"):
        planned("--backend dx12", machine(problems={"webgpu": Unsupported("pip install it")}))


def test_a_suite_has_jobs_for_each_api_and_the_sweeps_for_vulkan(capsys):
    assert Suite(request.read(["--complete-suite", "--suite-list", "--gpu=0"]), machine(*DEVICES)).run() == 0
    listed = tagged(capsys.readouterr().out, "SUITE_JOB")
    backends = [job["backend"] for job in listed]
    assert [backends.count(name) for name in ("vulkan", "opengl", "webgpu", "dx12", "cpu")] == [14, 12, 12, 12, 2]
    assert {job["backend"] for job in listed if job["capture"] == "1"} == {"vulkan"}


def test_the_list_says_which_apis_a_card_has():
    flags = [line.split("\t")[3:-1] for line in of_devices(DEVICES)]
    assert flags == [list("1101000001"), list("1000000100")]


@pytest.mark.parametrize(
    ("answers", "line"),
    [
        (["1", "0", "dx11", "opengl", "nbody"], "--workload nbody --gpu 0 --backend opengl"),
        (["1", "1", "nbody"], "--workload nbody --gpu 1"),
        (["9", "0"], "--headless --gpu 0 --backend all"),
    ],
)
def test_the_menu(monkeypatch, answers, line):
    lines = []
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(answers) + "\n"))
    Menu(lambda words: lines.append(" ".join(words)), machine(*DEVICES)).offer()
    assert lines == [line]
    assert options(line)
