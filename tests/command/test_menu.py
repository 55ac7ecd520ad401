"""The menu makes command lines that the command takes."""

import io
import os
import subprocess
import sys

import pytest

from gates.results.samples import NEWEST
from pytest_mangekyo.legacy.command.menu import Menu
from pytest_mangekyo.legacy.results.store import ResultsFile

from .support import CARD, COMMAND, machine, planned


@pytest.fixture
def menu(monkeypatch, tmp_path):
    def answer(*answers, on=None):
        lines = []
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{answer}\n" for answer in answers)))
        assert Menu(lambda line: lines.append(" ".join(line)), on or machine()).offer() == 0
        return lines

    return answer


@pytest.mark.parametrize(
    ("answers", "lines"),
    [
        (["0"], ["--workload stream"]),
        (["1", "", "", "Heavy", "2"], ["--workload stream --gpu 0 --particles 4194304"] * 2),
        (["1", "9", "1", "brun", "burn"], ["--workload gpu_burn --gpu 1"]),
        (["2", "11", "x"], []),
        (["5", "1"], ["--full-analysis --gpu 1"]),
        (["6"], ["--full-analysis --run-all"]),
        (["7", "", "17", "4"], ["--gpu 0 --flights 4 --capture"]),
        (["8", "", "many", "1000"], ["--gpu 0 --particles 1000 --capture"]),
        (["9", "", "10", "0"], ["--headless --gpu 0"]),
    ],
)
def test_an_entry_that_runs(menu, answers, lines):
    assert menu(*answers) == lines
    assert all(planned(line).runs for line in lines)


def test_with_one_device_it_asks_for_none(menu):
    assert menu("9", on=machine(CARD)) == ["--headless"]


def test_comparing(menu):
    assert menu("3", "", "3", "a", "a b") == ["--compare", "--compare", "--compare a b"]


def test_deleting_takes_only_what_was_chosen(menu, tmp_path):
    (tmp_path / "gpu-report-charts").mkdir()
    for name in ("gpu-report.html", "gpu-report-charts/chart-1.png", "mine.html"):
        (tmp_path / name).touch()
    assert (menu("4", "", "4", "1"), len(list(tmp_path.iterdir()))) == (["--results-clear"], 3)
    assert (menu("4", "2"), [path.name for path in tmp_path.iterdir()]) == ([], ["mine.html"])


def test_a_bare_command_in_a_terminal_offers_it():
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    os.write(ours, b"10\n")
    subprocess.run([sys.executable, "-c", COMMAND], stdin=theirs, stdout=theirs, check=True, timeout=120)
    shown = os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert b"[10] Exit" in shown


def test_comparing_by_rank(menu, capsys):
    records = [NEWEST | {"id": name, "stableScore": value} for name, value in (("slow", 1), ("fast", 2))]
    ResultsFile(None).append(*records)
    assert menu("3", "1 3", "1 2") == ["--compare", "--compare fast slow"]
    assert "a group and a rank from the tables above" in capsys.readouterr().out
    ResultsFile(None).append(NEWEST | {"id": "small", "particleCount": 256})
    assert menu("3", "1 2", "2.2 1.1") == ["--compare", "--compare slow small"]
