"""What the source of a test tells of how much of an output it checks."""

import runpy

import numpy as np
import pytest

from pytest_mangekyo.measure.extent import is_checked_whole
from pytest_mangekyo.measure.statements import stack

HELPERS = """
def check(values, count=None):
    assert values.all()
def check_head(count, values):
    assert values[:count].all()
def fetch():
    return result.y
def head(values):
    return values[:2]
def test():
"""
WHOLE = [
    "np.testing.assert_allclose(result.y, ones)",
    "assert (result['y'][:] == ones[:4]).all()",
    "assert result[buffer].sum() == 4",
    "y = result.y\nprint(y[:2])\nassert y.tolist() == [1] * 4",
    "y = result.y.reshape(2, 2)[..., :]\nerror = abs(y - 1).max()\nassert error == 0",
    "y = result.y\nassert y[0]\ncheck(count=1, values=y)",
    "assert fetch().all()",
    "if not np.allclose(result.y, 1):\n    raise ValueError",
]
PART = [
    "np.testing.assert_allclose(result.y[:2], ones[:2])",
    "assert result[buffer][first] == ones[first]",
    "y = result.y\nassert y.shape == (4,) and len(y) == 4\nprint(y)\nassert y.ravel()[::2].all()",
    "y = result.y\ny = y[:2]\nassert y.all()",
    "check_head(2, result.y)",
    "assert head(result.y).all()",
    "assert fetch()[0]",
]


@pytest.mark.parametrize("body", WHOLE + PART)
def test_a_check_of_a_part_is_told_from_one_of_the_whole(tmp_path, body):
    reads = []

    def read(*_):
        reads.append(stack()[1:])
        return np.ones(4)

    result = type("Result", (), {"__getattr__": read, "__getitem__": read})()
    (path := tmp_path / "user.py").write_text(
        HELPERS + "".join(f"    {line}\n" for line in body.split("\n")) + "test()"
    )
    runpy.run_path(str(path), dict(np=np, result=result, ones=np.ones(4), buffer=None, first=0))
    assert [is_checked_whole(calls, "y", must_show=False) for calls in reads] == [body in WHOLE]
