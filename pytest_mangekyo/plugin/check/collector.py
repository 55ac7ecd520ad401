"""In the controller of a check: starts the cards side by side, gathers the evidence, and has it judged."""

import pickle
import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

import pytest

from ...folders import GATES
from ...history.typed import rebuilt
from ...qualify.evidence import Ended, Evidence
from ...qualify.findings import FAIL, Gap, Said, Symptom
from ...qualify.request import CheckRequest, is_given
from ...qualify.survey import CHECKED_APIS, Survey, survey
from ...qualify.verdicts import CheckVerdict, judge
from ...telemetry.vitals import Vitals
from ...text import counted, printable
from .. import lanes, options
from ..devices import GIVEN, HANDED_DOWN
from ..items import LEFT_OUT
from ..outcomes import reason_of
from ..reporting import report_extra_case
from ..scoreboard import SCOREBOARD
from .examination import Examination
from .hosts import Hosts, lanes_in

_NO_DEVICES = pickle.dumps(([], False))


def _case_name(case: dict[str, str]) -> str:
    """`peak fp64` for the case `check_peak_v1-quick-precision:fp64` of `test_peak`."""
    name = case["test"].rpartition("::")[2].removeprefix("test_").replace("_", " ")
    return " ".join([name, *re.findall(r"(?:precision|operands):(\w+)", case["case"])])


