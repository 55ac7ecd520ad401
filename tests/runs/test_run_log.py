"""No finished score is lost, however its run ends and whatever cannot be written."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from pytest_mangekyo import cli

from ..support import unix_only

STALLS = """
def test_first(gpu, score):
    scored(gpu, score, bytes=8)

def test_stalls(gpu):
    pathlib.Path("reached").write_text("yes")
    time.sleep(60)
"""
BRIEF = "--benchmark-max-time=0.02"


@pytest.fixture(autouse=True)
def _tests(project):
    project.tests(STALLS)


def stalled(project, *args):
    process = project.start(BRIEF, *args)
    project.wait_for("reached")
    # A worker may begin the second test before the controller has heard of the first one's score.
    deadline = time.monotonic() + 30
    while "-n1" in args and not any('"row"' in log.read_text() for log in logs(project)):
        assert time.monotonic() < deadline, "the first score never reached the run log"
        time.sleep(0.02)
    return process


def logs(project):
    return list(project.path.glob(".benchmarks/unfinished-*"))


def names_in(path):
    return [row["name"].partition("[")[0] for row in json.loads(path.read_text())["benchmarks"]]


@pytest.mark.parametrize(
    ("ending", "to_all", "args"),
    [(signal.SIGTERM, False, ()), (getattr(signal, "SIGHUP", None), True, ()), (signal.SIGTERM, True, ("-n1",))],
    ids=["term", "hup to the group", "term to the workers too"],
)
@unix_only
def test_a_cancelled_run_is_saved_as_after_ctrl_c(project, ending, to_all, args):
    process = stalled(project, "--benchmark-autosave", "--benchmark-json=scores.json", *args)
    (os.killpg if to_all else os.kill)(process.pid, ending)
    assert process.wait(30) == pytest.ExitCode.INTERRUPTED
    assert [names_in(path) for path in (*project.saved(), project.path / "scores.json")] == [["test_first"]] * 2
    assert not logs(project)


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGINT"])
@unix_only
def test_a_signal_in_the_middle_of_recording_a_score_loses_nothing(project, ending):
    project.pytester.makeconftest(
        f"""
        import os, signal

        def fsync(file):
            os.fsync = real
            signal.raise_signal(signal.{ending})

        def pytest_runtest_call():
            os.fsync = fsync

        real = os.fsync
        """
    )
    assert project.run(BRIEF, "--benchmark-autosave").ret == pytest.ExitCode.INTERRUPTED
    assert [names_in(path) for path in project.saved()] == [["test_first"]]
    assert not logs(project)


def test_a_terminal_that_has_gone_loses_nothing(project):
    ours, theirs = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "pytest", BRIEF, "--benchmark-autosave"]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, start_new_session=True) as process:
        os.close(theirs)
        project.wait_for("reached")
        os.close(ours)
        process.send_signal(signal.SIGHUP)
    project.run("--co")
    assert [names_in(path) for path in project.saved()] == [["test_first"]]


@unix_only
def test_a_killed_run_is_taken_up_once_and_only_when_it_is_dead(project, capsys):
    process = stalled(project, "--benchmark-save=mine")
    project.run("--co")
    assert not project.saved()
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    # As a power cut in the middle of a line leaves it.
    with next(log for log in logs(project) if log.suffix == ".jsonl").open("ab") as log:
        log.write(b'{"datetime": "2026-03-01", "row": {"fulln\0\0\0')
    assert cli.main(["report", "--csv", "series.csv"]) == 0
    assert "a run that was killed left 1 score" in "".join(capsys.readouterr())
    cases = json.loads(project.saved()[0].read_text())["mangekyo"]["cases"]
    assert [case["outcome"] for case in cases] == ["passed", "unfinished"]
    assert "test_first" in (project.path / "series.csv").read_text()
    project.run(BRIEF, "-kfirst", "--benchmark-compare").stdout.fnmatch_lines(["*ompared 1 of 1*"])
    assert ([path.name for path in project.saved()], logs(project)) == (["0001_mine.json"], [])


@unix_only
def test_a_killed_run_that_was_not_for_the_history_stays_out_of_it(project):
    process = stalled(project, "--benchmark-json=scores.json")
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    project.run("-knone").stdout.fnmatch_lines(["a run that was killed left 1 score, now saved in *recovered*"])
    assert not project.saved()
    assert [names_in(path) for path in project.path.glob(".benchmarks/recovered/*/*.json")] == [["test_first"]]


def test_a_run_that_is_not_to_be_saved_writes_nothing(project):
    stalled(project)
    assert not logs(project)


@pytest.mark.parametrize("blocked", ["history", "json"])
@unix_only
def test_an_output_that_cannot_be_written_costs_no_other(project, blocked):
    # It is taken away during the run, since pytest-benchmark may look at its places first.
    project.tests("""
        import shutil
        def test_first(gpu, score):
            scored(gpu, score, bytes=8)
        def test_takes_a_folder_away():
            shutil.rmtree(os.environ["BLOCKED"])
            pathlib.Path(os.environ["BLOCKED"]).touch()
    """)
    for folder in ("history", "json"):
        (project.path / folder).mkdir()
    (project.path / "json/scores.json").symlink_to("/dev/full" if blocked == "json" else "real.json")
    outputs = ["--benchmark-storage=history", "--benchmark-json=json/scores.json", "--junitxml=junit.xml"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BLOCKED", blocked)
        result = project.run(BRIEF, "--benchmark-autosave", "--gpu-results=results.json", *outputs)
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    (warning,) = [line for line in result.outlines if line.startswith("warning")]
    assert f"{blocked}" in warning.partition("; the run is saved in ")[0]
    assert "Traceback" not in result.stdout.str() + result.stderr.str()
    other = "json/scores.json" if blocked == "history" else "history/*/*.json"
    kept = [*project.path.glob("unsaved-runs/*/*.json"), *project.path.glob(other)]
    assert [names_in(path) for path in kept] == [["test_first"]] * 2
    assert all("test_first" in (project.path / name).read_text() for name in ("results.json", "junit.xml"))
