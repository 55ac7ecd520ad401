"""Saves how each GPU case and gate ended beside the run's scores, which alone show only what passed."""

import re
from types import TracebackType
from typing import Any

import pytest

from ..errors import MangekyoError
from ..history.runs import UNFINISHED
from . import artifacts
from .benchmark import BenchmarkBridge
from .cases import TIERS
from .items import CUDA, DEVICE, SCORES, device_of, id_without, is_worker, uses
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
        #: Also without a score, since a pass is what clears an earlier failure.
        self.saves_itself = options.formal and not re.search(r"\bnot[\s(]+formal\b", bridge.config.option.markexpr)
        #: Each case as it would be saved, when it begins and again when it has ended.
        self.steps: list[dict[str, str]] = []
        self.has_failure = False
        self._listed: dict[str, list[str]] = {}
        #: By worker and node id.
        self._cases: dict[tuple[Any, str], dict[str, str]] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
        if call.excinfo and call.excinfo.errisinstance(MangekyoError):
            _drop_contextlib(call.excinfo.tb)
        report = yield
        # A gate that needs no device is known by carrying both tiers.
        if report.when == "setup" and (uses(item, DEVICE, SCORES, CUDA) or all(map(item.get_closest_marker, TIERS))):
            device = getattr(device_of(item), "id", "")
            # Not the node id, whose path depends on how pytest was started.
            test = f"{item.path.name}::{item.nodeid.partition('::')[2].partition('[')[0].partition('@')[0]}"
            report.mangekyo_case = {"test": test, "case": id_without(item, device), "device": device}
            if uses(item, CUDA) and not uses(item, DEVICE):
                report.mangekyo_case["api"] = "cuda"
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Without its call, a case has shown nothing.
        if is_worker(self._bridge.config) or self._bridge.config.option.setuponly:
            return
        test = (getattr(report, "node", None), report.nodeid)
        if report.when == "setup" and hasattr(report, "mangekyo_case"):
            host = getattr(report, "mangekyo_host", "")
            self._cases[test] = {"host": host, "outcome": UNFINISHED, "reason": ""} | report.mangekyo_case
            self.steps.append(_as_saved(self._cases[test] | {"outcome": UNFINISHED}))
            if hasattr(report, "mangekyo_listed"):
                self._listed[host] = report.mangekyo_listed
        if case := self._cases.get(test):
            if case["outcome"] == UNFINISHED:
                self._note(case, report)
            if report.when == "teardown":
                self.steps.append(_as_saved(case))

    @property
    def has_cases(self) -> bool:
        return bool(self._cases)

    def circumstances(self) -> dict[str, Any]:
        """What is saved beside the cases."""
        folder = artifacts.place(self._bridge.config)
        return _as_saved({"artifacts": str(folder) * folder.is_dir(), "listed": dict(self._listed)})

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
        self._cases = {test: case for test, case in self._cases.items() if case["outcome"] != UNFINISHED}

    # Before pytest-benchmark saves.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Any:
        if self._cases:
            self._bridge.save_even_without_scores(autosave=self.saves_itself)
        return (yield)

    @pytest.hookimpl(optionalhook=True)
    def pytest_benchmark_update_json(self, output_json: dict[str, Any]) -> None:
        if self._cases:
            output_json["mangekyo"] = {"cases": list(map(_as_saved, self._cases.values()))} | self.circumstances()


def _drop_contextlib(trace: TracebackType | None) -> None:
    """The harness's own frames hide themselves, which would leave those of its context managers to take the blame."""
    while trace:
        while trace.tb_next and trace.tb_next.tb_frame.f_globals.get("__name__") == "contextlib":
            trace.tb_next = trace.tb_next.tb_next
        trace = trace.tb_next


def _as_saved(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
