"""Saves how each GPU case and gate ended beside the run's scores, which alone show only what passed."""

from types import TracebackType
from typing import Any

import pytest

from ..errors import MangekyoError
from . import artifacts
from .benchmark import BenchmarkBridge
from .cases import TIERS
from .items import CUDA, DEVICE, SCORES, id_without, is_worker, parameters, uses
from .options import Options

_LONGEST_REASON = 300


def reason_of(report: pytest.TestReport, longest: int | None = _LONGEST_REASON) -> str:
    explanation: Any = report.longrepr
    if isinstance(explanation, tuple):
        text = explanation[2].removeprefix("Skipped: ")
    else:
        text = getattr(report, "wasxfail", "") or getattr(getattr(explanation, "reprcrash", None), "message", "")
    return str(text or explanation or "").strip().partition("\n")[0][:longest]


class Outcomes:
    def __init__(self, bridge: BenchmarkBridge, options: Options) -> None:
        self._bridge = bridge
        self._is_formal = options.formal
        #: As they are saved, in the order in which they ended.
        self.ended: list[dict[str, str]] = []
        self.has_failure = False
        #: By worker and node id.
        self._cases: dict[tuple[Any, str], dict[str, str]] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
        if call.excinfo and call.excinfo.errisinstance(MangekyoError):
            _drop_contextlib(call.excinfo.tb)
        report = yield
        # A gate that needs no device is known by carrying both tiers.
        if report.when == "setup" and (uses(item, DEVICE, SCORES) or all(map(item.get_closest_marker, TIERS))):
            device = getattr(parameters(item).get(DEVICE) or parameters(item).get(CUDA), "id", "")
            # Not the node id, whose path depends on how pytest was started.
            test = f"{item.path.name}::{item.nodeid.partition('::')[2].partition('[')[0].partition('@')[0]}"
            report.mangekyo_case = {"test": test, "case": id_without(item, device), "device": device}
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if is_worker(self._bridge.config):
            return
        test = (getattr(report, "node", None), report.nodeid)
        if report.when == "setup" and hasattr(report, "mangekyo_case"):
            host = getattr(report, "mangekyo_host", "")
            self._cases[test] = {"host": host, "outcome": "running", "reason": ""} | report.mangekyo_case
        if case := self._cases.get(test):
            if case["outcome"] == "running":
                self._note(case, report)
            if report.when == "teardown":
                self.ended.append(_as_saved(case))

    @property
    def has_cases(self) -> bool:
        return bool(self._cases)

    @property
    def saves_itself(self) -> bool:
        """A formal run does so for a failure, as for a score."""
        return self._is_formal and self.has_failure

    def _note(self, case: dict[str, str], report: pytest.TestReport) -> None:
        self.has_failure |= report.failed
        is_expected = hasattr(report, "wasxfail")
        if report.failed or (report.skipped and (is_expected or not isinstance(report, pytest.SubtestReport))):
            case.update(
                outcome="xfailed" if report.skipped and is_expected else report.outcome, reason=reason_of(report)
            )
        elif report.when == "teardown":
            case["outcome"] = "passed"

    def pytest_keyboard_interrupt(self) -> None:
        self._cases = {test: case for test, case in self._cases.items() if case["outcome"] != "running"}

    # Before pytest-benchmark saves.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Any:
        if self.has_failure:
            self._bridge.save_even_without_scores(autosave=self.saves_itself)
        return (yield)

    @pytest.hookimpl(optionalhook=True)
    def pytest_benchmark_update_json(self, output_json: dict[str, Any]) -> None:
        if self._cases:
            output_json["mangekyo"] = {"cases": list(map(_as_saved, self._cases.values()))}
            if (folder := artifacts.place(self._bridge.config)).is_dir():
                output_json["mangekyo"]["artifacts"] = str(folder)


def _drop_contextlib(trace: TracebackType | None) -> None:
    """The harness's own frames hide themselves, which would leave those of its context managers to take the blame."""
    while trace:
        while trace.tb_next and trace.tb_next.tb_frame.f_globals.get("__name__") == "contextlib":
            trace.tb_next = trace.tb_next.tb_next
        trace = trace.tb_next


def _as_saved(case: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in case.items() if value}
