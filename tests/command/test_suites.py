"""Suites: what counts as done, the status file, and a real one that is killed."""

import os
import signal
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mangekyo import ResultsFile
from pytest_mangekyo.errors import MangekyoError, ResultsError
from pytest_mangekyo.legacy.command import jobs, request, suites
from pytest_mangekyo.legacy.command.launch import Ending
from pytest_mangekyo.legacy.command.machine import Probe
from pytest_mangekyo.legacy.command.runs import PytestRun
from pytest_mangekyo.legacy.command.status import StatusFile
from pytest_mangekyo.measure.record import ScoreRecord

from ..support import unix_only
from .support import CARD, COMMAND, SOFT, formal_cases, machine, mangekyo, tagged

#: Three of the real jobs, with a formal window of 0.3 s.
SHORT_SUITE = f"""
import pytest_mangekyo.legacy.command.jobs as jobs, pytest_mangekyo.legacy.command.suites as suites, sys
sys.modules["pytest_mangekyo.plugin.score"].FORMAL_SECONDS = 0.3
suites._CAPTURE_ONLY = ("--gpu-time=0.1", *suites._CAPTURE_ONLY[1:])
every = jobs.of_gpu
jobs.of_gpu = lambda *given: [job for number, job in enumerate(every(*given)) if number in (0, 4, 5)]
jobs.of_cpu = list
{COMMAND}
"""
KEY = "suite_v2|NVIDIA GeForce RTX 4090|vulkan|gpu_burn|particles=0|steps=64|headless=0|capture=0"


@unix_only
def test_a_killed_suite_is_completed_and_nothing_is_repeated(devices, tmp_path, usual_results):
    if lack := Probe().why_no_capture:
        pytest.skip(lack)
    command = [sys.executable, "-c", SHORT_SUITE, "--complete-suite", "--gpu=0", "--backend=vulkan"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, start_new_session=True) as suite:
        try:
            assert any(line.startswith("SUITE_RUN\tindex=2") for line in suite.stdout)
        finally:
            os.killpg(suite.pid, signal.SIGKILL)
    before = [entry["id"] for entry in ResultsFile().read().records]
    assert 0 < len(before) < 3

    # A capture that has gone is taken again, and its score is not.
    captures = usual_results.parents[1] / "captures"
    (capture,) = captures.glob("*.rdc")
    capture.unlink()

    filled = mangekyo("--fill-missing --yes --gpu=0 --backend=vulkan", tmp_path, program=SHORT_SUITE).stdout
    assert [row["capture"] for row in tagged(filled, "SUITE_JOB")] == ["1", *["0"] * (3 - len(before))]
    after = ResultsFile().read().records
    assert [entry["id"] for entry in after[: len(before)]] == before
    assert [(entry["particleCount"], entry["headless"], entry["difficulty"]) for entry in after] == [
        (65536, False, "Formal"),
        (65536, True, "Formal"),
        (1048576, True, "Formal"),
    ]
    first = next(jobs.of_gpu(devices[0], True))
    assert first.has_capture(captures)
    assert not first.unscored(after)


@pytest.fixture
def suite(monkeypatch, capsys):
    """Runs one on a described card. `endings` says how the runs of some tests end; the rest give a score."""

    def run(line, endings=None, on=None):
        ran = []

        def launch(run, rest):
            ran.append(run)
            ending = (endings or {}).get(run.tests[-1].rpartition("::")[2], {})
            if ending is KeyboardInterrupt:
                raise ending
            if ending and not ending.keys() & {"review", "api"}:
                return Ending(**ending)
            told = dict(contract=formal_cases(run)[-1].contract, review=ending.get("review", []))
            return Ending(scores=[ScoreRecord(key=None, times=None, score=9, api=ending.get("api", ""), **told)])

        monkeypatch.setattr(suites, "launch", launch)
        status = suites.Suite(request.read(line.split()), on or machine(CARD)).run()
        return status, ran, "".join(capsys.readouterr())

    return run


