import pytest

from ..runs.conftest import project  # noqa: F401


@pytest.fixture
def webgpu(gpu):
    if gpu.info.api != "webgpu":
        pytest.skip("of WebGPU alone; run it with --gpu-api webgpu")
    return gpu
