import pytest

from pytest_mangekyo import ResultsFile
from pytest_mangekyo.cli import main


@pytest.fixture
def file(usual_results, tmp_path, monkeypatch):
    """The usual results.json, seen from an empty working directory."""
    monkeypatch.chdir(tmp_path)
    usual_results.parent.mkdir()
    return ResultsFile()


@pytest.fixture
def mangekyo(file, capsys):
    """Runs the command, and returns its output and its complaints."""

    def run(*arguments, status=0):
        actual = main([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        assert actual == status, captured
        return captured

    return run
