"""When a run appends to results.json, and the review outcome."""

import platform
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pytest_mangekyo import ResultsFile

SHORT_CONTRACT = "import sys\nsys.modules['pytest_mangekyo.plugin.score'].FORMAL_SECONDS = 0.2\n"
TESTS = """
@pytest.mark.workload("axpy_v1", quick=dict(n=64), formal=dict(n=128))
def test_axpy(gpu, score, n):
    scored(gpu, score, n, bytes=12 * n)

def test_mine(gpu, score):
    scored(gpu, score)

@pytest.mark.workload("wrong_v1")
def test_wrong(gpu, score):
    assert scored(gpu, score).y == near(-1, ulp=0)
"""
#: Too short a run for five stable seconds.
UNSETTLED = """
@pytest.mark.workload("mine_v1", formal=dict(particles=1 << 20), rules=["stable"])
def test_stream(gpu, score, particles):
    scored(gpu, score, bytes=1e6)
"""
BOTH_TIERS = ("-m", "quick or formal", "--benchmark-max-time=0.05")


@pytest.fixture(autouse=True)
def _tests(project):
    project.pytester.makeconftest(SHORT_CONTRACT)
    project.tests(TESTS)


def versions(path):
    return sorted(entry["workloadVersion"] for entry in ResultsFile(path).read().records)


def test_only_a_formal_case_that_passed_goes_to_the_usual_file(project, usual_results, devices):
    result = project.run(*BOTH_TIERS, "--benchmark-json=scores.json")
    result.stdout.fnmatch_lines([f"1 record appended to {usual_results}"])
    (entry,) = ResultsFile(usual_results).read().records
    row = project.scores()[f"axpy_v1/formal/n=128/{devices[0].id}"]
    assert (entry["workload"], entry["workloadVersion"], entry.config["n"]) == ("axpy", "axpy_v1", "128")
    assert (entry["score"], entry["measuredFrames"]) == (
        pytest.approx(row["extra_info"]["score"], rel=0.005),
        row["extra_info"]["frames"],
    )
    assert (entry["maxComputeMs"], entry["timingSamples"]) == (
        round(1e3 * row["stats"]["max"], 3),
        row["stats"]["rounds"],
    )
    assert entry["deviceName"].startswith(devices[0].name)
    assert entry["systemMemoryMB"] > 0
    assert entry.config["hostName"] == platform.node()


def test_a_named_file_gets_every_score_from_every_worker(project, usual_results):
    project.run(*BOTH_TIERS, "-n2", "--gpu-results=deep/mine.json").assert_outcomes(passed=3, failed=2)
    assert versions(project.path / "deep/mine.json") == ["axpy_v1", "axpy_v1_preview", "test_it.py::test_mine_preview"]
    assert not usual_results.exists()


def test_no_results_wins(project, usual_results):
    project.run("-mformal", "-kaxpy", "--gpu-results=mine.json", "--gpu-no-results").assert_outcomes(
        passed=1, deselected=4
    )
    assert not usual_results.exists()
    assert not (project.path / "mine.json").exists()


def test_a_score_is_on_disk_before_the_next_case_starts(project, usual_results):
    project.tests(TESTS + "\n@pytest.mark.formal\ndef test_power_cut(): os.kill(os.getpid(), 9)")
    assert project.run("-m", "formal").ret == -9
    assert versions(usual_results) == ["axpy_v1"]


def test_ctrl_c_in_the_middle_of_a_save_loses_nothing(project, usual_results):
    project.pytester.makeconftest(
        SHORT_CONTRACT + "import os, signal\nreal = os.fsync\n"
        "def once(file):\n    os.fsync = real\n    signal.raise_signal(signal.SIGINT)\n"
        "def pytest_runtest_call():\n    os.fsync = once"
    )
    assert project.run("-m", "formal").ret == pytest.ExitCode.INTERRUPTED
    assert versions(usual_results) == ["axpy_v1"]


def test_scores_that_cannot_be_saved_are_kept_elsewhere(project):
    (project.path / "plain").touch()
    result = project.run("-k", "axpy", "--gpu-results=plain/mine.json")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["warning: 1 record could not be saved. *Not a directory*", "*results-unsaved.json"])
    assert versions(project.path / "results-unsaved.json") == ["axpy_v1_preview"]


def test_a_folder_is_refused_before_anything_runs(project):
    result = project.run("--gpu-results=.")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "takes the name of a file" in result.stderr.str()


@pytest.mark.parametrize(("args", "status"), [((), 0), (("--gpu-strict", "-n1"), 1)], ids=["lenient", "strict"])
def test_review_is_a_third_outcome(project, usual_results, args, status):
    project.tests(UNSETTLED)
    usual_results.parent.mkdir()
    usual_results.write_text("[{")
    result = project.run("-m", "formal", "--junitxml=junit.xml", *args)
    assert (result.ret, result.parseoutcomes()) == (status, {"review": 1})
    result.stdout.fnmatch_lines(["warning: *was damaged*bak-unreadable*", "REVIEW Mine - no stable stretch*"])
    properties = [each.attrib for each in ElementTree.parse(project.path / "junit.xml").iter("property")]
    assert {"name": "review", "value": "no stable stretch of 5 s"} in properties
    assert [each["value"] for each in properties] == ResultsFile(usual_results).read().records[0].review


def test_a_preview_is_no_review_for_being_short(project):
    project.tests(UNSETTLED)
    project.run("-m", "formal", "--gpu-time=0.1", "--gpu-strict").assert_outcomes(passed=1)


def test_the_command_appends_every_workload_and_then_shows_them(project):
    def mangekyo(*args):
        command = [Path(sys.executable).with_name("mangekyo"), *args]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    (project.path / "short_contract.py").write_text(SHORT_CONTRACT.replace("sys\n", "sys, pytest_mangekyo.plugin\n"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(project.path), prepend=":")
        mangekyo(
            "-pshort_contract",
            "-mquick or formal",
            "-k",
            "stream_v1_py1-quick or stream_v1_py1-formal-particles:65536",
            "--gpu-strict",
        )
    titles = ["Stream: particles 4,096 (preview)", "Stream: particles 65,536"]
    assert re.findall(r"^  \S+ +(Stream.*?)  ", mangekyo("--results"), re.M) == titles
    assert sorted(re.findall(r"^\[\d\] (.*?);", mangekyo("--compare"), re.M)) == titles
