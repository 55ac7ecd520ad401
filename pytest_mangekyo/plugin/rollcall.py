"""Ends a formal run with a line for each device."""

from collections import Counter
from typing import Any

import pytest

from ..text import printable, table
from .items import PAIR, device_of, scores_on, uses

#: A case counts as the first of these that any of its phases was.
_OUTCOMES = ("failed", "skipped", "review", "passed")
_NO_CARD = ("software", "pair")


class RollCall:
    def __init__(self) -> None:
        self._has_cases = False
        #: By worker and node id: its device, and its outcomes so far.
        self._cases: dict[tuple[Any, str], tuple[tuple[str, str], set[str]]] = {}
        #: By device: what read its sensors while it was scored, or "none".
        self._sensors: dict[tuple[str, str], str] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Any:
        report = yield
        if report.when == "setup" and (device := device_of(item)):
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
            device = self._cases[test][0]
            for score in scores_on(report) if device[1] not in _NO_CARD else ():
                self._sensors[device] = score.telemetry.source if score.telemetry else self._sensors.get(device, "none")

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
        rows = []
        for device, tally in sorted(tallies.items()):
            cases = ", ".join(f"{tally[each]:,} {each}" for each in reversed(_OUTCOMES) if tally[each])
            rows.append((*device, self._sensors.get(device, ""), cases or "none"))
        terminal.section("devices")
        for line in table(("device", "kind", "sensors", "cases"), rows, right=()):
            terminal.write_line(line)
        tested = {kind for (_, kind), tally in tallies.items() if tally.total() > tally["skipped"]}
        if not tested.difference(_NO_CARD):
            reason = ": only a software device, which runs on the CPU" * bool(tested)
            terminal.write_line(printable(f"No hardware GPU was tested{reason}."), yellow=True, bold=True)
