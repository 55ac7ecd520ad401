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
def stand_in(ptxas):
    """While it is entered, every new process takes the stand-in for cuda-bindings, and finds no Vulkan driver."""

    @contextmanager
    def entered(**settings):
        with pytest.MonkeyPatch.context() as patch:
            folder = Path(__file__).with_name("stand_in")
            patch.syspath_prepend(folder)
            patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
            patch.setenv("STAND_IN_CUDA", json.dumps({"ptxas": ptxas, **settings}))
            patch.setenv("VK_DRIVER_FILES", os.devnull)
            for name in ("VK_ADD_DRIVER_FILES", "MANGEKYO_GPU"):
                patch.delenv(name, raising=False)
            yield

    return entered
