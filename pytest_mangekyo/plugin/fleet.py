"""--dist each: names the hosts, and lets the others go on when one is lost."""

from collections import Counter
from typing import Any, Literal

import pytest

from ..text import counted, printable
from .items import COMMAND
from .options import Options
from .reporting import report_extra_case

ASK_FOR_NAME = "import platform; channel.send(platform.node())"
_NEVER_STARTED = "fleet::worker_started"


class Fleet:
    """Registered only in the controller. A run in which no case of ours is seen is left to xdist."""

    def __init__(self, config: pytest.Config, options: Options) -> None:
        self._config = config
        self._is_ours = bool(options.devices or options.formal or config.pluginmanager.has_plugin(COMMAND))
        self._specs: list[Any] = []
        #: By worker id.
        self._names: dict[str, str] = {}
        self._collected: set[str] = set()
        #: By host.
        self._devices: dict[str, set[str]] = {}
        self._not_run: dict[str, list[str]] = {}

    def pytest_xdist_setupnodes(self, specs: list[Any]) -> None:
        self._specs = specs

    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        # From the text, since xdist gives every worker an id, and a restarted one a new id.
        given = [part.removeprefix("id=") for part in str(gateway.spec).split("//") if part.startswith("id=")]
        self._names[gateway.id] = given[0] if given else gateway.remote_exec(ASK_FOR_NAME).receive()

    def _host(self, node: Any) -> str:
        # `mangekyo check` starts several workers on a host, and names it for them.
        if node.gateway.spec.host:
            return node.gateway.spec.host
        name = self._names[node.gateway.id]
        first_workers = Counter(list(self._names.values())[: len(self._specs)])
        return printable(name if name and first_workers[name] <= 1 else f"{name}-{node.gateway.id}")

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionstart(self, session: pytest.Session) -> Any:
        from execnet import HostNotFound

        self._session = session
        try:
            return (yield)
        except (OSError, EOFError, HostNotFound) as error:
            if not self._is_ours or len(self._names) == len(self._specs):
                raise
            spec = str(self._specs[len(self._names)]).removeprefix("execmodel=main_thread_only//")
            cause = getattr(error, "strerror", None) or "no answer from a Python there"
            raise pytest.UsageError(f"--tx {spec}: cannot start the worker: {cause}. No test has run.") from None
        except ValueError as error:
            if not self._is_ours or "rsync root" not in str(error):
                raise
            raise pytest.UsageError(
                f"xdist cannot pass a local path to another host: {error}. Join an option to its path with =, "
                "and select tests with -k, --pyargs or testpaths."
            ) from None

    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._collected.update(ids)

    def pytest_runtest_logstart(self) -> None:
        # xdist counts only the last worker's cases, and each has its own.
        self._session.testscollected = max(self._session.testscollected, len(self._collected))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> Any:
        self._is_ours = self._is_ours or hasattr(report, "mangekyo_case")
        if self._is_ours and hasattr(report, "node"):
            report.mangekyo_host = host = self._host(report.node)
            if device := getattr(report, "mangekyo_case", {}).get("device"):
                self._devices.setdefault(host, set()).add(device)
            if report.when == "teardown":
                report.user_properties.append(("host", host))
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Any:
        controller: Any = self._config.pluginmanager.get_plugin("dsession")
        if controller and self._config.option.maxworkerrestart is None:
            restart = controller.worker_errordown

            def on_loss(node: Any, error: object) -> None:
                # Connecting again to a host that is down would end the whole run in an internal error.
                if self._is_ours and not controller.shouldstop:
                    self._give_up(controller, node, error)
                else:
                    restart(node, error)

            controller.worker_errordown = on_loss
        return (yield)

    def _give_up(self, controller: Any, node: Any, error: object) -> None:
        self._config.hook.pytest_testnodedown(node=node, error=error)
        scheduler, host = controller.sched, self._host(node)
        pending = scheduler.node2pending.pop(node, [])
        collection = scheduler.node2collection.pop(node, [])
        controller._active_nodes.discard(node)
        if pending:
            self._report(node, collection[pending[0]], "failed", f"{host} was lost during this case: {error}")
            self._list_not_run(node, [collection[index] for index in pending[1:]])
        elif not scheduler.collection_is_completed:
            self._collected.add(_NEVER_STARTED)
            self._report(node, _NEVER_STARTED, "failed", f"{host} was lost before it ran a case: {error}")
            self._list_not_run(node, collection)
            scheduler.numnodes -= 1
            if len(scheduler.node2collection) >= scheduler.numnodes:
                scheduler.collection_is_completed = True
        # Others may have waited for it.
        if scheduler.collection_is_completed:
            scheduler.schedule()

    def _list_not_run(self, node: Any, nodeids: list[str]) -> None:
        from ..history.runs import NOT_RUN

        self._not_run[self._host(node)] = nodeids
        for nodeid in nodeids:
            reason = f"{self._host(node)} was lost"
            self._report(node, nodeid, "skipped", f"{NOT_RUN}: {reason}", {"outcome": NOT_RUN, "reason": reason})

    def _report(
        self,
        node: Any,
        nodeid: str,
        outcome: Literal["failed", "skipped"],
        why: str,
        saved: dict[str, str] | None = None,
    ) -> None:
        """For a lost worker, of whose cases only the node ids are known."""
        from ..history.benchmark_rows import without_device

        known = [each for each in self._devices.get(self._host(node), ()) if without_device(nodeid, each) != nodeid]
        device = max(known, key=len, default="")
        test, _, parameters = without_device(nodeid, device).partition("[")
        case = {"test": test.rpartition("/")[2], "case": parameters[:-1], "device": device} | (saved or {})
        report_extra_case(self._session, nodeid, outcome, why, node=node, mangekyo_case=case)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        for host, nodeids in self._not_run.items():
            if nodeids:
                terminalreporter.section(f"{host} was lost: {counted(len(nodeids), 'case')} not run", red=True)
            for nodeid in nodeids:
                terminalreporter.write_line(printable(f"NOT RUN {nodeid}"))
