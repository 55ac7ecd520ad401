"""--gpu-mutate: rehearses each test with its work damaged, and fails one that does not notice.

The rehearsals come first, so that the run that is reported is an ordinary one, and leaves its files last.
"""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pytest
from _pytest.runner import runtestprotocol

from ..text import counted, printable
from .benchmark import rows_forgotten
from .items import DEVICE, exemption, uses
from .outcomes import reason_of
from .runtime import Runtime

if TYPE_CHECKING:
    from ..proof.rehearsal import Damage, Rehearsal

MARKER = "no_gpu_mutate"


@dataclass
class _Findings:
    caught: int = 0
    survivors: list[str] = field(default_factory=list)
    #: Why the test could not be tried.
    obstacle: str | None = None
    exemption: str | None = None


_FINDINGS = pytest.StashKey[_Findings]()


class Mutation:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._totals: Counter[str] = Counter()
        self._exemptions: Counter[str] = Counter()
        #: Of the rehearsal that is under way.
        self._failure: str | None = None

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Any:
        if uses(item, DEVICE):
            item.stash[_FINDINGS] = self._findings(item)
        return (yield)

    def _findings(self, item: pytest.Item) -> _Findings:
        try:
            if reason := exemption(item, MARKER):
                return _Findings(exemption=reason)
        except pytest.fail.Exception as no_reason:
            return _Findings(obstacle=str(no_reason))
        sound, failure = self._rehearse(item, None)
        if failure:
            return _Findings(
                obstacle=f"the test must pass each time that it is run, also with few timed frames, but gave: {failure}"
            )
        findings = _Findings()
        for growing in list(sound.damages()):
            for damage in growing:
                damaged, failure = self._rehearse(item, damage)
                if failure:
                    findings.caught += bool(damaged.done)
                    break
                if damaged.done and (damage.kind != "grid" or self._shows(item, sound, damaged, damage is growing[-1])):
                    is_unseen = damage.kind == "pass" and damaged.checksum == sound.checksum
                    findings.survivors.append(damaged.done + ", which changes nothing that it reads" * is_unseen)
                    break
        return findings

    def _shows(self, item: pytest.Item, sound: "Rehearsal", damaged: "Rehearsal", is_largest: bool) -> bool:
        """Whether the groups that were left out had any work. A test of random data leaves that to be guessed."""
        if damaged.checksum == sound.checksum:
            return False
        # The first run may be the odd one, since hypothesis draws on the constants of the modules imported so far.
        again = self._rehearse(item, None)[0].checksum
        return again != damaged.checksum and (is_largest or again == sound.checksum)

    def _rehearse(self, item: pytest.Item, damage: "Damage | None") -> tuple["Rehearsal", str | None]:
        from ..proof.rehearsal import Rehearsal

        self._failure = None
        self._runtime.scrutiny.rehearsal = rehearsal = Rehearsal(damage)
        try:
            with _without_a_trace(item):
                # With its parent for the next item, only the test's own fixtures are torn down.
                reports = runtestprotocol(item, log=False, nextitem=item.parent)  # type: ignore[arg-type]
        finally:
            self._runtime.scrutiny.rehearsal = None
        failures = (reason_of(report) or report.outcome for report in reports if not report.passed)
        return rehearsal, self._failure or next(failures, None)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Any:
        if self._runtime.scrutiny.rehearsal:
            try:
                with _failing_at_once(item):
                    return (yield)
            except (Exception, pytest.fail.Exception) as failure:
                # Nobody will read its traceback, which takes long to make.
                self._failure = f"{type(failure).__name__}: {failure}".partition("\n")[0]
                return []
        result = yield
        if (findings := item.stash.get(_FINDINGS, None)) and (findings.survivors or findings.obstacle):
            pytest.fail(_complaint(findings), pytrace=False)
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Any:
        report = yield
        if self._runtime.scrutiny.rehearsal:
            # Keeps --pdb out of it.
            report.wasxfail = ""
        elif report.when == "teardown" and _FINDINGS in item.stash:
            findings = item.stash[_FINDINGS]
            counts = {"caught": findings.caught, "survived": len(findings.survivors)}
            report.mangekyo_mutation = (counts | {"tests": int(any(counts.values()))}, findings.exemption)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        counts, reason = getattr(report, "mangekyo_mutation", ({}, None))
        self._totals.update(counts)
        self._exemptions.update([reason] if reason else [])

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        caught, survived, tests = (self._totals[name] for name in ("caught", "survived", "tests"))
        terminalreporter.section("--gpu-mutate")
        line = f"{counted(caught + survived, 'mutation')} of {counted(tests, 'test')}: {survived or 'none'} survived"
        terminalreporter.write_line(line, red=bool(survived), green=bool(caught) and not survived)
        for reason, count in self._exemptions.items():
            terminalreporter.write_line(printable(f"{counted(count, 'test')} exempt: {reason}"), yellow=True)


def _complaint(findings: _Findings) -> str:
    if findings.obstacle:
        return f"--gpu-mutate: {findings.obstacle}"
    advice = f'Check more of the output, or exempt the test with @pytest.mark.{MARKER}("why").'
    first, *others = survivors = findings.survivors
    head = f"--gpu-mutate: the test still passes with {first}"
    if others:
        head = "\n  ".join([f"--gpu-mutate: the test still passes with each of these {len(survivors)}:", *survivors])
    return f"{head}\n{advice}"


@contextmanager
def _without_a_trace(item: pytest.Item) -> Iterator[None]:
    """Takes back what a run adds to the test's report, to the warnings, the benchmarks and syrupy's counts."""
    snapshots = getattr(getattr(item.config, "_syrupy", None), "_assertions", [])
    lengths = [(kept, len(kept)) for kept in (item.user_properties, item._report_sections, snapshots)]
    with rows_forgotten(item.config), warnings.catch_warnings(record=True):
        yield
    for kept, length in lengths:
        del kept[length:]


@contextmanager
def _failing_at_once(item: Any) -> Iterator[None]:
    """Subtests would report their failures, and hypothesis would shrink and store its own."""
    with pytest.MonkeyPatch.context() as patch:
        for owner, method in ((item.funcargs.get("subtests"), "test"), (item.instance, "subTest")):
            if hasattr(owner, method):
                patch.setattr(owner, method, lambda *message, **values: nullcontext())
        if usual := getattr(item.function, "_hypothesis_internal_use_settings", None):
            from hypothesis import HealthCheck, Phase, settings

            phases = [phase for phase in usual.phases if phase in (Phase.explicit, Phase.generate)]
            once = settings(
                usual, phases=phases, database=None, derandomize=True, suppress_health_check=list(HealthCheck)
            )
            patch.setattr(item.function, "_hypothesis_internal_use_settings", once)
        yield
