"""Follows each tutorial in an empty folder, on lavapipe: saves its files, makes its edits and runs its commands."""

import re
import shlex
import subprocess
import sys

import pytest

from pytest_mangekyo.device.discovery import discover

from .pages import code_blocks, file_name

PROGRAMS = {
    "python": [],
    "pytest": ["-m", "pytest"],
    "mangekyo": ["-c", "from pytest_mangekyo.cli import main; raise SystemExit(main())"],
}


@pytest.fixture
def only_lavapipe(devices, monkeypatch):
    for name in ("VK_ADD_DRIVER_FILES", "MANGEKYO_GPU", "PYTEST_ADDOPTS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("VK_LOADER_DRIVERS_SELECT", "*lvp*")
    if [device.id for device in discover()] != ["llvmpipe"]:
        pytest.skip("the tutorials show a machine whose one device is lavapipe")


def edit(folder, diff):
    heading, *lines = diff.splitlines(keepends=True)
    file = folder / heading.removeprefix("--- ").strip()
    old, new = ("".join(line[1:] for line in lines if line[0] == sign) for sign in "-+")
    text = file.read_text()
    assert text.count(old) == 1
    file.write_text(text.replace(old, new))


def without_figures(text):
    """Speeds, versions and the folding of lines depend on the machine."""
    return " ".join(re.sub(r"\d[\d.,]*", "0", text).split())


def run(folder, command, shown):
    """Each line that the page shows must be printed, in that order. The status must be 1 if they tell of a failure."""
    program, *arguments = shlex.split(command)
    done = subprocess.run(
        [sys.executable, *PROGRAMS[program], *arguments],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    print(f"$ {command}\n{done.stdout}")
    assert done.returncode == bool(re.search(r"\b(FAIL|failed|slower)\b", shown))
    rest = without_figures(done.stdout)
    for line in filter(None, map(without_figures, re.split(r"\n|\.\.\.", shown))):
        assert line in rest
        rest = rest.partition(line)[2]


@pytest.mark.usefixtures("only_lavapipe")
@pytest.mark.parametrize("name", ["shader", "cards", "regression"])
def test_a_tutorial_runs_as_written(name, tmp_path, devices):
    if name == "cards" and any(device.kind != "software" for device in devices):
        pytest.skip("the tutorial shows a machine with no card, and the check would find this one's on the bus")
    blocks = code_blocks(f"docs/tutorial-{name}.md")
    assert blocks[-1][0] == "console"
    for language, code in blocks:
        if language == "console":
            assert code.startswith("$ ")
            for step in re.split(r"(?m)^\$ ", code)[1:]:
                run(tmp_path, *step.split("\n", 1))
        elif language == "diff":
            edit(tmp_path, code)
        else:
            (tmp_path / file_name(code)).write_text(code)
