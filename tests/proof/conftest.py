import shutil
import subprocess

import pytest

from pytest_mangekyo.device import probes

from ..runs.conftest import project  # noqa: F401


@pytest.fixture
def valid_probes(monkeypatch, tmp_path):
    """Holds every shader that is given probes to spirv-val, where that is installed."""
    codes, make = set(), probes.Probes.__init__

    def noting(self, *args):
        make(self, *args)
        codes.update(program.code for step in self.steps for program in probes.programs_of(step).values())

    monkeypatch.setattr(probes.Probes, "__init__", noting)
    yield
    for code in codes if shutil.which("spirv-val") else ():
        (tmp_path / "probed.spv").write_bytes(code)
        command = ["spirv-val", "--target-env", "vulkan1.3", "--scalar-block-layout", tmp_path / "probed.spv"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert not done.returncode, done.stdout + done.stderr


@pytest.fixture
def doubts(gpu, monkeypatch, valid_probes):
    """Turns the sanitizer on, and gives its reasons for review."""
    scrutiny = gpu._executor.scrutiny
    monkeypatch.setattr(scrutiny, "sanitizes", True)
    monkeypatch.setattr(scrutiny, "doubts", {})
    return scrutiny.doubts
