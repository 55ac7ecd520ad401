import itertools
import os
import signal
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from pytest_mangekyo.device.discovery import discover
from pytest_mangekyo.device.executor import Executor
from pytest_mangekyo.errors import Unsupported
from pytest_mangekyo.info import DeviceInfo
from pytest_mangekyo.plugin.api.gpu import Gpu
from pytest_mangekyo.plugin.items import DEVICE, parameters
from pytest_mangekyo.plugin.runtime import RUNTIME
from pytest_mangekyo.shader.compiler import Compiler

from .browser import browse, browser  # noqa: F401
from .planting import SOUND
from .support import ROOT

TESTS = Path(__file__).parent
#: Beside Vulkan, an API runs the tests of what its back end does. The others are of code that all share, or of windows.
FOLDERS = {
    "opengl": ("backends", "counting", "device", "images", "proof", "shaders"),
    "cuda": ("backends", "cuda"),
    "webgpu": ("backends", "device", "images", "proof", "webgpu"),
}

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and the runs that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Hundreds of child interpreters would otherwise compile the same modules again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_collection_modifyitems(config, items):
    """A planted fault is caught by a check and not by a driver, so one device will do. Sound shaders run on all."""

    def faulty_on(item):
        given = parameters(item)
        return given.get(DEVICE) if given.get("edit", SOUND) != SOUND else None

    devices = dict.fromkeys(device for device in map(faulty_on, items) if isinstance(device, DeviceInfo))
    ablest = max(devices, key=lambda device: len(device.features), default=None)
    others = devices.keys() - {ablest}
    left_out = {item for item in items if faulty_on(item) in others or _is_for_another_api(item)}
    config.hook.pytest_deselected(items=[item for item in items if item in left_out])
    items[:] = [item for item in items if item not in left_out]


def _is_for_another_api(item):
    marker, device = item.get_closest_marker("of_api"), parameters(item).get(DEVICE)
    if not isinstance(device, DeviceInfo) or TESTS not in item.path.parents:
        return False
    if marker:
        return marker.args[0] != device.api
    return device.api in FOLDERS and item.path.parent.name not in FOLDERS[device.api]


@pytest.fixture(autouse=True, scope="session")
def inner_runs_are_no_workers():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTEST_XDIST_WORKER", raising=False)
        yield


@pytest.fixture(autouse=True)
def usual_results(tmp_path_factory, monkeypatch):
    """Keeps each test from the user's own results.json. Not for the session, whose formal scores belong there."""
    root = tmp_path_factory.mktemp("data")
    monkeypatch.setenv("GPU_BENCH_DATA_DIR", str(root))
    return root / "results/results.json"


@pytest.fixture(autouse=True)
def usual_width(monkeypatch):
    """Tables fold to the terminal, whose width xdist passes on to its workers."""
    monkeypatch.setenv("COLUMNS", "100")


@pytest.fixture(autouse=True)
def own_locks(tmp_path_factory, monkeypatch):
    """The programs that a test starts never wait for a device that another worker of this run holds."""
    # This process keeps the usual folder, which is remembered from its first use.
    tempfile.gettempdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("temporary")))


@pytest.fixture(scope="session")
def compiler():
    made = Compiler()
    yield made
    made.close()


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Saves a shader under a new name, and returns its path."""
    folder, numbers = tmp_path_factory.mktemp("shaders"), itertools.count()

    def save(content, suffix=".comp"):
        path = folder / f"shader{next(numbers)}{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture(scope="session")
def glsl(write):
    """Saves a GLSL shader with groups of `size`, in which `i` is the thread's number."""

    def save(declarations, body, size="local_size_x = 64"):
        main = f"void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"
        return write(f"#version 450\n{declarations}\nlayout({size}) in;\n{main}\n")

    return save


@pytest.fixture(scope="session")
def devices():
    try:
        return discover()
    except Unsupported as absence:
        pytest.skip(str(absence))


@pytest.fixture
def fault(tmp_path, monkeypatch):
    """A file that tells every later child process how its driver should misbehave."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests/faulty_driver"), prepend=os.pathsep)
    monkeypatch.setenv("DRIVER_FAULT_FILE", str(tmp_path / "fault"))
    return tmp_path / "fault"


@pytest.fixture
def variant(gpu, compiler, request):
    """The test's device with other settings, limits or features. The test must leave `gpu` itself idle."""
    with ExitStack() as cleanup:

        def make(limits=None, info=None, **chosen):
            gpu._executor.end_test()
            device = replace(gpu.info, limits=replace(gpu.info.limits, **limits or {}), **info or {})
            usual = request.config.stash[RUNTIME].options.settings
            executor = Executor(device, replace(usual, **chosen), lambda progress: None)
            cleanup.callback(executor.connection.close)
            cleanup.callback(executor.end_test)
            return Gpu(executor, compiler, lambda: request.path.parent)

        yield make
