"""Says why our cases were skipped, where pytest would show no more than an `s`."""

from collections import Counter

import pytest

from ..text import counted, printable
from .outcomes import reason_of

_MOST_REASONS = 5


class Skips:
    def __init__(self) -> None:
        self._ours: set[str] = set()
        self._reasons: Counter[str] = Counter()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "mangekyo_case"):
            self._ours.add(report.nodeid)
        if report.skipped and report.nodeid in self._ours and not hasattr(report, "wasxfail"):
            self._reasons[reason_of(report, longest=None)] += 1

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if terminalreporter.hasopt("s"):
            return
        for reason, count in self._reasons.most_common(_MOST_REASONS):
            terminalreporter.write_line(printable(f"{counted(count, 'case')} skipped: {reason}"), yellow=True)
        if (others := len(self._reasons) - _MOST_REASONS) > 0:
            terminalreporter.write_line(f"-rs shows {counted(others, 'more reason')}", yellow=True)
