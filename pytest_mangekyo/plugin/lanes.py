"""Runs a host's cards side by side: an xdist worker for each, and after them one for all that they would disturb."""

from collections.abc import Iterable, Sequence
from typing import Any

import pytest

from ..info import DeviceInfo
from ..process.system import usable_cores
from .items import CPU, CUDA, DEVICE, PAIR, parameters, uses
from .options import Options

#: The lane of what shares the host's processors or memory, or takes two cards.
LAST = "last"
_GIVEN = "mangekyo_lanes"


def lanes_of(devices: Iterable[DeviceInfo]) -> list[str]:
    from ..device.lock import lane_of

    return list(dict.fromkeys(filter(None, map(lane_of, devices))))


def may_start_workers(config: pytest.Config) -> bool:
    """-n 0 asks for one process, and so does whatever needs the terminal."""
    option = config.option
    needs_terminal = option.usepdb or config.getoption("trace", False) or config.getoption("capture", "") == "no"
    is_allowed = config.pluginmanager.has_plugin("xdist") and option.numprocesses != 0
    return is_allowed and not needs_terminal and not option.collectonly


def suits_a_formal_run(config: pytest.Config, options: Options) -> bool:
    settings, is_distributed = options.settings, config.getoption("dist", "no") != "no"
    is_watched = settings.window or settings.captures_folder
    return bool(options.formal and options.devices) and not (is_distributed or is_watched) and may_start_workers(config)


def has_processors_for(lanes: Sequence[str]) -> bool:
    """Each card needs one to keep its queue full."""
    return len(lanes) <= usable_cores()


def start_workers(config: pytest.Config, lanes: Sequence[str]) -> None:
    """Call it before xdist has configured itself."""
    config.option.dist, config.option.tx = "load", [f"popen//lane={lane}" for lane in lanes]
    config.pluginmanager.register(Lanes(), "mangekyo-lanes")


class Lanes:
    """In the controller. Each worker's --tx names its `lane`, and in a fleet the gateway that it comes `via`."""

    def __init__(self) -> None:
        self._collected: set[str] = set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    def pytest_xdist_setupnodes(self, specs: list[Any]) -> None:
        self._specs = specs

    def pytest_configure_node(self, node: Any) -> None:
        own = node.gateway.spec
        node.workerinput[_GIVEN] = (own.lane, [spec.lane for spec in self._specs if spec.via == own.via])

    @pytest.hookimpl(tryfirst=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
        from .lane_scheduler import LaneScheduler

        return LaneScheduler(config, log)

    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._collected.update(ids)

    def pytest_runtest_logstart(self) -> None:
        # xdist counts only the last worker's cases, and each has its own.
        self._session.testscollected = max(self._session.testscollected, len(self._collected))


class OwnLane:
    """In any worker."""

    # Outermost, so that --gpu-set is held against all the cases and not against one lane's.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config: Any, items: list[pytest.Item]) -> Any:
        yield
        if _GIVEN in config.workerinput:
            own, lanes = config.workerinput[_GIVEN]
            items[:] = [item for item in items if _lane(item, lanes) == own]


def _lane(item: pytest.Item, lanes: Sequence[str]) -> str:
    device = parameters(item).get(DEVICE)
    found = lanes_of([device]) if isinstance(device, DeviceInfo) and not uses(item, PAIR, CPU, CUDA) else []
    return found[0] if found and found[0] in lanes else LAST
