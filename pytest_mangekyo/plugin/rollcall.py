"""Ends a formal run with a line for each device."""

from collections import Counter
from typing import Any

import pytest

from ..info import DeviceInfo
from ..text import printable, table
from .items import DEVICE, PAIR, parameters, scores_on, uses

#: A case counts as the first of these that any of its phases was.
_OUTCOMES = ("failed", "skipped", "review", "passed")


class RollCall:
    def __init__(self) -> None:
        self._has_cases = False
        #: By worker and node id: its device, and its outcomes so far.
        self._cases: dict[tuple[Any, str], tuple[tuple[str, str], set[str]]] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Any:
        report = yield
        if report.when == "setup" and isinstance(device := parameters(item).get(DEVICE), DeviceInfo):
            report.mangekyo_kind = "pair" if uses(item, PAIR) else device.kind
        return report

    def pytest_runtest_logreport(self, report: Any) -> None:
        test = (getattr(report, "node", None), report.nodeid)
        self._has_cases |= hasattr(report, "mangekyo_case")
        if hasattr(report, "mangekyo_kind"):
            place = "@".join(filter(None, (report.mangekyo_case["device"], getattr(report, "mangekyo_host", ""))))
            self._cases[test] = ((place, report.mangekyo_kind), set())
        if test in self._cases and (report.when == "call" or not report.passed):
            is_reviewed = report.passed and any(score.review for score in scores_on(report))
            self._cases[test][1].add("review" if is_reviewed else report.outcome)

    # After every other summary.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Any:
        try:
            return (yield)
        finally:
            if self._has_cases:
                self._summarise(terminalreporter)

    def _summarise(self, terminal: pytest.TerminalReporter) -> None:
        tallies: dict[tuple[str, str], Counter[str]] = {}
        for device, outcomes in self._cases.values():
            tallies.setdefault(device, Counter()).update([each for each in _OUTCOMES if each in outcomes][:1])
        rows = [
            (*device, ", ".join(f"{tally[each]:,} {each}" for each in reversed(_OUTCOMES) if tally[each]) or "none")
            for device, tally in sorted(tallies.items())
        ]
        terminal.section("devices")
        for line in table(("device", "kind", "cases"), rows, right=()):
            terminal.write_line(line)
        tested = {kind for (_, kind), tally in tallies.items() if tally.total() > tally["skipped"]}
        if not tested - {"software", "pair"}:
            reason = ": only a software device, which runs on the CPU" * bool(tested)
            terminal.write_line(printable(f"No hardware GPU was tested{reason}."), yellow=True, bold=True)
