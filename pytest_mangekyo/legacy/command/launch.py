"""Runs pytest on the shipped suite, in this process, and tells how a translated run ended."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from ...folders import GATES
from ...measure.record import ScoreRecord
from ...plugin.items import COMMAND
from ...plugin.outcomes import reason_of
from ...plugin.scoreboard import SCOREBOARD
from ...terminal import show, warn
from . import cpu_records, pipes, records
from .commentary import Commentary
from .request import BadRequest, suggestions
from .runs import Plan, PytestRun
from .sweep_tables import sweep_tables

_SETTINGS = Path(__file__).parents[2] / "suite.ini"
_NO_SETTINGS = "--config-file="
#: How the plugin's and the CPU's own reasons begin.
_NO_WINDOW, _CLOSED, _NO_DEVICE = "--gpu-window on ", "the window was closed", "no Vulkan device"
_UNPINNED = "no per-core score"
_CHECKS = ("assert ", "AssertionError", "Failed")
#: Exit statuses.
FAILED, BAD_REQUEST, GATE_BROKEN, NOT_PINNED, UNCONFIRMED, INTERRUPTED = 1, 2, 2, 3, 4, 130


class _OwnNullDevices:
    """A plugin that spells the null device for each host of a fleet as its own system does."""

    def pytest_configure(self, config: pytest.Config) -> None:
        self._config, self._given = config, config.invocation_params

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        # Right after this hook, xdist reads the arguments for that host. Ours is the first.
        theirs = _NO_SETTINGS + gateway.remote_exec("import os; channel.send(os.devnull)").receive()
        self._config.invocation_params = replace(self._given, args=(theirs, *self._given.args[1:]))


class _Presentation:
    """A plugin that tidies what pytest prints about the shipped suite."""

    @pytest.hookimpl(wrapper=True)
    def pytest_report_header(self) -> Any:
        # It lists pytest-benchmark's defaults, which no score uses.
        return [lines for lines in (yield) if not str(lines).startswith("benchmark: ")]

    def pytest_pycollect_makemodule(self, module_path: Path, parent: pytest.Collector) -> pytest.Module | None:
        """pytest leaves a file out of its node ids if it is given by name and lies outside the root folder."""
        if module_path.is_relative_to(parent.config.rootpath) or not module_path.is_relative_to(GATES):
            return None
        return pytest.Module.from_parent(parent, path=module_path, nodeid=module_path.relative_to(GATES).as_posix())


def run_pytest(arguments: Sequence[str], tests: Sequence[str] = ("",), plugins: Sequence[object] = ()) -> int:
    # The folder's own pytest settings and conftest belong to another project.
    own = ["-c", str(_SETTINGS), f"--rootdir={Path.cwd()}", "--noconftest", *(str(GATES / test) for test in tests)]
    if any(argument.partition("=")[0] == "--tx" for argument in arguments):
        # Other hosts get these arguments too, and have neither our paths nor suite.ini.
        own = [_NO_SETTINGS + os.devnull, "--rootdir=.", "--noconftest", "-ra", "-oxfail_strict=true"]
        own += ["-ppytest_mangekyo.plugin.suite"]
        plugins = [*plugins, _OwnNullDevices()]
    if os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):
        own += ["-pmangekyo", "-pbenchmark", "-pxdist", "-psyrupy"]
    status = pytest.main([*own, *arguments], plugins=[ModuleType(COMMAND), pipes.Watch(), _Presentation(), *plugins])
    for hint in suggestions(arguments) if status == pytest.ExitCode.USAGE_ERROR else ():
        warn(hint)
    return status


# Compared by identity, since pytest keeps its plugins in a set.
@dataclass(eq=False)
class Ending:
    """As a plugin it follows the run."""

    status: int = 0
    scores: list[ScoreRecord] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    skips: list[str] = field(default_factory=list)
    was_interrupted: bool = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed:
            (self.failures if report.failed else self.skips).append(reason_of(report))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.scores = session.config.stash[SCOREBOARD].records

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest raises a subclass for errors in collection.
        self.was_interrupted = excinfo.type is KeyboardInterrupt

    @property
    def was_closed(self) -> bool:
        return any(reason.startswith(_CLOSED) for reason in self.skips)


def launch(run: PytestRun, rest: Sequence[str], *, is_gate: bool = False) -> Ending:
    """Prints the records and tables of its scores. Raises if Ctrl-C or a closed pipe cut it short."""
    ending = Ending()
    sys.stdout.flush()
    arguments = ["-mquick" if is_gate else "-mformal", *run.arguments(rest)]
    ending.status = run_pytest(arguments, run.tests, [ending, Commentary(is_gate=is_gate)])
    if ending.status == pytest.ExitCode.USAGE_ERROR:
        raise BadRequest("pytest refused the run")
    if ending.status == pipes.NO_READER:
        raise BrokenPipeError
    lack = next((why for why in ending.skips if why.startswith(_NO_WINDOW)), None)
    if run.tries_window and lack and not ending.was_interrupted:
        warn(f"no window on {lack.removeprefix(_NO_WINDOW).rstrip('.')}. Drawing offscreen instead")
        return launch(run.offscreen(), rest)
    errors = (ending.failures or ([] if ending.scores else ending.skips[:1])) if run.is_of_cpu else []
    if lines := [*records.of_scores(ending.scores), *map(cpu_records.of_error, errors), *sweep_tables(ending.scores)]:
        show(lines)
    if ending.was_interrupted:
        raise KeyboardInterrupt
    return ending


def follow(plan: Plan, rest: Sequence[str]) -> int:
    """The exit status of the run that ended worst."""
    for note in plan.notes:
        warn(note)
    judge = _gate_status if plan.is_gate else _score_status
    # A line for each case, where pytest would name only their file.
    named = ["-overbosity_test_cases=1", *rest]
    return max([judge(launch(run, named, is_gate=plan.is_gate)) for run in plan.runs])


def _score_status(ending: Ending) -> int:
    if any(_UNPINNED in reason for reason in ending.failures):
        return NOT_PINNED
    if ending.skips and not (ending.scores or ending.failures):
        warn(f"there is no score: {ending.skips[0]}")
        return FAILED
    return FAILED if ending.status else 0


def _gate_status(ending: Ending) -> int:
    has_crashed = not all(reason.startswith(_CHECKS) for reason in ending.failures)
    if has_crashed or any(reason.startswith(_NO_DEVICE) for reason in ending.skips):
        return GATE_BROKEN
    return {0: 0, 1: FAILED}.get(ending.status, GATE_BROKEN)
