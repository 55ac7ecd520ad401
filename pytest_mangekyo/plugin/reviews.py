"""The third outcome: a test whose checks passed, but whose score needs a second look."""

from typing import Any

import pytest

from ..text import printable
from .items import is_worker, scores_on
from .options import Options

_REVIEW = "review"


def add_reviews(report: Any, reasons: list[str]) -> None:
    """Those that belong to no score that is kept."""
    if reasons:
        report.mangekyo_reviews = [*getattr(report, "mangekyo_reviews", ()), *reasons]


def _reasons(report: object) -> list[str]:
    doubts = [reason for record in scores_on(report) for reason in record.review]
    return [*getattr(report, "mangekyo_reviews", ()), *doubts]


class Reviews:
    def __init__(self, options: Options) -> None:
        self._is_strict = options.strict
        self._found: list[tuple[str, str]] = []

    # Outermost, so that the scores are on the report by now.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Any:
        report = yield
        # JUnit takes the properties from the teardown's report, which copies the item's.
        item.user_properties += [(_REVIEW, reason) for reason in _reasons(report)]
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Any:
        status = yield
        if status and status[0] == "passed" and _reasons(report):
            return _REVIEW, "R", ("REVIEW", {"yellow": True})
        return status

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.passed:
            self._found += [(report.nodeid, reason) for reason in _reasons(report)]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        fails = self._is_strict and self._found and not is_worker(session.config)
        if fails and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Any:
        try:
            return (yield)
        finally:
            if self._found:
                title = "scores that need review" + ": --gpu-strict fails the run" * self._is_strict
                terminalreporter.section(title, red=self._is_strict, yellow=not self._is_strict)
                for test, reason in self._found:
                    terminalreporter.write_line(printable(f"REVIEW {test} - {reason}"))