class Collector:
    def __init__(self, request: CheckRequest) -> None:
        self._request = request
        self._hosts: Hosts | None = None
        self._surveys: dict[str, Survey] = {}
        self._devices = _NO_DEVICES
        self._cards: list[Evidence] = []
        #: By host and device; and by worker and node id, with the case's name.
        self._by_device: dict[tuple[str, str], Evidence] = {}
        self._running: dict[tuple[Any, str], tuple[Evidence, str]] = {}
        #: By host.
        self._said: dict[str, list[Said]] = defaultdict(list)
        self.verdict: CheckVerdict | None = None
        self.was_interrupted = False

    # Before the plugin's own, which reads what this leaves.
    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        chosen, option = options.read(config), config.option
        if stray := [path for path in option.file_or_dir if path != str(GATES)]:
            raise pytest.UsageError(f"mangekyo check takes no argument {stray[0]!r}; see mangekyo check --help")
        if not set(chosen.apis.named) <= set(CHECKED_APIS):
            raise pytest.UsageError("mangekyo check judges cards through Vulkan and CUDA, so --gpu-api takes no other")
        if narrowed := "-k" if option.keyword else "--deselect" if option.deselect else "":
            self._said[""].append(Gap("some cases", f"{narrowed} left them out"))
            self._request = replace(self._request, is_narrowed=True)
        if chosen.overrides:
            self._said[""].append(Gap("the level's own sizes", "--gpu-set changed them"))
        if is_given("--tx", self._request.rest) and config.getoption("numprocesses", None) is not None:
            raise pytest.UsageError("give --tx or -n, not both: with -n, only this host would be checked")
        config.stash[GIVEN] = []
        if config.getoption("tx", None) and not option.numprocesses and not option.collectonly:
            if option.dist != "each":
                raise pytest.UsageError("give --dist each with --tx, so that every host checks its own cards")
            self._hosts = Hosts(config, chosen)
            self._surveys = self._hosts.surveys
            config.pluginmanager.register(self._hosts)
            config.pluginmanager.register(lanes.Lanes())
            return
        stock, devices = survey(chosen.devices, chosen.translated, chosen.settings, chosen.apis.named or CHECKED_APIS)
        if stock.mismatch:
            raise pytest.UsageError(f"{chosen.devices_origin} {chosen.devices}: {stock.mismatch}")
        self._surveys[""], config.stash[GIVEN], self._devices = stock, devices, pickle.dumps((devices, False))
        if len(lanes.lanes_of(devices)) > 1 and lanes.may_start_workers(config):
            lanes.start_workers(config, lanes_in(stock))
        else:
            option.dist, option.tx = "no", []
            config.pluginmanager.register(Examination(self._request.level.left_out))

    @pytest.hookimpl(optionalhook=True, trylast=True)
    def pytest_configure_node(self, node: Any) -> None:
        devices = self._hosts.devices.get(node.gateway.spec.via, _NO_DEVICES) if self._hosts else self._devices
        node.workerinput |= {HANDED_DOWN: devices, LEFT_OUT: self._request.level.left_out}

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_report_teststatus(self) -> Any:
        status = yield
        # The table shows the verdicts.
        if status and self.verdict and not self._request.verbosity:
            return status[0], "", ""
        # A check has rules of its own for what a review would say.
        return ("passed", ".", "PASSED") if status and status[0] == "review" else status

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._broke("", report.longreprtext.strip().rpartition("\n")[2])

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self.verdict:
            return
        test, host = (getattr(report, "node", None), report.nodeid), getattr(report, "mangekyo_host", "")
        case = getattr(report, "mangekyo_case", {})
        if seen := self._by_device.get((host, device := case.get("device", ""))):
            is_second = len(seen.card.apis) > 1 and seen.card.devices[device] == "cuda"
            self._running[test] = (seen, _case_name(case) + " on CUDA" * is_second)
        if test not in self._running:
            if report.failed:
                self._broke(host, reason_of(report))
            return
        seen, name = self._running[test]
        for when, vitals in getattr(report, "mangekyo_vitals", {}).items():
            setattr(seen, when, rebuilt(Vitals, vitals))
        if not report.passed:
            (seen.failed if report.failed else seen.skipped).append(Ended(name, reason_of(report)))
        seen.passed += report.passed and report.when == "call"

    def _broke(self, host: str, reason: str) -> None:
        cause, advice = "the host or the installation, and not a card", "run it again with -v"
        self._said[host].append(Symptom(FAIL, "the run", reason, "every case to run", cause, advice))

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest and xdist raise subclasses, for errors in collection and for -x.
        self.was_interrupted = excinfo.type is KeyboardInterrupt

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Any:
        for host, stock in self._surveys.items():
            self._cards += [Evidence(card, host) for card in stock.cards]
        self._by_device = {(seen.host, device): seen for seen in self._cards for device in seen.card.devices}
        for host, reason in self._hosts.unreached.items() if self._hosts else ():
            cause, advice = "it is down, or lacks this plugin", "log in there, and run `mangekyo --list-gpus`"
            self._said[host].append(Symptom(FAIL, "host", reason, "an answer", cause, advice))
        self._announce(session.config)
        plugins = session.config.pluginmanager
        try:
            return (yield)
        finally:
            for score in session.config.stash[SCOREBOARD].records:
                self._by_device[score.key.host, score.key.device].scores.append(score)
            self.verdict = judge(self._request, self._surveys, self._cards, self._said)
            self._report(session, self.verdict)
            # The table takes the place of every plugin's summary, which --no-summary would not stop.
            if not self._request.verbosity and (terminal := plugins.get_plugin("terminalreporter")):
                terminal.ensure_newline()
                plugins.unregister(terminal)

    def _announce(self, config: pytest.Config) -> None:
        terminal, asked = config.pluginmanager.get_plugin("terminalreporter"), self._request
        if terminal and self._cards:
            burn = f", with a burn of {asked.burn_seconds:g} s" if asked.burn_seconds else ""
            terminal.write_line(f"Checking {counted(len(self._cards), 'device')} at level {asked.level.name}{burn}")

    def _report(self, session: pytest.Session, whole: CheckVerdict) -> None:
        """As cases, so that JUnit has the verdicts too."""
        owners = [*(host for host in whole.hosts if host.host in self._surveys or host.findings), *whole.cards]
        session.testscollected += len(owners)
        for each in owners:
            nodeid = f"check::{'card' if each.seen else 'host'}" + f"[{each.name}]" * bool(each.name)
            findings = [printable(f"{finding.verdict.upper()} {finding}") for finding in each.findings]
            properties = [("verdict", each.verdict), *(("finding", finding) for finding in findings)]
            properties += [("unchecked", f"{gap.check}: {gap.reason}") for gap in each.gaps]
            outcome: Any = "failed" if whole.fails(each.verdict) else "passed"
            report_extra_case(session, nodeid, outcome, "\n".join(findings), user_properties=properties)
