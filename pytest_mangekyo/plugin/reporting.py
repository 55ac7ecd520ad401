"""Reports a case that no worker ran, so that the summary, the exit status and JUnit all know of it."""

from typing import Any, Literal

import pytest


def report_extra_case(
    session: pytest.Session,
    nodeid: str,
    outcome: Literal["passed", "failed", "skipped"],
    reason: str,
    **attributes: Any,
) -> None:
    path, _, name = nodeid.partition("::")
    explanation = {"passed": None, "failed": reason, "skipped": (path, 0, reason)}[outcome]
    phases: tuple[tuple[Literal["setup", "call", "teardown"], Any, Any], ...] = (
        ("setup", "passed", None),
        ("call", outcome, explanation),
        ("teardown", "passed", None),
    )
    hook, location = session.config.hook, (path, None, name)
    hook.pytest_runtest_logstart(nodeid=nodeid, location=location)
    for when, result, longrepr in phases:
        report = pytest.TestReport(nodeid, location, {}, result, longrepr, when, **attributes)
        hook.pytest_runtest_logreport(report=report)
    hook.pytest_runtest_logfinish(nodeid=nodeid, location=location)
