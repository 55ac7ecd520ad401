"""Lends devices to tests, and takes them back after each."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..device.selection import PairInfo
from ..errors import GpuError, Unsupported, explains_itself
from ..info import DeviceInfo
from ..proof.scrutiny import Scrutiny
from .benchmark import is_disabled
from .cooldown import cool_down
from .items import CASE, CPU, DEVICE, SCORES, is_worker, parameters, uses
from .options import Options
from .progress import PROGRESS

if TYPE_CHECKING:
    from ..device.executor import Executor
    from ..device.pair import PairExecutor
    from ..shader.compiler import Compiler
    from .api.gpu import Gpu
    from .api.gpu_pair import GpuPair

__tracebackhide__ = explains_itself


@contextmanager
def _skipping_on_a_lack() -> Iterator[None]:
    """A back end may find one only when the job first runs."""
    try:
        yield
    except Unsupported as lack:
        raise pytest.skip.Exception(str(lack), _use_item_location=True) from None


class Runtime:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self.options = options
        self._config = config
        self._progress = config.stash[PROGRESS]
        self.executors: list[Executor | PairExecutor] = []
        self._compiler: Compiler | None = None
        self._test_folder = Path()
        self._test_name = ""
        self.scrutiny = Scrutiny()
        #: The test, tier and device that ran last. Another worker may have used the device before this one's first.
        self._group: tuple[object, ...] | None = () if is_worker(config) else None

    @contextmanager
    def lend(self, device: DeviceInfo) -> Iterator["Gpu"]:
        from ..device.executor import Executor
        from .api.gpu import Gpu

        if isinstance(device, PairInfo):
            raise GpuError("a test takes `gpu` or `gpu_pair`, not both")
        executor = Executor(
            device, self.options.settings, self._progress.show, lambda: self._test_name, scrutiny=self.scrutiny
        )
        with self._lending(executor) as compiler:
            yield Gpu(executor, compiler, lambda: self._test_folder, self.options.apis.apis)

    @contextmanager
    def lend_pair(self, pair: PairInfo) -> Iterator["GpuPair"]:
        from ..device.pair import PairExecutor
        from .api.gpu_pair import GpuPair

        executor = PairExecutor(
            pair, self.options.settings, self._progress.show, lambda: self._test_name, self.scrutiny
        )
        with self._lending(executor) as compiler:
            yield GpuPair(executor, compiler, lambda: self._test_folder)

    @contextmanager
    def _lending(self, executor: "Executor | PairExecutor") -> Iterator["Compiler"]:
        from ..shader.compiler import Compiler
        from ..shader.recipe import parsed_macros

        if self._compiler is None:
            self._compiler = Compiler(
                self._cache_folder(),
                self._config.getini("mangekyo_include"),
                parsed_macros(self._config.getini("mangekyo_defines")),
                lines=self.options.sanitize or self.scrutiny.counts or bool(self.options.coverage),
                required=bool(self.options.devices),
            )
            self._config.add_cleanup(self._compiler.close)
        self.executors.append(executor)
        try:
            yield self._compiler
        finally:
            self.executors.remove(executor)
            executor.close()

    def _cache_folder(self) -> Path | None:
        try:
            return self._config.cache.mkdir("mangekyo-shaders") if hasattr(self._config, "cache") else None
        except OSError:
            return None

    @pytest.hookimpl(wrapper=True, trylast=True, specname="pytest_runtest_setup")
    def pytest_runtest_setup_skips_on_a_lack(self) -> Any:
        with _skipping_on_a_lack():
            return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if not __debug__ and self._config.getoption("assertmode") == "plain" and uses(item, DEVICE, SCORES):
            pytest.fail("--assert=plain with python -O or PYTHONOPTIMIZE runs no assert: drop either", pytrace=False)
        self._test_folder = item.path.parent
        self._test_name = item.name
        keeps_none = self.scrutiny.rehearsal or self.options.sanitize
        self.scrutiny.has_scores = uses(item, SCORES) and not (keeps_none or is_disabled(self._config))
        if self.options.seconds == math.inf and uses(item, CPU):
            pytest.skip("--gpu-time inf runs until the window is closed, and the CPU has no picture to show")

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Any:
        """What a wider fixture's jobs leave in its buffers must last, even if this test crashes or is a rehearsal."""
        value = yield
        if fixturedef.scope != "function":
            for executor in self.executors:
                executor.save_buffers()
        return value

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Any:
        # From the start, since a test's numpy work would disturb another's software device too.
        if uses(item, DEVICE):
            for executor in self.executors:
                executor.lock()
        if self.options.cooldown and not self.scrutiny.rehearsal and uses(item, DEVICE, SCORES):
            self._cool_down_for(item)
        with _skipping_on_a_lack():
            return (yield)

    def _cool_down_for(self, item: pytest.Item) -> None:
        """With the lock held, so that no other run heats the device meanwhile."""
        device, case = parameters(item).get(DEVICE), parameters(item).get(CASE)
        previous, self._group = self._group, (item.nodeid.partition("[")[0], case and case.tier, device)
        if previous not in (None, self._group) and uses(item, SCORES) and not is_disabled(self._config):
            sensors = next((each.sensors for each in self.executors if each.info == device), None)
            cool_down(self.options.cooldown, sensors, self._progress.show)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Any:
        try:
            return (yield)
        finally:
            for executor in self.executors:
                executor.end_test()

    def pytest_keyboard_interrupt(self) -> None:
        for executor in self.executors:
            executor.abandon()


RUNTIME = pytest.StashKey[Runtime]()
