"""Captures a failed test's job, turns captures into traces, and lists them at the end."""

import os
from pathlib import Path
from typing import Any

import pytest

from ..errors import MangekyoError
from ..text import printable
from .runtime import Runtime

_SECTION = "RenderDoc capture"


class Captures:
    """Registered only if a capture is asked for."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lines: list[str] = []

    def pytest_sessionstart(self) -> None:
        folder = self._runtime.options.settings.captures_folder
        assert folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # Permissions do not tell: root has them all, and Windows ignores them on folders.
            (probe := folder / f".probe-{os.getpid()}").touch()
            probe.unlink(missing_ok=True)
        except OSError as error:
            raise pytest.UsageError(
                f"cannot write captures to {folder} ({error.strerror}); name another folder with --gpu-artifacts"
            ) from None

    # Outermost, so that an expected failure is known for one by now.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Any:
        report = yield
        files = []
        for executor in self._runtime.executors:
            files += executor.captures
            executor.captures.clear()
            for path, what in executor.capture_failure() if report.failed else ():
                _add_to_failure(report, f"{path} holds {what}" if path else what)
                files += [path] if path else []
        item.user_properties += [("capture", path) for path in files]
        report.mangekyo_captures = [_converted(Path(path)) for path in files]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        host = f"{report.mangekyo_host}: " if hasattr(report, "mangekyo_host") else ""
        self._lines += [host + line for line in getattr(report, "mangekyo_captures", ())]

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._lines:
            terminalreporter.section(f"{_SECTION}s")
        for line in self._lines:
            terminalreporter.write_line(printable(line))


def _add_to_failure(report: pytest.TestReport, text: str) -> None:
    if hasattr(report.longrepr, "addsection"):
        report.longrepr.addsection(_SECTION, text)  # type: ignore[union-attr]
    else:
        report.longrepr = f"{report.longrepr}\n{_SECTION}: {text}"


def _converted(capture: Path) -> str:
    from ..history.traces import convert, trace_beside

    try:
        convert(capture, trace_beside(capture))
    except MangekyoError as problem:
        return f"{capture}, without a trace: {problem}"
    return str(capture)
