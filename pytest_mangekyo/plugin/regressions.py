"""Gives each score its verdict, and turns one that is slower than --gpu-regression into a failure of its test."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pytest

from ..measure.record import ScoreRecord
from ..text import paragraph, printable
from .benchmark import BenchmarkBridge
from .options import Options
from .reporting import report_extra_case

if TYPE_CHECKING:
    from ..history.comparison import Comparison
    from ..history.saved import Formats
    from ..history.verdicts import Baselines, Verdict

_HOW_TO_ACCEPT = "To accept the change, save a run without --gpu-regression."


class Regressions:
    """Works in the controller, which has the history."""

    def __init__(self, bridge: BenchmarkBridge, options: Options) -> None:
        self._bridge = bridge
        self._limit = options.regression
        self._problems: list[str] = []
        self._has_history = False
        #: By the id of a score whose test has not ended.
        self._judged: dict[str, Verdict | None] = {}
        #: Gives the kinds of file that the history may hold, if there are more than pytest-benchmark's.
        self.formats: Callable[[], Formats | None] = lambda: None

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
        history = load([folder] if folder.is_dir() else [], self.formats())
        chosen = None if (files := self._bridge.chosen_files()) is None else load(files, self.formats())
        self._problems += history.problems + (chosen.problems if chosen else [])
        self._has_history = bool(history.runs or (chosen and chosen.runs))
        return Baselines(history.runs, chosen.runs if chosen else None)

    def judge(self, report: pytest.TestReport, records: list[ScoreRecord]) -> list[ScoreRecord]:
        """Marks those that fail the gate, and fails their report. Call it before anything else has seen that."""
        if not self._is_on:
            return records
        from ..history.verdicts import SLOWER

        failures: list[str] = []
        judged = []
        for record in records:
            self._judged[record.id] = verdict = self._baselines.judge(record, self._comparison.threshold)
            if verdict and verdict.word == SLOWER and self._limit is not None:
                record = replace(record, regression=str(verdict))
                failures += self._explanation(verdict)
            judged.append(record)
        if failures:
            report.outcome, report.longrepr = "failed", "\n".join([*failures, _HOW_TO_ACCEPT])
            # It is not the failure that an xfail marker expects.
            vars(report).pop("wasxfail", None)
        return judged

    def _explanation(self, verdict: "Verdict") -> Iterator[str]:
        from ..history.verdicts import differences

        yield f"{verdict}, beyond --gpu-regression {100 * self._comparison.threshold:g}%"
        yield from (printable(f"  {reason}") for reason in verdict.reasons)
        yield f"  score: {verdict.after.key}"
        yield f"  baseline: {verdict.before.source}"
        yield from (f"  {name}: {how}" for name, how in differences(verdict.before, verdict.after).items())

    def keep(self, teardown: pytest.TestReport, records: list[ScoreRecord]) -> None:
        """Counts the verdicts on the scores that are kept. JUnit takes its properties from the last report."""
        for record in records:
            if record.id in self._judged:
                self._comparison.add(record, verdict := self._judged.pop(record.id))
                teardown.user_properties.append(("verdict", str(verdict or "no baseline")))

    def _why_nothing_compared(self) -> str:
        from ..history.saved import HOW_TO_MAKE_ONE

        if not self._comparison.unmatched:
            return "this run kept no score"
        if not self._has_history:
            return f"there is no saved run in {self._bridge.folder}. {HOW_TO_MAKE_ONE}"
        which = "that --benchmark-compare names" if self._bridge.chosen_files() is not None else "in the history"
        return f"no run {which} has a key of this run, such as {self._comparison.unmatched[0].key.text}"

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
        terminal.write_line(paragraph(comparison.headline), bold=True, red=comparison.fails)
        for line in comparison.lines("  ") if comparison.verdicts else [paragraph(self._why_nothing_compared(), "  ")]:
            terminal.write_line(line)
        for problem in dict.fromkeys(self._problems):
            terminal.write_line(f"warning: {problem}", yellow=True)
        if self._limit is not None and comparison.blind_spot:
            terminal.write_line(paragraph(comparison.blind_spot), yellow=True)
