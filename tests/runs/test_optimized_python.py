"""`python -O` drops asserts, and container images often set PYTHONOPTIMIZE."""

import pytest

from ..support import ROOT


@pytest.fixture(autouse=True)
def optimized(monkeypatch):
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")


def test_the_suites_helpers_still_catch_a_fault(project):
    planted = f"{ROOT}/tests/memory/test_sweep_faults.py::test_read"
    project.run(planted, "-k", "half_its_range", "-p", "no:cacheprovider").assert_outcomes(passed=1)


def test_a_run_in_which_no_assert_can_fail_is_refused(project):
    project.tests("def test_wrong(gpu): assert saxpy(gpu).run().y == near(7, ulp=0)\ndef test_plain(): pass")
    result = project.run("--assert=plain")
    result.assert_outcomes(errors=1, passed=1)
    result.stdout.fnmatch_lines(["*--assert=plain with python -O or PYTHONOPTIMIZE runs no assert*"])
