"""A check of a fleet: surveys each host, then starts a worker there for each of its lanes."""

import pickle
from collections import Counter
from dataclasses import asdict
from typing import Any

import pytest

from ...backend.settings import Settings
from ...history.typed import rebuilt
from ...qualify.survey import CHECKED_APIS, Survey, survey
from ...text import printable
from ..fleet import ASK_FOR_NAME
from ..lanes import LAST
from ..options import Options

_ASK = f"from {__name__} import answer; channel.send(answer(*channel.receive()))"


def answer(
    wanted: str | None, allow_translated: bool, validate: bool, apis: tuple[str, ...]
) -> tuple[dict[str, Any], bytes]:
    """On the host. The bytes only go back to its own workers: nothing that a host sends is unpickled elsewhere."""
    stock, devices = survey(wanted, allow_translated, Settings(validate=validate), apis or CHECKED_APIS)
    return asdict(stock), pickle.dumps((devices, False))


def lanes_in(stock: Survey) -> list[str]:
    return list(dict.fromkeys(card.lane or LAST for card in stock.cards))


class Hosts:
    """Takes over the --tx of the command line. Each becomes a gateway through which that host's workers start."""

    def __init__(self, config: pytest.Config, options: Options) -> None:
        from xdist.workermanage import parse_tx_spec_config

        self._config, self._options = config, options
        self._given: list[str] = parse_tx_spec_config(config)
        # One worker with nothing to do, so that xdist has one even if no host answers.
        config.option.tx = [f"popen//lane={LAST}"]
        self._group: Any = None
        #: By host.
        self.surveys: dict[str, Survey] = {}
        self.unreached: dict[str, str] = {}
        #: By gateway.
        self.devices: dict[str, bytes] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_xdist_setupnodes(self, specs: list[Any]) -> None:
        from execnet import XSpec

        group = self._group = self._config.pluginmanager.getplugin("dsession").nodemanager.group
        workers = [
            f"execmodel=main_thread_only//popen//via={gateway}//lane={lane}//host={host}"
            for gateway, host in self._survey_all(group).items()
            for lane in lanes_in(self.surveys[host])
        ]
        if workers:
            self._config.option.tx, specs[:] = workers, map(XSpec, workers)
            for spec in specs:
                group.allocate_id(spec)

    def _survey_all(self, group: Any) -> dict[str, str]:
        """The names of the hosts that answered, by gateway."""
        from execnet import HostNotFound, RemoteError, XSpec

        options, asked, answered = self._options, [], {}
        for text in self._given:
            try:
                spec = XSpec(text)
                name, spec.execmodel = spec.id, "thread"
                if name in group:
                    raise ValueError("another host has that id")
                gateway = group.makegateway(spec)
                name = name or gateway.remote_exec(ASK_FOR_NAME).receive()
                channel = gateway.remote_exec(_ASK)
                channel.send((options.devices, options.translated, options.settings.validate, options.apis.named))
                asked.append((printable(str(name)).replace("/", "-"), gateway.id, channel))
            except (ValueError, AttributeError, IndexError) as error:
                raise pytest.UsageError(f"--tx {text}: {error}") from None
            except (OSError, EOFError, HostNotFound) as error:
                self.unreached[name or text] = getattr(error, "strerror", None) or "no answer from a Python there"
        counts = Counter(name for name, *_ in asked)
        for name, gateway, channel in asked:
            host = name if name and counts[name] == 1 else f"{name}-{gateway}"
            try:
                stock, self.devices[gateway] = channel.receive()
            except (OSError, EOFError, RemoteError) as error:
                self.unreached[host] = str(error).strip().rpartition("\n")[2] or "the connection was lost"
            else:
                self.surveys[host], answered[gateway] = rebuilt(Survey, stock), host
        return answered

    @pytest.hookimpl(tryfirst=True)
    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        # xdist takes any popen for this machine, and would hand it our sys.path and our temporary folder.
        if gateway.spec.via:
            gateway.spec.popen = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        from xdist.workermanage import NodeManager

        # Before xdist does it, since execnet raises if a worker's host is gone, and the verdict would be lost.
        while self._group:
            try:
                self._group.terminate(NodeManager.EXIT_TIMEOUT)
            except (OSError, EOFError):
                self._group._gateways_to_join.clear()
