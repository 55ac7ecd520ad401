"""Gives each score its verdict, and turns one that is slower than --gpu-regression into a failure of its test."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pytest

from ..measure.record import Record
from .benchmark import BenchmarkBridge, as_saved
from .options import Options
from .reporting import report_extra_case

if TYPE_CHECKING:
    from ..history.comparison import Comparison
    from ..history.rows import Row
    from ..history.verdicts import Baselines, Verdict

_HOW_TO_ACCEPT = "To accept the new speed, save a run without --gpu-regression."


def row_of(record: Record) -> "Row | None":
    """Through the reader of saved files, so that a run and `mangekyo verdict` cannot disagree."""
    from ..history import from_benchmark

    return from_benchmark.row_of(as_saved(record), datetime.now(UTC), "this run")


class Regressions:
    """Works in the controller, which has the history."""

    def __init__(self, bridge: BenchmarkBridge, options: Options) -> None:
        self._bridge = bridge
        self._limit = options.regression
        self._problems: list[str] = []
        self._has_history = False
        #: By the identity of a record whose test has not ended.
        self._judged: dict[int, tuple[Row, Verdict | None]] = {}

    @property
    def _is_on(self) -> bool:
        return self._limit is not None or self._bridge.compares

    @cached_property
    def _comparison(self) -> "Comparison":
        from ..history.comparison import Comparison
        from ..history.verdicts import USUAL_THRESHOLD

        return Comparison(USUAL_THRESHOLD if self._limit is None else self._limit)

    @cached_property
    def _baselines(self) -> "Baselines":
        from ..history.saved import load
        from ..history.verdicts import Baselines

        if (folder := self._bridge.folder) is None:
            self._problems.append("verdicts need a --benchmark-storage that is a folder")
            return Baselines([])
        history = load([folder] if folder.is_dir() else [])
        chosen = None if (files := self._bridge.chosen_files()) is None else load(files)
        self._problems += history.problems + (chosen.problems if chosen else [])
        self._has_history = bool(history.runs or (chosen and chosen.runs))
        return Baselines(history.runs, chosen.runs if chosen else None)

    def judge(self, report: pytest.TestReport, records: list[Record]) -> None:
        """Fails the report if it must, so call it before anything else has seen the report."""
        if not self._is_on:
            return
        from ..history.verdicts import SLOWER

        failures: list[str] = []
        for record in records:
            if (row := row_of(record)) is None:
                continue
            verdict = self._baselines.judge(row, self._comparison.threshold)
            self._judged[id(record)] = row, verdict
            if verdict and verdict.word == SLOWER and self._limit is not None:
                record["extra_info"]["regression"] = str(verdict)
                failures += self._explanation(verdict)
        if failures:
            report.outcome, report.longrepr = "failed", "\n".join([*failures, _HOW_TO_ACCEPT])
            # It is not the failure that an xfail marker expects.
            vars(report).pop("wasxfail", None)

    def _explanation(self, verdict: "Verdict") -> Iterator[str]:
        from ..history.verdicts import differences

        yield f"{verdict}, beyond --gpu-regression {100 * self._comparison.threshold:g}%"
        yield f"  score: {verdict.after.name}"
        yield f"  baseline: {verdict.before.source}"
        yield from (f"  {name}: {how}" for name, how in differences(verdict.before, verdict.after).items())

    def keep(self, teardown: pytest.TestReport, records: list[Record]) -> None:
        """Counts the verdicts on the scores that are kept. JUnit takes its properties from the last report."""
        for record in records:
            if judged := self._judged.pop(id(record), None):
                self._comparison.add(*judged)
                teardown.user_properties.append(("verdict", str(judged[1] or "no baseline")))

    def _why_nothing_compared(self) -> str:
        from ..history.saved import HOW_TO_MAKE_ONE

        if not self._comparison.unmatched:
            return "this run kept no score"
        if not self._has_history:
            return f"there is no saved run in {self._bridge.folder}. {HOW_TO_MAKE_ONE}"
        which = "that --benchmark-compare names" if self._bridge.chosen_files() is not None else "in the history"
        return f"no run {which} has a key of this run, such as {self._comparison.unmatched[0].key}"

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Any:
        result = yield
        option = session.config.option
        is_dry = option.collectonly or option.setuponly or option.setupplan
        if self._limit is not None and not is_dry and not self._comparison.verdicts:
            reason = f"--gpu-regression compared nothing: {self._why_nothing_compared()}"
            session.testscollected += 1
            report_extra_case(session, "gpu-regression::compared_something", "failed", reason)
        return result

    def summarise(self, terminal: pytest.TerminalReporter) -> None:
        if not self._is_on:
            return
        comparison = self._comparison
        terminal.write_line("")
        terminal.write_line(comparison.headline, bold=True, red=comparison.fails)
        for line in comparison.lines() if comparison.verdicts else [self._why_nothing_compared()]:
            terminal.write_line(f"  {line}")
        for problem in dict.fromkeys(self._problems):
            terminal.write_line(f"warning: {problem}", yellow=True)