def burn(**changes):
    config = {"case": "height=720,steps=64,width=1280"} | changes.pop("config", {})
    members = dict(workloadVersion="gpu_burn_v3_kaleidoscope_py1", deviceName=CARD.name, score=9, workloadConfig=config)
    return members | {"graphicsApi": "Vulkan"} | changes


def test_every_job_is_one_formal_case():
    every = [*jobs.of_gpu(CARD, True), *jobs.of_cpu()]
    assert len({job.key for job in every}) == len(every) == 16
    for part in (part for job in every for part in job.parts):
        found = formal_cases(PytestRun((part.workload.test,), part.values))
        assert [(case.contract, case.overridden) for case in found] == [(part.workload.contract, False)]
    assert [job.fields["steps"] for job in jobs.of_gpu(SOFT, False) if job.fields["steps"]] == [16, 64]


@pytest.mark.parametrize(
    ("changes", "counts"),
    [
        ({}, True),
        (dict(workloadVersion="gpu_burn_v3_kaleidoscope_py1_windowed_renderdoc"), True),
        (dict(config=dict(previewReason="no memory plateau")), True),
        (dict(config=dict(previewReason="--gpu-time")), False),
        (dict(config=dict(previewReason="quick tier")), False),
        (dict(config=dict(previewReason="the window was minimised")), False),
        (dict(config=dict(case="steps=640")), False),
        (dict(workloadVersion="gpu_burn_v3_fixed_steps_64_kaleidoscope"), False),
        (dict(deviceName=f"{CARD.name} #2"), False),
        (dict(graphicsApi="OpenGL"), False),
        (dict(score=0), False),
    ],
)
def test_which_saved_score_counts(suite, changes, counts):
    ResultsFile().append(burn(**changes))
    assert len(suite("--gpu-suite --fill-missing --yes")[1]) == 14 - counts


def test_half_of_the_cpus_job_is_not_repeated(suite):
    job = next(jobs.of_cpu())
    config = {"contract": "cpu_mixed_v1_py1", "case": "cores=all,lap=1048576"}
    ResultsFile().append(dict(deviceName=job.device.name, graphicsApi="CPU", score=1, workloadConfig=config))
    assert [run.values for run in suite("--cpu-suite --fill-missing --yes")[1]] == [{"cores": "each"}, {}]


def test_later_jobs_go_on_and_only_a_final_status_is_not_tried_again(suite, usual_results):
    endings = {
        "test_gpu_burn": dict(status=1, failures=["assert\tpixels\n"]),
        "test_membw": dict(skips=["it lacks subgroups"]),
        "test_gpu_cache": dict(review=["no plateau"]),
    }
    status, ran, said = suite("--gpu-suite", endings)
    assert (status, len(ran)) == (1, 14)
    assert "14 entries: 9 success, 3 failed, 1 unsupported, 1 review" in said
    assert said.index("will take about") < said.index("SUITE_RUN")
    assert StatusFile(usual_results).read()[KEY.casefold()] == ("failed", "assert pixels")
    status, ran, said = suite("--gpu-suite --fill-missing --yes")
    assert (status, len(ran)) == (0, 10)
    assert [row["status"] for row in tagged(said, "SUITE_SKIP")] == ["failed"] * 3 + ["unsupported"]


@pytest.mark.parametrize("trial", ["--gpu-time 1", "--gpu-set=lap=1", "--gpu-validate", "-m quick"])
def test_a_trial_run_says_nothing_of_the_formal_jobs(suite, usual_results, trial):
    status, ran, said = suite(f"--cpu-suite {trial}", {"test_mixed": dict(status=1, failures=["assert False"])})
    assert (status, len(ran), StatusFile(usual_results).read()) == (1, 3, {})
    assert "this is a trial" in said


@pytest.mark.parametrize(
    ("ending", "problem"), [(dict(status=0), "does not score cpu_all"), (dict(api="vulkan"), "could not be saved in")]
)
def test_a_job_that_was_not_run_or_not_saved_stops_the_suite(suite, usual_results, ending, problem):
    with pytest.raises(MangekyoError, match=problem):
        suite("--cpu-suite", {"test_mixed": ending})
    assert not StatusFile(usual_results).read()


