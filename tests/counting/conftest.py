from pathlib import Path

import pytest

from pytest_mangekyo.shader.compiler import Compiler
from pytest_mangekyo.shader.counting.coverage import Coverage

from ..runs.conftest import project, set_speeds

__all__ = ["project", "set_speeds"]


@pytest.fixture(scope="session")
def line_compiler():
    made = Compiler(lines=True)
    yield made
    made.close()


@pytest.fixture
def counting(gpu, line_compiler, monkeypatch):
    """The test's device, as under --gpu-count."""
    monkeypatch.setattr(gpu, "_compiler", line_compiler)
    monkeypatch.setattr(gpu._executor.scrutiny, "counts", True)
    return gpu


@pytest.fixture
def covered(gpu, line_compiler, monkeypatch):
    """Puts the test's device under --gpu-cov. Calling it gives each file's coverage so far, by the file's name."""
    monkeypatch.setattr(gpu, "_compiler", line_compiler)
    monkeypatch.setattr(gpu._executor.scrutiny, "coverage", coverage := Coverage())

    def so_far():
        gpu._executor.covering.collect()
        return {Path(file).name: own for file, own in coverage.files.items()}

    return so_far
