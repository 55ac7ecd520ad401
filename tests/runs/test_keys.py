"""A history follows its test, and only that test."""

import json

import pytest

from pytest_mangekyo import cli

TEST = "def test_first(gpu, score): scored(gpu, score, bytes=8)"


@pytest.fixture
def run_in(project, monkeypatch):
    for folder in ("a", "b"):
        (project.path / folder).mkdir()
        (project.path / folder / "saxpy.spv").write_bytes((project.path / "saxpy.spv").read_bytes())
        project.tests(TEST, f"{folder}/test_it")

    def run(folder, *args):
        monkeypatch.chdir(project.path / folder)
        return project.run("--benchmark-max-time=0.02", f"--benchmark-storage={project.path / 'runs'}", *args)

    return run


def test_a_history_follows_a_test_whichever_folder_pytest_starts_in(project, run_in, capsys):
    run_in(".", "a", "--rootdir=.", "--benchmark-autosave")
    inside = run_in("a", "--benchmark-autosave", "--benchmark-compare", "--benchmark-compare-fail=min:99999")
    inside.stdout.fnmatch_lines(["*ompared 1 of 1*"])
    assert inside.ret == 0
    run_in(".", "a", "--rootdir=.", "--benchmark-compare=0002").stdout.fnmatch_lines(["*ompared 1 of 1*"])
    names = [json.loads(path.read_text())["benchmarks"][0]["fullname"] for path in project.path.glob("runs/*/*.json")]
    assert sorted(name.partition("::")[0] for name in names) == ["a/test_it.py", "test_it.py"]
    assert cli.main(["report", "runs", "--csv", "series.csv"]) == 0
    _, *lines = (project.path / "series.csv").read_text().splitlines()
    assert (len(lines), len({line.split(",")[4] for line in lines})) == (2, 1)


def test_a_test_of_the_same_name_in_another_folder_has_its_own(run_in):
    run_in(".", "a", "--rootdir=.", "--benchmark-autosave")
    run_in("b", "--benchmark-compare").stdout.fnmatch_lines(["*ompared 0 of 1*"])
