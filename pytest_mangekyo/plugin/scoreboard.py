"""Carries scores on the test report, so that one path serves serial runs and xdist workers."""

from typing import Any

import pytest

from ..measure.record import Record
from .benchmark import BenchmarkBridge
from .items import is_worker
from .results import ResultsLog
from .score import Score
from .summary import tables

SCORE = pytest.StashKey[Score]()
_PROVEN = pytest.StashKey[list[Record]]()


class Scoreboard:
    def __init__(self, bridge: BenchmarkBridge, log: ResultsLog) -> None:
        self._bridge = bridge
        self._log = log
        self._records: list[Record] = []
        #: By worker and node id: the records of a running test, or None once any part of it has not passed.
        self._pending: dict[tuple[Any, str], list[Record] | None] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Any:
        result = yield
        if SCORE in item.stash:
            item.stash[_PROVEN] = item.stash[SCORE]._proven()
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Any:
        report = yield
        if _PROVEN in item.stash:
            report.mangekyo_scores = item.stash[_PROVEN]
            del item.stash[_PROVEN]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if is_worker(self._bridge.config):
            return
        test = (getattr(report, "node", None), report.nodeid)
        if report.when == "setup":
            self._pending[test] = []
        # A skipped subtest takes nothing from the checks that passed, but an expected failure is a failure.
        if not (report.passed or (report.skipped and not hasattr(report, "wasxfail"))):
            self._pending[test] = None
        if (records := self._pending.get(test)) is not None and report.passed:
            records += getattr(report, "mangekyo_scores", ())
        if report.when == "teardown":
            kept = self._pending.pop(test, None) or []
            for record in kept:
                self._records.append(record)
                self._bridge.add(record)
            self._log.add(kept)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # A gate that compared nothing has not passed.
        is_gated = self._records and session.config.getoption("benchmark_compare_fail")
        compared_nothing = is_gated and self._bridge.compared(self._records) == 0
        is_saved = self._log.finish()
        if (compared_nothing or not is_saved) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    # Last on the screen, and still shown when pytest-benchmark's summary ends in a regression error.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Any:
        try:
            return (yield)
        finally:
            if self._records:
                terminalreporter.section("GPU scores")
                for line, is_title in tables(self._records):
                    terminalreporter.write_line(line, bold=is_title)
                if (compared := self._bridge.compared(self._records)) is not None:
                    line = f"compared {compared} of {len(self._records)} scores with a saved run"
                    terminalreporter.write_line(f"\n{line}", red=not compared)
                self._log.summarise(terminalreporter)
