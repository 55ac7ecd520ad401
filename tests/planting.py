"""Plants one fault in a copy of the shipped shaders."""

import shutil

import pytest

from pytest_mangekyo import Result

from .support import ROOT

SOUND = ("", "")


def planted(folder, file, edit):
    """The copy's folder. `edit` is the text to replace in `file`, and what to put there."""
    shutil.copytree(ROOT / "shaders", folder / "shaders")
    path, (old, new) = folder / "shaders" / file, edit
    source = path.read_text()
    assert old in source, "the shader has changed; plant this fault again"
    path.write_text(source.replace(old, new, 1))
    return folder / "shaders"


def faults(**edits):
    """Also runs the test with no fault, which shows that the fault is what makes it fail."""
    return pytest.mark.parametrize("edit", [SOUND, *edits.values()], ids=["sound", *edits])


def judge(edit, check):
    if edit == SOUND:
        check()
    else:
        with pytest.raises(AssertionError):
            check()


def five_frames(job, **work):
    """Stands in for `score`, whose timing has no bearing on the checks."""
    return job if isinstance(job, Result) else job.run(frames=5)