def test_jobs_that_lacked_an_extra_are_tried_again(suite):
    lack = dict(skips=['the CPU kernels need llvmlite: pip install "pytest-mangekyo[cpu]"'])
    assert suite("--cpu-suite", {"test_mixed": lack, "test_membw": lack})[0] == 1
    assert len(suite("--cpu-suite --fill-missing --yes")[1]) == 3


def test_a_status_file_that_cannot_be_written_stops_no_job(suite, usual_results):
    StatusFile(usual_results).path.mkdir(parents=True)
    status, _, said = suite("--cpu-suite")
    assert (status, len(tagged(said, "SUITE_RESULT"))) == (0, 2)
    assert "it is a folder" in said


def test_a_capture_that_leaves_no_file_is_tried_once_more(suite):
    def burn_64(line):
        said = suite(line)[2]
        results = tagged(said, "SUITE_RESULT") + tagged(said, "SUITE_SKIP")
        return [row["status"] for row in results if "steps=64" in row["key"]], len(tagged(said, "SUITE_RUN"))

    assert burn_64("--complete-suite") == (["capture_missing"], 16)
    ResultsFile().append(burn())
    assert burn_64("--fill-missing --yes") == (["capture_failed"], 16)
    assert burn_64("--fill-missing --yes") == (["capture_failed"], 15)


def test_without_renderdoc_the_jobs_ask_for_no_capture(suite):
    _, ran, said = suite("--complete-suite", on=machine(CARD, no_capture="no RenderDoc", no_window="no display"))
    assert "nothing is captured: no RenderDoc" in said
    assert "no display, so the rendered entries are drawn offscreen" in said
    assert not any(run.tries_window or "--gpu-capture=5" in run.options for run in ran)


@pytest.mark.parametrize("ending", [KeyboardInterrupt, dict(skips=["the window was closed before the score was"])])
def test_an_interruption_leaves_no_status_and_says_how_to_go_on(suite, usual_results, ending):
    status, ran, said = suite("--gpu-suite --gpu 0 --gpu-timeout 90", {"test_gpu_burn": ending})
    assert (status, len(ran), len(StatusFile(usual_results).read())) == (130, 9, 8)
    assert "mangekyo --gpu=0 --gpu-timeout 90 --gpu-suite --fill-missing --yes" in said


@pytest.mark.parametrize(("answer", "count"), [("y", 3), ("", 0)])
def test_in_a_terminal_it_asks(suite, monkeypatch, answer, count):
    monkeypatch.setattr(suites, "_can_ask", lambda: True)
    monkeypatch.setattr("builtins.input", lambda _: answer)
    assert len(suite("--cpu-suite --fill-missing")[1]) == count


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_status_file_as_people_save_it(tmp_path, capsys, encoding):
    file = StatusFile(tmp_path / "results.json")
    lines = [f"t\t{KEY}\tsuccess", "", f"t\t {KEY} \tFailed ", "# t\tcommented out\tfailed", "t\tcut sh"]
    file.path.write_bytes("\r\n".join(lines).encode(encoding))
    file.append("next", "unsupported", "why")
    assert file.read() == {KEY.casefold(): ("failed", ""), "next": ("unsupported", "why")}
    assert "passed over 1 line" in capsys.readouterr().err


def test_a_status_file_that_cannot_be_read(tmp_path):
    file = StatusFile(tmp_path / "results.json")
    file.path.mkdir()
    with pytest.raises(ResultsError, match="it is a folder"):
        file.read()


@settings(max_examples=25)
@given(before=st.binary(max_size=40), reason=st.text())
def test_no_reason_or_damage_hides_the_last_status(tmp_path_factory, before, reason):
    file = StatusFile(tmp_path_factory.mktemp("status") / "results.json")
    file.path.write_bytes(b"t" + before)
    file.append(KEY, "failed", f"{reason}\nt\t{KEY}\tsuccess")
    assert file.read()[KEY.casefold()][0] == "failed"
