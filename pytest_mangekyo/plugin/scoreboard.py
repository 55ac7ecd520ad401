"""Carries scores on the test report, so that one path serves serial runs and xdist workers."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Protocol

import pytest

from ..measure.record import ScoreRecord
from .benchmark import BenchmarkBridge
from .items import is_worker, put_scores, scores_on
from .options import Options
from .regressions import Regressions
from .reviews import add_reviews
from .score import Score
from .summary import api_ratios, only_place, slow_twins, tables

SCORE = pytest.StashKey[Score]()
_PROVEN = pytest.StashKey[list[ScoreRecord]]()


class Destination(Protocol):
    """Somewhere that scores go besides pytest-benchmark."""

    def add(self, records: list[ScoreRecord]) -> None: ...

    def finish(self) -> bool:
        """False fails the run."""

    def summarise(self, terminal: pytest.TerminalReporter) -> None: ...


class Scoreboard:
    def __init__(self, bridge: BenchmarkBridge, options: Options, regressions: Regressions) -> None:
        self._bridge = bridge
        self._features = options.features
        self.regressions = regressions
        self.destinations: list[Destination] = []
        #: Those that are kept.
        self.records: list[ScoreRecord] = []
        #: By worker and node id: the records of a running test, or None once any part of it has not passed.
        self._pending: dict[tuple[Any, str], list[ScoreRecord] | None] = {}

    # Innermost, so that waiting for the device is no part of it.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Any:
        if SCORE not in item.stash:
            return (yield)
        from ..telemetry.contention import Contention

        contention = Contention()
        result = yield
        item.stash[_PROVEN] = item.stash[SCORE]._pending.proven(contention.share())
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Any:
        report = yield
        if _PROVEN in item.stash:
            put_scores(report, item.stash[_PROVEN])
            add_reviews(report, item.stash[SCORE]._pending.withheld)
            report.mangekyo_uncounted = item.stash[SCORE]._pending.uncounted
            del item.stash[_PROVEN]
        return report

    # A wrapper, so that a regression is on the report before the terminal, JUnit and -x see it.
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Any:
        kept = [] if is_worker(self._bridge.config) else self._follow(report)
        for record in kept:
            self.records.append(record)
            self._bridge.add(record)
        try:
            return (yield)
        finally:
            for destination in self.destinations:
                destination.add(kept)

    def _follow(self, report: pytest.TestReport) -> list[ScoreRecord]:
        """The records to keep, at the end of their test. One that was only too slow still has its proof."""
        test = (getattr(report, "node", None), report.nodeid)
        if report.when == "setup":
            self._pending[test] = []
        # A skipped subtest takes nothing from the checks that passed, but an expected failure is a failure.
        if not (report.passed or (report.skipped and not hasattr(report, "wasxfail"))):
            self._pending[test] = None
        records = self._pending.get(test)
        if records is not None and report.passed and (arrived := scores_on(report)):
            host = getattr(report, "mangekyo_host", "")
            records += self.regressions.judge(report, [self._in_this_run(record, host) for record in arrived])
        if report.when != "teardown":
            return []
        kept = self._pending.pop(test, None) or []
        self.regressions.keep(report, kept)
        return kept

    def _in_this_run(self, record: ScoreRecord, fleet_host: str) -> ScoreRecord:
        """With what only the controller knows. A fleet's hosts with one model of card would share a key."""
        where: dict[str, Any] = {"key": replace(record.key, host=fleet_host), "host": fleet_host or record.host}
        return replace(record, features=self._features, commit=self._bridge.commit, moment=datetime.now(UTC), **where)

    def _stock_gate_compared_nothing(self) -> bool:
        is_gated = self.records and self._bridge.config.getoption("benchmark_compare_fail")
        return bool(is_gated) and self._bridge.compared(self.records) == 0

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        are_saved = [destination.finish() for destination in self.destinations]
        # A gate that compared nothing has not passed.
        if (self._stock_gate_compared_nothing() or not all(are_saved)) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    # Last on the screen, and still shown when pytest-benchmark's summary ends in a regression error.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Any:
        try:
            return (yield)
        finally:
            if self.records:
                self._summarise(terminalreporter)

    def _summarise(self, terminal: pytest.TerminalReporter) -> None:
        terminal.ensure_newline()
        terminal.section(" on ".join(filter(None, ("checked scores", only_place(self.records)))))
        for line, is_title in (*tables(self.records, terminal.verbosity > 0), *api_ratios(self.records)):
            terminal.write_line(line, bold=is_title)
        for number, line in enumerate(slow_twins(self.records)):
            terminal.write_line("\n" * (not number) + line, yellow=True)
        self.regressions.summarise(terminal)
        if self._stock_gate_compared_nothing():
            terminal.write_line("--benchmark-compare-fail found no score of this run in the run that it read", red=True)
        for destination in self.destinations:
            destination.summarise(terminal)


SCOREBOARD = pytest.StashKey[Scoreboard]()
