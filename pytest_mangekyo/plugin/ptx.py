"""The `ptx` fixture, which runs a test on each selected CUDA device."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import pytest

from ..errors import GpuError, MangekyoError, Unsupported, explains_itself
from .items import CUDA, DEVICE, parameters, uses
from .options import Options
from .progress import PROGRESS
from .runtime import RUNTIME

if TYPE_CHECKING:
    from ..instruments.ptx.cards import CudaDevice
    from ..instruments.ptx.ptx import Ptx

__tracebackhide__ = explains_itself


@pytest.fixture
def _mangekyo_cuda(request: pytest.FixtureRequest) -> Iterator["Ptx"]:
    from ..device.lock import DeviceLock, lock_name
    from ..instruments.ptx.ptx import Ptx

    device = getattr(request, "param", None)
    if device is None:
        raise GpuError("name `ptx` as an argument: a test that asks for it while running cannot be given devices")
    if isinstance(device, Exception):
        raise device
    if uses(request.node, DEVICE):
        beside = parameters(request.node)[DEVICE]
        if getattr(beside, "uuid", None) is not None and lock_name(beside) != lock_name(device.info):
            # Two such tests could each hold the lock that the other waits for.
            pytest.skip("a test with both `gpu` and `ptx` runs where the two are one card")
    progress = request.config.stash[PROGRESS]
    lock = DeviceLock(device.info)
    try:
        # `gpu` takes this very lock.
        if not uses(request.node, DEVICE):
            lock.acquire(progress.show)
        timeout = request.config.stash[RUNTIME].options.settings.timeout
        yield Ptx(device, request.path.parent, timeout, progress.show)
    finally:
        lock.release()


@pytest.fixture
def ptx(_mangekyo_cuda: "Ptx") -> "Ptx":
    """Runs the test on each selected CUDA device. `ptx.time(spec)` checks and times PTX instructions there."""
    return _mangekyo_cuda


class PtxCases:
    """CUDA is left alone until a test names `ptx`, or a selection finds nothing under Vulkan."""

    def __init__(self, options: Options) -> None:
        self._options = options

    @cached_property
    def _chosen(self) -> "list[CudaDevice] | MangekyoError":
        from ..instruments.ptx.cards import choose

        try:
            return choose(self._options.devices)
        except MangekyoError as problem:
            return problem

    def has_devices(self) -> bool:
        return isinstance(self._chosen, list)

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "ptx: cases that time PTX instructions on a CUDA device")

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if not uses(metafunc, CUDA):
            return
        from ..device.lock import lock_name

        chosen = self._chosen
        if isinstance(chosen, list):
            is_grouped = metafunc.config.getoption("loadgroup", False)
            groups = [[pytest.mark.xdist_group(lock_name(each.info))] if is_grouped else [] for each in chosen]
            cases = [pytest.param(each, id=each.id, marks=group) for each, group in zip(chosen, groups, strict=True)]
        elif isinstance(chosen, Unsupported):
            cases = [pytest.param(None, id="no-cuda", marks=pytest.mark.skip(reason=str(chosen)))]
        else:
            cases = [pytest.param(GpuError(str(chosen)), id="no-cuda")]
        metafunc.parametrize(CUDA, cases, indirect=True)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if uses(item, CUDA):
            item.add_marker("ptx")
