from types import SimpleNamespace

import pytest

from pytest_mangekyo import cli


@pytest.fixture
def mangekyo(tmp_path, monkeypatch, capsys):
    """The command, run in `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = cli.main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
