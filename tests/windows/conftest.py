import shutil

import pytest

from pytest_mangekyo.backend.settings import Settings
from pytest_mangekyo.device.discovery import discover
from pytest_mangekyo.errors import GpuError

from ..runs.conftest import project, two_devices
from .support import Scenes

__all__ = ["project", "two_devices"]


@pytest.fixture(scope="session")
def scenes(write):
    return Scenes(write)


@pytest.fixture(scope="session")
def _server():
    for module in ("glfw", "Xlib"):
        pytest.importorskip(module, reason=f'{module} is missing: pip install ".[dev]"')
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not on PATH: ci/install-packages xvfb")
    from .desktop import Desktop

    started = Desktop()
    yield started
    started.stop()


@pytest.fixture
def desktop(_server, monkeypatch):
    monkeypatch.setenv("DISPLAY", _server.name)
    return _server


@pytest.fixture(scope="session")
def renderdoc(devices):
    try:
        discover(Settings(capture_failed=True))
    except GpuError as absence:
        pytest.skip(str(absence))
    if not shutil.which("renderdoccmd"):
        pytest.skip("renderdoccmd is not on PATH: ci/install-packages renderdoc")


@pytest.fixture
def scored(score, monkeypatch):
    """Scores a job by a schedule, and returns its result and its record."""

    def by(schedule, job, **options):
        monkeypatch.setattr(score, "_schedule", lambda: schedule)
        name = str(len(score._pending.records))
        return score(job, name=name, **options), score._pending.records[name]

    return by
