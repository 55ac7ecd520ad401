"""Lends devices to tests, and takes them back after each."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..errors import explains_itself
from ..info import DeviceInfo
from .items import DEVICE, uses
from .options import Options
from .progress import ProgressDisplay

if TYPE_CHECKING:
    from ..device.executor import Executor
    from ..device.gpu import Gpu
    from ..shader.compiler import Compiler

__tracebackhide__ = explains_itself


class Runtime:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self.options = options
        self._config = config
        self._progress = ProgressDisplay(config)
        self._executors: list[Executor] = []
        self._compiler: Compiler | None = None
        self._test_folder = Path()

    @contextmanager
    def lend(self, device: DeviceInfo) -> Iterator["Gpu"]:
        from ..device.executor import Executor
        from ..device.gpu import Gpu
        from ..shader.compiler import Compiler

        if self._compiler is None:
            self._compiler = Compiler(self._cache_folder())
            self._config.add_cleanup(self._compiler.close)
        executor = Executor(device, self.options.settings, self._progress.show)
        self._executors.append(executor)
        try:
            yield Gpu(executor, self._compiler, lambda: self._test_folder)
        finally:
            self._executors.remove(executor)
            executor.end_test()
            executor.link.close()

    def _cache_folder(self) -> Path | None:
        try:
            return self._config.cache.mkdir("mangekyo-shaders") if hasattr(self._config, "cache") else None
        except OSError:
            return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._test_folder = item.path.parent
        self._progress.start(item.name)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        # From the start, since a test's numpy work would disturb another's software device too.
        if uses(item, DEVICE):
            for executor in self._executors:
                executor.lock()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Any:
        try:
            return (yield)
        finally:
            for executor in self._executors:
                executor.end_test()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self) -> None:
        self._progress.clear()

    def pytest_keyboard_interrupt(self) -> None:
        self._progress.clear()
        for executor in self._executors:
            executor.abandon()


RUNTIME = pytest.StashKey[Runtime]()
