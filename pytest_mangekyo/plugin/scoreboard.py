"""Carries scores on the test report, so that one path serves serial runs and xdist workers."""

from typing import Any

import pytest

from ..legacy.plugin import ResultsLog
from ..measure.record import Record
from .benchmark import BenchmarkBridge
from .items import is_worker
from .regressions import Regressions
from .score import Score
from .stamps import Stamps
from .summary import slow_twins, tables

SCORE = pytest.StashKey[Score]()
_PROVEN = pytest.StashKey[list[Record]]()


class Scoreboard:
    def __init__(self, bridge: BenchmarkBridge, log: ResultsLog, stamps: Stamps, regressions: Regressions) -> None:
        self._bridge = bridge
        self._log = log
        self._stamps = stamps
        self._regressions = regressions
        self._records: list[Record] = []
        #: By worker and node id: the records of a running test, or None once any part of it has not passed.
        self._pending: dict[tuple[Any, str], list[Record] | None] = {}

    # Innermost, so that waiting for the device is no part of it.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Any:
        if SCORE not in item.stash:
            return (yield)
        from ..telemetry.contention import Contention

        contention = Contention()
        result = yield
        share = contention.share()
        item.stash[_PROVEN] = item.stash[SCORE]._ledger.proven()
        for record in item.stash[_PROVEN]:
            record["extra_info"]["others_cpu"] = share
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Any:
        report = yield
        if _PROVEN in item.stash:
            report.mangekyo_scores = item.stash[_PROVEN]
            del item.stash[_PROVEN]
        return report

    # A wrapper, so that a regression is on the report before the terminal, JUnit and -x see it.
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Any:
        kept = [] if is_worker(self._bridge.config) else self._follow(report)
        for record in kept:
            self._records.append(record)
            self._bridge.add(record)
        try:
            return (yield)
        finally:
            self._log.add(kept)

    def _follow(self, report: pytest.TestReport) -> list[Record]:
        """The records to keep, at the end of their test. One that was only too slow still has its proof."""
        test = (getattr(report, "node", None), report.nodeid)
        if report.when == "setup":
            self._pending[test] = []
        # A skipped subtest takes nothing from the checks that passed, but an expected failure is a failure.
        if not (report.passed or (report.skipped and not hasattr(report, "wasxfail"))):
            self._pending[test] = None
        records = self._pending.get(test)
        if records is not None and report.passed and (arrived := getattr(report, "mangekyo_scores", None)):
            for record in arrived:
                self._stamps.apply(record, getattr(report, "mangekyo_host", None))
            self._regressions.judge(report, arrived)
            records += arrived
        if report.when != "teardown":
            return []
        kept = self._pending.pop(test, None) or []
        self._regressions.keep(report, kept)
        return kept

    def _stock_gate_compared_nothing(self) -> bool:
        is_gated = self._records and self._bridge.config.getoption("benchmark_compare_fail")
        return bool(is_gated) and self._bridge.compared(self._records) == 0

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        is_saved = self._log.finish()
        # A gate that compared nothing has not passed.
        if (self._stock_gate_compared_nothing() or not is_saved) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    # Last on the screen, and still shown when pytest-benchmark's summary ends in a regression error.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Any:
        try:
            return (yield)
        finally:
            if self._records:
                self._summarise(terminalreporter)

    def _summarise(self, terminal: pytest.TerminalReporter) -> None:
        terminal.section("checked scores")
        for line, is_title in tables(self._records):
            terminal.write_line(line, bold=is_title)
        for number, line in enumerate(slow_twins(self._records)):
            terminal.write_line("\n" * (not number) + line, yellow=True)
        self._regressions.summarise(terminal)
        if self._stock_gate_compared_nothing():
            terminal.write_line("--benchmark-compare-fail found no score of this run in the run that it read", red=True)
        self._log.summarise(terminal)
