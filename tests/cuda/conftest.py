import pytest

from ..runs.conftest import Project


@pytest.fixture
def cuda(gpu):
    if gpu.info.api != "cuda":
        pytest.skip("of CUDA alone; run it with --gpu-api cuda")
    return gpu


@pytest.fixture
def project(pytester, monkeypatch):
    """It needs no Vulkan device."""
    monkeypatch.delenv("MANGEKYO_GPU", raising=False)
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    monkeypatch.setenv("COLUMNS", "200")
    return Project(pytester)
