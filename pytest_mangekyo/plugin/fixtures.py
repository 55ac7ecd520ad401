"""The fixtures. `gpu` and `score` rest on private ones, by which the plugin knows that a test means ours."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..errors import GpuError, explains_itself
from ..info import DeviceInfo
from . import artifacts
from .benchmark import mark_used
from .runtime import RUNTIME
from .score import Score
from .scoreboard import SCORE

if TYPE_CHECKING:
    from .api.gpu import Gpu

__tracebackhide__ = explains_itself


@pytest.fixture(scope="session")
def _mangekyo_device(request: pytest.FixtureRequest) -> DeviceInfo:
    device = getattr(request, "param", None)
    if device is None:
        raise GpuError("name `gpu` as an argument: a test that asks for it while running cannot be given devices")
    if not isinstance(device, DeviceInfo):
        raise device
    return device


# Session scope keeps the device's process from test to test, and is what hypothesis accepts.
@pytest.fixture(scope="session")
def gpu(request: pytest.FixtureRequest, _mangekyo_device: DeviceInfo) -> Iterator["Gpu"]:
    """Runs the test on each selected Vulkan device. `gpu.job(shader, threads=, ...)` makes work for it."""
    with request.config.stash[RUNTIME].lend(_mangekyo_device) as lent:
        yield lent


@pytest.fixture(scope="session")
def gpu_artifacts(request: pytest.FixtureRequest) -> Path:
    """The folder for pictures and other output: --gpu-artifacts, or else one in pytest's cache."""
    return artifacts.folder(request.config)


# Naming `benchmark` is what makes --benchmark-skip and --benchmark-only see the test.
@pytest.fixture
def _mangekyo_scores(request: pytest.FixtureRequest, benchmark: Any) -> Iterator[Score]:
    request.node.stash[SCORE] = scores = Score(request.node, request.config.stash[RUNTIME].options, benchmark)
    yield scores
    del request.node.stash[SCORE]
    mark_used(benchmark)


@pytest.fixture
def score(_mangekyo_scores: Score) -> Score:
    """`score(job, bytes=, flops=, ...)` times a job and records its rates, if the test checks it and passes."""
    return _mangekyo_scores
