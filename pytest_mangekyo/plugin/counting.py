"""--gpu-count: has the devices count, and says which scores that left out."""

import pytest

from ..text import counted, printable
from .runtime import Runtime

_MOST_NAMED = 3


class Counting:
    def __init__(self, runtime: Runtime) -> None:
        runtime.scrutiny.counts = True
        self._uncounted: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._uncounted += [report.nodeid] * getattr(report, "mangekyo_uncounted", 0)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if tests := list(dict.fromkeys(self._uncounted)):
            named = ", ".join(tests[:_MOST_NAMED]) + ", ..." * (len(tests) > _MOST_NAMED)
            left_out = f"--gpu-count left out {counted(len(self._uncounted), 'score')}"
            terminalreporter.write_line(
                printable(f"{left_out}, since it counts only jobs on one GPU: {named}"), yellow=True
            )
