"""The `cpu` fixture. It rests on a private one, by which the plugin knows that a test means ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pytest

from ..errors import explains_itself
from ..info import DeviceInfo
from .items import CPU, DEVICE, parameters, uses
from .progress import PROGRESS
from .runtime import RUNTIME

if TYPE_CHECKING:
    from .api.cpu import Cpu

__tracebackhide__ = explains_itself


@pytest.fixture
def _mangekyo_cpu(request: pytest.FixtureRequest) -> "Cpu":
    from ..device.lock import DeviceLock
    from .api.cpu import Cpu

    progress = request.config.stash[PROGRESS]
    beside = parameters(request.node).get(DEVICE)

    @contextmanager
    def exclusively(device: DeviceInfo) -> Iterator[None]:
        lock = DeviceLock(device)
        # A test on a software device has this very lock already, and would wait for itself.
        if not (isinstance(beside, DeviceInfo) and beside.software):
            lock.acquire(progress.show)
        try:
            yield
        finally:
            lock.release()

    options = request.config.stash[RUNTIME].options
    return Cpu(exclusively, progress.show, options.settings.timeout, options.seconds)


@pytest.fixture
def cpu(_mangekyo_cpu: "Cpu") -> "Cpu":
    """Times a function (`cpu.job`) or this machine's processors, memory and drive, while no software device runs."""
    return _mangekyo_cpu


class CpuCases:
    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "cpu: cases that run on the machine's own processors, and need no Vulkan")

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if uses(item, CPU):
            item.add_marker("cpu")
            if item.config.getoption("loadgroup", False) and not uses(item, DEVICE):
                # The name of the lock, and so the group of the software devices.
                item.add_marker(pytest.mark.xdist_group("cpu"))
