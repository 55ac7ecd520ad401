"""Whole runs on the APIs beside Vulkan."""

import json
import os
import re

import pytest

from pytest_mangekyo import cli
from pytest_mangekyo.backend import GRAPHICS_APIS
from pytest_mangekyo.device.discovery import discover_on
from pytest_mangekyo.device.selection import cards_of

from ..manual.pages import code_blocks
from ..support import SEGFAULT
from .test_faults import endless, only_the_faulty_case_fails  # noqa: F401


@pytest.fixture(scope="module")
def card():
    """The devices of one that has every graphics API."""
    found = discover_on(GRAPHICS_APIS)
    for devices in cards_of(found.devices):
        if [device.api for device in devices] == list(GRAPHICS_APIS):
            return devices
    pytest.skip(f"no card has every API: {found.problems}")


def test_the_readmes_test_passes_on_each_and_they_are_put_side_by_side(project, card, capsys):
    blocks = dict(reversed(code_blocks("README.md")))
    (project.path / "test_it.py").write_text(blocks["python"])
    (project.path / "saxpy.comp").write_text(blocks["glsl"])
    project.pytester.makeini("[pytest]\nmangekyo_gpu_api = All")
    saving = ("--benchmark-autosave", "--gpu-results=results.json", "--benchmark-max-time=0.02")
    result = project.run(f"--gpu={card[0].id}", *saving)
    assert result.parseoutcomes()["passed"] == 3
    assert result.ret == 0
    row = rf".*test_saxpy\W+({card[0].id}\W+)?[\d.]+ GB/s.*\W[\d.]+x.*\W[\d.]+x"
    result.stdout.re_match_lines([r" +case +Vulkan +OpenGL +WebGPU$", f"on {card[0].id}$", row])
    assert "SLOW CARD" not in result.stdout.str()

    entries = json.loads((project.path / "results.json").read_text())
    assert [entry["graphicsApi"] for entry in entries] == ["Vulkan", "OpenGL", "WebGPU"]
    keys = project.scores(project.saved()[0])
    assert list(keys) == [f"test_it.py::test_saxpy[{card[0].id}{end}]" for end in ("", "-opengl", "-webgpu")]

    assert cli.main(["report", "--md=report.md", "--html=report.html"]) == 0
    text = (project.path / "report.md").read_text("utf-8")
    assert re.findall(r", (\w+) \|.*\| [\d.]+x Vulkan \|", text) == ["OpenGL", "WebGPU"]
    assert (project.path / "report.html").read_text("utf-8").count('<article class="health') == 1


def test_an_api_whose_extra_is_missing(project, tmp_path, monkeypatch):
    (tmp_path / "moderngl.py").write_text("raise ModuleNotFoundError(name='moderngl')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    project.tests("def test_it(gpu): pass")
    result = project.pytester.runpytest_inprocess("--gpu-api=opengl")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    line = 'moderngl is not installed: pip install "pytest-mangekyo[opengl]"'
    assert f"--gpu-api opengl: {line}" in result.stderr.str()
    assert f"gpu: no OpenGL: {line}" in project.pytester.runpytest_inprocess("--gpu-api=all", "--co").stdout.str()


def test_a_driver_that_crashes_while_it_is_listed_is_not_passed_over(project, card, fault):
    fault.write_text("OpenGL crashes in discovery")
    result = project.pytester.runpytest_inprocess("--gpu-api=all")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert f"an OpenGL driver crashed with {SEGFAULT}" in result.stderr.str()


def test_a_crash_in_an_opengl_driver_costs_one_case(project, card):
    message = only_the_faulty_case_fails(project, "arm('crash'); scored(gpu, score)", f"--gpu={card[1].id}")
    assert f"the driver's process crashed with {SEGFAULT}" in message
