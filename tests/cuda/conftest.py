import os

import pytest

from pytest_mangekyo.errors import Unsupported
from pytest_mangekyo.shader.recipe import Recipe

from ..runs.conftest import Project


@pytest.fixture
def cuda(gpu):
    if gpu.info.api != "cuda":
        pytest.skip("of CUDA alone; run it with --gpu-api cuda")
    return gpu


@pytest.fixture
def expendable(cuda):
    """For a test that faults or hangs the card, after which an H100 has been unable to draw."""
    if "Stand-in" not in cuda.info.name and not os.environ.get("FAULT_THE_CARD"):
        pytest.skip("it may leave the card unable to draw; set FAULT_THE_CARD=1 to run it")


@pytest.fixture
def project(pytester, monkeypatch):
    """It needs no Vulkan device."""
    monkeypatch.delenv("MANGEKYO_GPU", raising=False)
    monkeypatch.setenv("COLUMNS", "200")
    return Project(pytester)


@pytest.fixture(scope="session")
def compiled(compiler, write):
    """The PTX of a source or of a file, from NVRTC. It needs no card."""

    def make(source, entry=None, architecture="sm_80", **options):
        path = write(source, ".cu") if isinstance(source, str) else source
        try:
            return compiler.compiled(Recipe(path, architecture=architecture, **options), entry=entry).code
        except Unsupported as lack:
            pytest.skip(str(lack))

    return make
