"""Sees to it that a run which is to be saved is saved: whatever ends it, and wherever there is room."""

import argparse
import contextlib
import json
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pytest

from ..history.run_log import SPARE_FOLDER, Places, RunLog, line, save_run, take_up
from ..terminal import path_argument
from ..text import printable
from .benchmark import BenchmarkBridge
from .outcomes import Outcomes


class Saving:
    """Works in the controller. A run without a case of ours is left to pytest-benchmark."""

    def __init__(self, bridge: BenchmarkBridge, outcomes: Outcomes) -> None:
        self._bridge, self._outcomes = bridge, outcomes
        self._start = bridge.config.invocation_params.dir
        self._top: dict[str, Any] | None = None
        self._rows = self._cases = 0
        self._is_everything_saved = self._is_where_it_was_asked_for = True
        self._has_log = self._has_saved = False
        # Now, before pytest-benchmark reads its baseline.
        self._notes = [note for folder in self._folders() for note in take_up(folder)]

    def _folders(self) -> list[Path]:
        with contextlib.suppress(argparse.ArgumentTypeError):
            storage = path_argument(self._bridge.config.getoption("benchmark_storage", ""))
            return [self._start / storage, self._start / SPARE_FOLDER]
        return []

    @cached_property
    def _places(self) -> Places:
        return Places(self._bridge.folder or self._start / SPARE_FOLDER, self._start)

    @property
    def _has_results(self) -> bool:
        return self._bridge.has_rows or self._outcomes.has_failure

    @cached_property
    def _log(self) -> RunLog:
        self._has_log = True
        return RunLog(self._places)

    # After the scores have joined the run, and the outcome is known.
    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" or not (steps := self._outcomes.steps):
            return
        if not (top := self._bridge.top_of_run(self._outcomes.saves_itself)):
            return
        top["mangekyo"] = self._outcomes.circumstances()
        rows = self._bridge.rows_since(self._rows)
        lines = [line("run", json.dumps(top, default=str))] * (top != self._top)
        lines += [line("row", row) for row in rows if row]
        lines += [line("case", json.dumps(case)) for case in steps[self._cases :]]
        self._top, self._rows, self._cases = top, self._rows + len(rows), len(steps)
        # With no room anywhere, saving at the end is the one chance left, and says so if it fails.
        with contextlib.suppress(OSError):
            if lines:
                self._log.add(lines)

    # Around pytest-benchmark's saving.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Any:
        if self._outcomes.has_cases:
            self._bridge.save_through(self._save_run, self._save_json_elsewhere)
        try:
            result = yield
            self._has_saved = True
        finally:
            # Without a terminal, pytest fails after the run has been saved.
            if self._has_log and self._has_saved and self._is_everything_saved:
                self._log.discard()
        if not self._is_where_it_was_asked_for and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        return result

    def _save_run(self, machine: str, tag: str, data: bytes) -> Path | None:
        option = self._bridge.config.option
        path, problem = self._save(machine, tag, data, spare=False)
        self._has_saved = True
        if problem:
            self._tell(self._places.storage, problem, path, bool(option.benchmark_save or option.benchmark_autosave))
        return None if problem else path

    def _save_json_elsewhere(self, name: str, data: bytes, problem: OSError) -> None:
        self._tell(name, problem, self._save("json", Path(name).stem, data, spare=True)[0], was_asked_for=True)

    def _save(self, machine: str, tag: str, data: bytes, *, spare: bool) -> tuple[Path | None, OSError | None]:
        write = partial(save_run, machine=machine, tag=tag, data=data, has_results=self._has_results)
        try:
            return self._places.first_to_take(write, spare=spare)
        except OSError as problem:
            self._is_everything_saved = self._is_where_it_was_asked_for = False
            return None, problem

    def _tell(self, wanted: object, problem: OSError, instead: Path | None, was_asked_for: bool) -> None:
        self._is_where_it_was_asked_for &= not was_asked_for
        outcome = f"the run is saved in {instead}" if instead else "nor is there room for the run anywhere else"
        self._notes.append(f"warning: cannot write {wanted} ({problem.strerror or problem}); {outcome}")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Any:
        try:
            return (yield)
        finally:
            for note in self._notes:
                terminalreporter.write_line(printable(note), yellow=True)
