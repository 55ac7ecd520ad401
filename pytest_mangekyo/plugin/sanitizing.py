"""--gpu-sanitize: turns the sanitizer on for each test, and reports what it doubts."""

from collections import Counter
from typing import Any

import pytest

from ..text import counted, printable
from .items import DEVICE, exemption, uses
from .reviews import add_reviews
from .runtime import Runtime

MARKER = "no_gpu_sanitize"


class Sanitizing:
    def __init__(self, runtime: Runtime) -> None:
        self._scrutiny = runtime.scrutiny
        #: By the reason for their exemption, or else by a blank.
        self._tests: Counter[str] = Counter()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Any:
        self._scrutiny.sanitizes = not item.get_closest_marker(MARKER)
        self._scrutiny.doubts.clear()
        result = yield
        exemption(item, MARKER)
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Any:
        report = yield
        if report.when == "call" and not isinstance(report, pytest.SubtestReport) and uses(item, DEVICE):
            add_reviews(report, list(self._scrutiny.doubts))
            report.mangekyo_sanitized = exemption(item, MARKER) or ""
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "mangekyo_sanitized") and not report.skipped:
            self._tests[report.mangekyo_sanitized] += 1

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("--gpu-sanitize")
        checked = counted(self._tests.pop("", 0), "test")
        terminalreporter.write_line(f"{checked} checked; no score is kept, since the checks slow shaders down")
        for reason, count in self._tests.items():
            terminalreporter.write_line(printable(f"{counted(count, 'test')} exempt: {reason}"), yellow=True)
