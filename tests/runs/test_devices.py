import pytest

from pytest_mangekyo.device.discovery import Found

from ..support import SEGFAULT

USAGE_ERROR = pytest.ExitCode.USAGE_ERROR


@pytest.fixture(autouse=True)
def one_test(project):
    project.tests("def test_it(gpu): assert saxpy(gpu).run().y == near(2, ulp=0)")


@pytest.mark.parametrize("args", [(), ("--gpu", "0"), ("-n2",), ("-n2", "--gpu=0")], ids=str)
def test_the_best_device_is_the_default_and_the_header_lists_it_once(project, best, args):
    result = project.run("-v", *args)
    result.assert_outcomes(passed=1)
    assert f"test_it[{best}]" in result.stdout.str()
    assert sum(line.startswith(f"gpu 0  {best} ") for line in result.outlines) == 1


def test_the_command_line_beats_the_environment_which_beats_the_ini(project, two_devices, monkeypatch):
    def collected(*args):
        return [line for line in project.run("--collect-only", "-q", *args).outlines if "::" in line]

    first, second = (f"test_it.py::test_it[{name}]" for name in two_devices)
    (project.path / "pytest.ini").write_text("[pytest]\nmangekyo_gpu =\n  1\n  0\n")
    assert collected() == [first, second]
    monkeypatch.setenv("MANGEKYO_GPU", "1")
    assert collected() == [second]
    assert collected("--gpu", two_devices[0]) == [first]


def test_a_pair_on_the_only_device_is_not_told_to_select_more(project, devices, monkeypatch):
    monkeypatch.setattr("pytest_mangekyo.plugin.devices.discover_on", lambda *_: Found(devices[:1], {}))
    project.pytester.makepyfile(test_it="def test_pair(gpu_pair): pass")
    result = project.pytester.runpytest_inprocess("-rs", "--gpu=all")
    result.stdout.fnmatch_lines([f"*needs two devices, and only {devices[0].id} is available"])


def test_a_selection_that_matches_nothing_lists_the_devices(project, best):
    result = project.run("--gpu", "voodoo")
    assert result.ret == USAGE_ERROR
    result.stderr.fnmatch_lines(["*no device matches 'voodoo'*", f"*0  {best} *"])


@pytest.mark.parametrize("missing", ["loader", "driver"])
def test_without_vulkan_a_selection_is_an_error_and_no_selection_is_a_skip(project, fault, no_driver, missing):
    fault.write_text("no loader") if missing == "loader" else no_driver()
    advice = f"*Vulkan {missing}*install*"
    asked = project.run("--gpu", "all")
    assert asked.ret == USAGE_ERROR
    asked.stderr.fnmatch_lines([advice])
    unasked = project.run()
    unasked.assert_outcomes(skipped=1)
    unasked.stdout.fnmatch_lines([f"1 case skipped: {advice}"])


def test_a_driver_that_crashes_in_discovery_is_a_failure_not_a_skip(project, fault):
    fault.write_text("crash in discovery")
    result = project.run()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines([f"*while listing the devices, a Vulkan driver crashed with {SEGFAULT}*"])


def test_a_translated_driver_needs_its_flag_and_scores_apart(project, fault):
    fault.write_text("translated")
    project.tests("def test_it(gpu, score): scored(gpu, score)")
    refused = project.run("--gpu", "0")
    assert refused.ret == USAGE_ERROR
    refused.stderr.fnmatch_lines(["*add --gpu-translated*"])
    result = project.run("--gpu", "0", "--gpu-translated", "--benchmark-json=scores.json")
    result.stdout.fnmatch_lines(["*wall clock: MoltenVK emulates timestamps*"])
    ((key, row),) = project.scores().items()
    assert "-moltenvk" in key
    assert key.endswith("/wall-clock")
    assert row["extra_info"]["translated"] == "MoltenVK"


def test_validation_without_the_layer_says_how_to_get_it(project, monkeypatch):
    monkeypatch.delenv("VK_ADD_LAYER_PATH", raising=False)
    monkeypatch.setenv("VK_LAYER_PATH", str(project.path))
    result = project.run("--gpu-validate")
    assert result.ret == USAGE_ERROR
    result.stderr.fnmatch_lines(["*needs the Khronos validation layer: install*"])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--gpu="], "--gpu is empty"),
        (["--gpu-time", "nan"], "seconds above 0"),
        (["--gpu-timeout", "0"], "seconds above 0"),
        (["--gpu-frames", "1.5"], "whole number from 1 up"),
        (["--gpu-set", "n"], "KEY=VALUE"),
        (["--gpu-time=1", "--gpu-frames=1"], "not both"),
    ],
)
def test_bad_options(project, args, message):
    result = project.run(*args)
    assert result.ret == USAGE_ERROR
    assert message in result.stderr.str()
