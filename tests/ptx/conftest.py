import json
import os
import shutil
import sysconfig
from contextlib import contextmanager
from pathlib import Path

import pytest

from ..support import ROOT

OUTSIDE = ROOT.parent / "shared/outside/ptx/InputSpecs.txt"


@pytest.fixture(scope="session")
def original_spec():
    if not OUTSIDE.is_file():
        pytest.skip("the original's InputSpecs.txt is not beside this checkout")
    return OUTSIDE


@pytest.fixture(scope="session")
def ptxas():
    from_wheel = Path(sysconfig.get_path("platlib"), "nvidia/cu13/bin")
    found = shutil.which("ptxas", path=from_wheel) or shutil.which("ptxas")
    return found or pytest.skip("there is no ptxas: pip install --no-deps nvidia-cuda-nvcc==13.0.88")


@pytest.fixture(scope="session")
def stand_in(ptxas, tmp_path_factory):
    """While it is entered, every new process takes the stand-in for cuda-bindings, and finds no Vulkan driver."""
    cache = tmp_path_factory.mktemp("assembled")

    @contextmanager
    def entered(**settings):
        with pytest.MonkeyPatch.context() as patch:
            folder = ROOT / "tests/cuda/stand_in"
            patch.syspath_prepend(folder)
            patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
            # Its CUDA is newer than any ptxas that the tests run with, as CUDA 12.6 was than its PTX.
            usual = {"ptxas": ptxas, "cards": [["NVIDIA Stand-in", 90]], "version": 13020}
            patch.setenv("STAND_IN_CUDA", json.dumps(usual | settings))
            patch.setenv("STAND_IN_CUDA_CACHE", str(cache))
            patch.setenv("VK_DRIVER_FILES", os.devnull)
            for name in ("VK_ADD_DRIVER_FILES", "MANGEKYO_GPU"):
                patch.delenv(name, raising=False)
            yield

    return entered
