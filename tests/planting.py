"""Plants one fault in a copy of the shipped shaders, and sees that the right check catches it."""

import shutil
from contextlib import contextmanager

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


class Fault(tuple):
    """An edit, and in `by` the check that must catch it, as `caught` takes it."""

    def __new__(cls, *edit, by):
        fault = super().__new__(cls, edit)
        fault.by = by
        return fault


def checked(edit, by):
    """`edit` as a fault that `by` must catch, unless it is sound or names a check of its own."""
    return edit if edit == SOUND or isinstance(edit, Fault) else Fault(*edit, by=by)


def faults(by=None, **edits):
    """Also runs the test with no fault, which shows that the fault is what makes it fail.

    `by` must catch each edit that is not a `Fault` with a check of its own.
    """
    named = [checked(edit, by) for edit in edits.values()]
    return pytest.mark.parametrize("edit", [SOUND, *named], ids=["sound", *edits])


@contextmanager
def caught(by):
    """The block must fail at one check: `by` is a piece of that statement's source, or of its message.

    A tuple of pieces allows any of them, for a fault whose first symptom depends on the driver or on timing.
    """
    pieces = [by] if isinstance(by, str) else by
    if not pieces or not all(pieces):
        raise TypeError("name the check that must catch this fault")
    with pytest.raises(AssertionError) as failure:
        yield
    # Only the innermost statement, since a caller's may be the very line that holds `by`.
    place = failure.traceback[-1]
    statement = " ".join(str(place.statement).split())
    if not any(piece in statement or piece in str(failure.value) for piece in pieces):
        where = f"{place.path}:{place.lineno + 1}"
        pytest.fail(f"{by!r} should catch this fault, but it failed at {where}: {statement}\n{failure.value}")


def judge(edit, check, by=None):
    """`check` must pass if `edit` is sound, and else fail at `by`, which is the fault's own unless it is given."""
    if edit == SOUND:
        check()
    else:
        with caught(by or getattr(edit, "by", None)):
            check()


def five_frames(job, **work):
    """Stands in for `score`, whose timing has no bearing on the checks."""
    return job if isinstance(job, Result) else job.run(frames=5)
