"""Where a check's cases run: reads each card's vitals before and after them, and gives up on a card that fails."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pytest

from ...device.lock import DeviceLock
from ...errors import GpuError
from ...info import DeviceInfo, card_id
from ...qualify.correctness import STOPPED
from ...qualify.levels import SPEEDS
from ...telemetry.probe import SILENT, vitals_of
from ..items import DEVICE, parameters
from ..progress import PROGRESS


def _device(item: pytest.Item | None) -> Any:
    return item and parameters(item).get(DEVICE)


def _card(item: pytest.Item | None) -> str | None:
    return card_id(device) if isinstance(device := _device(item), DeviceInfo) else None


class Examination:
    def __init__(self, config: pytest.Config, left_out: Sequence[str]) -> None:
        self._left_out = left_out
        self._begun: set[str | None] = set()
        self._stopped: set[str | None] = set()
        #: For the next report.
        self._vitals: dict[str, Any] = {}

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Any:
        yield
        # Without a device, pytest leaves a skipped case in the place of each.
        cases = {item: (_device(item), item.name.partition("[")[0]) for item in items if _card(item)}
        on_vulkan = {card_id(device) for device, _ in cases.values() if device.api == "vulkan"}
        kept = (
            item
            for item, (device, test) in cases.items()
            if test not in self._left_out and (device.api == "vulkan" or test in SPEEDS or _card(item) not in on_vulkan)
        )
        # CUDA's speeds come before Vulkan's burn has heated the card.
        items[:] = sorted(kept, key=lambda item: (_card(item), _device(item).api != "cuda"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Any:
        # After the fixtures, which close the last device and do not yet open this one.
        yield
        if (card := _card(item)) in self._stopped:
            pytest.skip(STOPPED)
        if card not in self._begun:
            self._begun.add(card)
            self._read("before", item)

    # Outermost, so that the case has given the lock back.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> Any:
        yield
        if _card(nextitem) != _card(item):
            self._read("after", item)

    def _read(self, when: str, item: pytest.Item) -> None:
        device = _device(item)
        # With the lock, so that another run of ours is waited for and not taken for a stranger.
        with DeviceLock(device).held(item.config.stash[PROGRESS].show):
            vitals = vitals_of(device, is_idle=when == "before")
        if vitals == SILENT:
            raise GpuError(f"{device.id}: {vitals.problem}")
        self._vitals[when] = {
            name: list(value) if isinstance(value, tuple) else value for name, value in asdict(vitals).items()
        }

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
        report = yield
        report.mangekyo_vitals, self._vitals = self._vitals, {}
        # Each later case could hang for the whole timeout too, and the verdict is certain.
        if call.excinfo and call.excinfo.errisinstance(GpuError):
            self._stopped.add(_card(item))
        return report
