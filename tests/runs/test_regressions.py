"""Verdicts in a run, and the gate."""

import json
import re
import subprocess
from xml.etree import ElementTree

import pytest

from pytest_mangekyo import ResultsFile, cli

TWO_SCORES = """
def test_changing(gpu, score): scored(gpu, score)
def test_steady(gpu, score): scored(gpu, score)
"""
SHORT, SAVE, GATE, JUNIT = "--gpu-frames=5", "--benchmark-autosave", "--gpu-regression=3%", "--junitxml=junit.xml"
DOUBTING = """
from pytest_mangekyo.measure import scoring
scoring.reasons_for_review = lambda *_: ["a planted doubt"]
"""


def junit(project):
    """Each case's failure, or None, and its properties."""
    return {
        case.get("name").partition("[")[0]: (
            case.findtext("failure"),
            {each.get("name"): each.get("value") for each in case.iter("property")},
        )
        for case in ElementTree.parse(project.path / "junit.xml").iter("testcase")
    }


def test_a_slowdown_fails_its_test_until_it_is_accepted(project, set_speeds, monkeypatch, capsys):
    project.tests(TWO_SCORES)
    first = project.run(SHORT, SAVE, GATE, JUNIT)
    first.assert_outcomes(passed=2, failed=1)
    assert "there is no saved run" in junit(project)["compared_something"][0]

    monkeypatch.setenv("FRAME_MS", "2")
    # The second also shows that the first, though saved, has not become the baseline.
    for workers in ((), ("-n2",)):
        result = project.run(SHORT, SAVE, GATE, JUNIT, "--gpu-features=new", *workers)
        result.assert_outcomes(passed=1, failed=1)
        assert result.ret == pytest.ExitCode.TESTS_FAILED
        result.stdout.fnmatch_lines(["compared 2 of 2 scores*: 1 slower, *", "    slower *test_changing*+100%*"])
        cases = junit(project)
        failure, properties = cases["test_changing"]
        assert re.match(r"slower: time \+100% \(\+\d+% to \+\d+%\).*features: \(none\) -> new", failure, re.S)
        assert (properties["verdict"] in failure, cases["test_steady"][0]) == (True, None)

    assert cli.main(["verdict", "1", "3"]) == 1
    assert re.search(r"\((.*?)\)", failure)[1] in capsys.readouterr().out

    unforced = project.run(SHORT, SAVE, "--benchmark-compare=0001")
    unforced.assert_outcomes(passed=2)
    unforced.stdout.fnmatch_lines(["compared 2 of 2 scores*: 1 slower, *", "  baseline: 0001_*"])
    project.run(SHORT, GATE).assert_outcomes(passed=2)


def test_the_baseline_is_found_behind_other_runs_and_bad_files(project, set_speeds, monkeypatch):
    project.tests(TWO_SCORES)
    project.run(SHORT, SAVE, "-k", "changing")
    (saved,) = project.saved()
    run = json.loads(saved.read_text())
    # As stock pytest-benchmark would have saved it.
    del run["mangekyo"]
    run["benchmarks"][0]["extra_info"] = {}
    saved.write_text(json.dumps(run))
    saved.with_name("0002_cut.json").write_text('{"benchmarks": [')
    saved.with_name("0003_foreign.json").write_text('{"benchmarks": [{"stats": {"ops": 1}}]}')
    monkeypatch.setenv("FRAME_MS", "2")
    result = project.run(SHORT, GATE, "--benchmark-compare")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(
        [
            "compared 1 of 2 *1 slower*",
            "    no baseline *test_steady*",
            "warning: *0002_cut.json*",
            "warning: *0003_for*",
        ]
    )


def test_a_review_is_given_once_and_outlives_a_failure_for_slowness(project, set_speeds, monkeypatch):
    project.tests(TWO_SCORES)
    project.run(SHORT, SAVE, "-k", "changing")
    monkeypatch.setenv("FRAME_MS", "2")
    project.pytester.makepyfile(doubting=DOUBTING)
    result = project.run(SHORT, GATE, "-k", "changing", "-pdoubting")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*frames/s*REVIEW*", "REVIEW test_it.py::test_changing* - a planted doubt"])
    assert result.stdout.str().count("a planted doubt") == 1


def test_a_gate_without_scores_fails_unless_nothing_was_to_run(project):
    project.tests("def test_plain(): assert 1 + 1 == 2")
    result = project.run(GATE)
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*compared nothing: this run kept no score"])
    assert project.run(GATE, "--collect-only").ret == pytest.ExitCode.OK


def test_features_commit_and_outcomes_are_saved_and_reported(project, best, capsys):
    project.tests(
        """
        def test_good(gpu, score): scored(gpu, score)
        @pytest.mark.parametrize("n", [64])
        def test_wrong(gpu, n): assert saxpy(gpu, n).run().y == near(3, ulp=0)
        def test_lacking(gpu): pytest.skip("no such feature")
        def test_plain(): assert 1 + 1 == 2
        """
    )
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["commit", "-qm", "first", "--allow-empty"], ["rev-parse", "HEAD"]):
        commit = subprocess.run([*git, *command], check=True, capture_output=True, text=True).stdout[:7]
    project.run(SHORT, SAVE, "--gpu-features", " b + a", "--gpu-features=a,c", "--gpu-results=results.json")
    (row,) = project.scores(project.saved()[0]).values()
    assert (row["extra_info"]["features"], row["extra_info"]["commit"]) == ("a+b+c", commit)
    assert len(row["extra_info"]["trace"]) == 5
    (record,) = ResultsFile("results.json").read().records
    assert (record.config["featureTags"], record.config["sourceCommit"]) == ("a+b+c", commit)
    good, wrong, lacking = json.loads(project.saved()[0].read_text())["mangekyo"]["cases"]
    assert good == {"test": "test_it.py::test_good", "device": best, "outcome": "passed"}
    assert (wrong["outcome"], wrong["case"], lacking["reason"]) == ("failed", "64", "no such feature")

    # A run in which everything failed is still a run.
    project.run(SAVE, "-k", "wrong").assert_outcomes(failed=1)
    assert cli.main(["report", "--gpu-results=results.json", "--md=report.md"]) == 0
    assert "1 score on 1 device, from 3 files" in capsys.readouterr().out
    assert "| test_it.py::test_wrong\\[64\\] failed |" in (project.path / "report.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--gpu-regression=3", "such as 3%"), ("--gpu-cooldown=-1", "seconds"), ("--gpu-features=a;b", "semicolons")],
)
def test_bad_options(pytester, option, cause):
    with pytest.raises(pytest.UsageError, match=cause):
        pytester.parseconfig(option)
