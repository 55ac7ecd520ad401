"""--gpu-cov: carries coverage on the test reports, so that one path serves serial runs and xdist workers."""

import os
from typing import Any

import pytest

from .. import atomic
from ..errors import MangekyoError
from ..text import printable
from .items import is_worker
from .reporting import report_extra_case
from .runtime import Runtime


class ShaderCoverage:
    def __init__(self, config: pytest.Config, runtime: Runtime) -> None:
        from ..shader.counting.coverage import Coverage

        assert runtime.options.coverage
        self._config, self._file, self._least = config, runtime.options.coverage, runtime.options.least_coverage
        self._recent = runtime.scrutiny.coverage = Coverage()
        self._all = Coverage()
        self._summary: list[str] = []
        if not is_worker(config):
            self._check_file()

    def _check_file(self) -> None:
        try:
            if os.path.lexists(self._file) and atomic.status(self._file):
                with self._file.open("rb") as file:
                    if (start := file.read(64).lstrip(b"\xef\xbb\xbf \r\n")) and not start.startswith((b"TN:", b"SF:")):
                        raise pytest.UsageError(f"--gpu-cov would write over {self._file}, which is not an lcov file")
        except FileNotFoundError:
            pass
        except OSError as problem:
            raise pytest.UsageError(f"--gpu-cov cannot write {self._file}: {problem.strerror}") from None

    # The devices' counters are collected during the teardown.
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Any:
        report = yield
        if call.when == "teardown" and (self._recent.files or self._recent.unmeasured):
            report.mangekyo_coverage = self._recent.as_plain_data()
            self._recent.clear()
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not is_worker(self._config) and (data := vars(report).pop("mangekyo_coverage", None)):
            self._all.add_plain_data(data)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Any:
        from ..shader.counting.listing import CoverageListing

        result = yield
        option = self._config.option
        if is_worker(self._config) or option.collectonly or option.setuponly or option.setupplan:
            return result
        listing = CoverageListing(self._all, self._config.rootpath)
        self._summary = list(listing.table())
        problems = {"enough": listing.shortfall(self._least) if self._least is not None else None}
        try:
            atomic.write(self._file, (line.encode(errors="replace") + b"\n" for line in listing.lcov()))
            self._summary.append(f"lcov written to {self._file}")
        except MangekyoError as problem:
            problems["written"] = str(problem)
        for name, problem_text in problems.items():
            if problem_text:
                session.testscollected += 1
                report_extra_case(session, f"gpu-cov::{name}", "failed", problem_text)
        return result

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._summary:
            terminalreporter.section("shader coverage")
            for line in self._summary:
                terminalreporter.write_line(printable(line))
