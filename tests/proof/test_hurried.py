"""Whole runs of the tests in hurried/, each of which says what must become of it."""

import ast
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

FOLDER = Path(__file__).with_name("hurried")


@pytest.fixture
def run(project):
    """Gives the run's result, and the tests whose outcomes differ from their docstrings."""

    def surprises(file, *options):
        shutil.copytree(FOLDER, project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
        result = project.run(file, "--gpu-time=0.02", "--benchmark-json=scores.json", "--junitxml=junit.xml", *options)
        rows = json.loads(text)["benchmarks"] if (text := (project.path / "scores.json").read_text()) else []
        functions = (node for node in ast.parse((FOLDER / file).read_text()).body if isinstance(node, ast.FunctionDef))
        wanted = {node.name: ast.get_docstring(node) for node in functions if node.name.startswith("test_")}
        found = [outcome_of(case, rows) for case in ElementTree.parse(project.path / "junit.xml").iter("testcase")]
        assert {name for name, _ in found} == wanted.keys()
        return result, [(name, text) for name, text in found if not re.fullmatch(wanted[name], text, re.DOTALL)]

    return surprises


def outcome_of(case, rows):
    name = case.get("name")
    scores = [row["extra_info"] for row in rows if row["name"].partition("/")[0] == name]
    parts = [": ".join(filter(None, (score["proof"], ", ".join(score["review"])))) for score in scores]
    reviews = (each.get("value") for each in case.iter("property") if each.get("name") == "review")
    parts += [review for review in reviews if not any(review in part for part in parts)]
    failures = [each.get("message") for each in case if each.tag in ("failure", "error", "skipped")]
    return name.partition("[")[0], "; ".join(failures or parts) or "passed"


def test_each_score_gets_the_proof_and_the_reviews_that_it_is_due(run):
    result, surprises = run("check_scores.py")
    assert surprises == []
    assert result.ret == pytest.ExitCode.OK
    result.stdout.fnmatch_lines(["*score*noise*proof*", "REVIEW *test_forgotten_assert* the score is withheld*"])


def test_damage_that_survives_fails_the_test(run, project):
    result, surprises = run("check_mutation.py", "--gpu-mutate")
    assert surprises == []
    result.stdout.fnmatch_lines(["* mutations of 13 tests: 5 survived", "1 test exempt: it shows only that*"])
    assert len(project.scores()) == 1


def test_a_sanitized_run_fails_reviews_and_keeps_no_score(run):
    result, surprises = run("check_sanitizing.py", "--gpu-sanitize")
    assert surprises == []
    result.stdout.fnmatch_lines(["3 tests checked; no score is kept*", "1 test exempt: the zeros are meant"])
