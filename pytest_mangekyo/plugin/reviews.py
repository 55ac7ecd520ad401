"""The third outcome: a test whose checks passed, but whose score needs a second look."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import pytest

from ..measure.record import ScoreRecord
from ..measure.statements import unheeded
from ..measure.titles import titles_of
from ..text import counted, paragraph
from .items import is_worker, scores_on
from .options import Options

_REVIEW = "review"
#: A reason that so many have is given once, above them.
_MANY = 3


class _Doubt(NamedTuple):
    reason: str
    test: str
    host: str
    score: ScoreRecord | None = None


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
        self._found: list[_Doubt] = []
        self._scores: list[ScoreRecord] = []

    # Outermost, so that the scores are on the report by now.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Any:
        report = yield
        # A score that is withheld has told of it already.
        if report.passed and not _reasons(report):
            add_reviews(report, unheeded[:1])
        unheeded.clear()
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
        test, host = report.nodeid, getattr(report, "mangekyo_host", "")
        if report.passed:
            self._found += [_Doubt(reason, test, host) for reason in getattr(report, "mangekyo_reviews", ())]
        # The score of a test that failed as too slow is still shown, and so are the doubts about it.
        for score in scores_on(report):
            self._scores.append(score)
            self._found += [_Doubt(reason, test, host, score) for reason in score.review]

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
                for line in self._lines(terminalreporter.verbosity > 0):
                    terminalreporter.write_line(line)

    def _lines(self, is_verbose: bool) -> Iterator[str]:
        """-v gives each its node id, and a line to itself."""
        titles = titles_of(score.key for score in self._scores)
        has_devices = len({score.key.device for score in self._scores}) > 1
        by_reason = defaultdict(list)
        for reason, test, host, score in self._found:
            if score is None or score.key.is_test or is_verbose:
                what, device = test + (f", score {score.key.name}" if score and score.key.name else ""), ""
            else:
                what, device = titles[score.key.measure], score.key.device * bool(has_devices or host)
            by_reason[reason].append(" on ".join(filter(None, (what, "@".join(filter(None, (device, host)))))))
        for reason, doubted in by_reason.items():
            if is_verbose or len(doubted) < _MANY:
                yield from (paragraph(f"REVIEW {what} - {reason}") for what in doubted)
            else:
                yield paragraph(f"REVIEW {counted(len(doubted), 'time')} - {reason}")
                yield from (paragraph(what, "  ") for what in doubted)
