"""Chooses the devices, lists them in the header, and runs every `gpu` test on each."""

import pickle
import unittest
from collections.abc import Callable
from functools import cached_property
from typing import Any

import pytest

from ..backend import APIS, USUAL_API
from ..device.apis import MissingApi
from ..device.discovery import discover_on
from ..device.selection import NoMatch, listing, pairs, select
from ..errors import GpuError, MangekyoError, Unsupported
from ..info import DeviceInfo, card_id
from ..text import paragraph
from . import lanes
from .items import DEVICE, PAIR, is_worker, parameters, uses
from .options import Options
from .unittests import for_each_device

#: The devices of a command that has chosen them itself, and their key in a worker's input.
GIVEN = pytest.StashKey[list[DeviceInfo]]()
HANDED_DOWN = "mangekyo_devices"


class Devices:
    """Without a selection nothing is discovered until a test names `gpu`."""

    def __init__(self, config: pytest.Config, options: Options, selects_cuda: Callable[[], bool]) -> None:
        self._config = config
        self._options = options
        self._selects_cuda = selects_cuda
        self._listed = False
        self._header: list[str] = []
        self._could_select_more = False
        #: The id of every card, selected or not, once this process has looked.
        self._cards: list[str] | None = None

    @cached_property
    def _chosen(self) -> list[DeviceInfo] | MangekyoError:
        if GIVEN in self._config.stash:
            return self._config.stash[GIVEN]
        if handed_down := getattr(self._config, "workerinput", {}).get(HANDED_DOWN):
            chosen, self._could_select_more = pickle.loads(handed_down)
            return list(chosen)
        options, apis = self._options, self._options.apis
        found = discover_on(apis.to_list(options.devices), options.settings)
        self._cards = list(dict.fromkeys(map(card_id, found.devices)))
        try:
            chosen = apis.select(found, options.devices, options.translated)
        except MangekyoError as problem:
            return problem
        self._could_select_more = len(select(found.devices, "all", options.translated, apis.apis)) > len(chosen)
        self._header = [
            f"gpu {line}{'' if device in chosen else ' (not selected)'}"
            for device, line in zip(found.devices, listing(found.devices), strict=True)
            if device.api in apis.apis or device in chosen
        ]
        self._header += [f"gpu: no {APIS[api]}: {problem}" for api, problem in found.problems.items()]
        return chosen

    def run_side_by_side(self) -> None:
        found = lanes.lanes_of(self._chosen) if isinstance(self._chosen, list) else []
        if len(found) > 1 and lanes.has_processors_for(found):
            lanes.start_workers(self._config, [*found, lanes.LAST])

    @property
    def _is_asked_for(self) -> bool:
        return bool(self._options.devices or self._options.apis.origin)

    @property
    def _runs_elsewhere(self) -> bool:
        """With --dist each, every worker may be another host with its own devices."""
        return not is_worker(self._config) and self._config.getoption("dist", "no") == "each"

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        options = self._options
        if self._runs_elsewhere or is_worker(self._config):
            return
        if options.apis.origin and isinstance(self._chosen, MissingApi):
            raise pytest.UsageError(str(self._chosen))
        # A card that only CUDA lists can still run `ptx` cases. Any Vulkan case then fails by itself.
        if options.devices and isinstance(self._chosen, MangekyoError) and not self._selects_cuda():
            raise pytest.UsageError(f"{options.devices_origin} {options.devices}: {self._chosen}")
        needs_layer = options.settings.validate or options.settings.captures_folder
        if needs_layer and isinstance(self._chosen, GpuError):
            raise pytest.UsageError(str(self._chosen))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        if self._is_asked_for and not self._runs_elsewhere and isinstance(self._chosen, list):
            node.workerinput[HANDED_DOWN] = pickle.dumps((self._chosen, self._could_select_more))

    def pytest_report_header(self) -> list[str]:
        return self._header_once()

    def pytest_report_collectionfinish(self) -> list[str]:
        return self._header_once() if self._is_shown else []

    @property
    def _is_shown(self) -> bool:
        return not is_worker(self._config) and self._config.get_verbosity() >= 0

    def _header_once(self) -> list[str]:
        lines = [] if self._listed else self._header
        self._listed = self._listed or bool(lines)
        return lines if is_worker(self._config) else list(map(paragraph, lines))

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if not uses(metafunc, DEVICE):
            return
        chosen = self._chosen
        if isinstance(chosen, list) and uses(metafunc, PAIR) and not pairs(chosen):
            cases = [pytest.param(None, id="no-pair", marks=pytest.mark.skip(reason=self._why_no_pair(chosen)))]
        elif isinstance(chosen, list):
            each = pairs(chosen) if uses(metafunc, PAIR) else chosen
            cases = [pytest.param(device, id=device.id, marks=self._group(device)) for device in each]
        elif isinstance(chosen, Unsupported | NoMatch) and not self._options.devices:
            cases = [pytest.param(None, id="no-gpu", marks=pytest.mark.skip(reason=f"no Vulkan device: {chosen}"))]
        else:
            cases = [pytest.param(GpuError(str(chosen)), id="no-gpu")]
        metafunc.parametrize(DEVICE, cases, indirect=True, scope="session")

    def _why_no_pair(self, chosen: list[DeviceInfo]) -> str:
        if not (able := [device for device in chosen if device.api == USUAL_API]):
            return f"{APIS[chosen[0].api]} cannot share a frame between two devices"
        lack = "is selected; --gpu all selects every one" if self._could_select_more else "is available"
        return f"needs two devices, and only {able[0].id} {lack}"

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Any:
        report = yield
        if report.passed and isinstance(collector, pytest.Class) and issubclass(collector.obj, unittest.TestCase):
            report.result = [case for item in report.result for case in for_each_device(collector, item)]
        return report

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """pytest would put the first pair among the first device's tests, whose process would have to restart."""
        items.sort(key=lambda item: uses(item, PAIR))

    def _group(self, device: DeviceInfo) -> list[pytest.MarkDecorator]:
        """Lets --dist loadgroup keep workers from queueing for one lock."""
        from ..device.lock import lock_name

        return [pytest.mark.xdist_group(lock_name(device))] if self._config.getoption("loadgroup", False) else []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Any:
        report = yield
        # A controller collects nothing, so it learns from the reports which devices the workers chose.
        if is_worker(self._config) and isinstance(parameters(item).get(DEVICE), DeviceInfo):
            report.mangekyo_header = self._header_once()
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._cards is not None and hasattr(report, "mangekyo_case"):
            vars(report).setdefault("mangekyo_listed", self._cards)
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal and self._is_shown:
            host = f"{report.mangekyo_host}: " if hasattr(report, "mangekyo_host") else ""
            for line in (host + line for line in getattr(report, "mangekyo_header", ())):
                if line not in self._header:
                    self._header.append(line)
                    terminal.write_line(paragraph(line))
