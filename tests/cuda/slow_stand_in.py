"""What needs the stand-in for CUDA's driver and no other card. ci/test-cuda names this file."""

import numpy as np
import pytest

from pytest_mangekyo import GpuError

from ..check.conftest import check  # noqa: F401
from .support import kernel

SMALL = [f"--gpu-set={size}" for size in ("set_mib=1", "copy_mib=1", "max_mib=1", "seconds=0.01")]


def test_a_check_needs_no_vulkan(check):  # noqa: F811
    # The peaks of a card would take a processor hours.
    done = check("-k", "not (test_peak or test_matrix or pturb)", *SMALL)
    (card,) = done.json["cards"]
    assert (done.returncode, card["id"]) == (0, "nvidia-stand-in")
    assert set(done.findings[card["id"]]) <= {("warn", "sensors")}
    assert card["scores"].keys() == {"memory read", "memory write", "upload", "download"}
    assert {score["api"] for score in card["scores"].values()} == {"cuda"}
    assert card["tested_bytes"] == 1 << 20


def test_a_card_that_computes_wrongly_fails_a_check(check, monkeypatch):  # noqa: F811
    monkeypatch.setenv("STAND_IN_CUDA", '{"edits": [["xor.b32", "or.b32"]]}')
    done = check("-k", "test_link", "--gpu-set=copy_mib=1", "--gpu-set=seconds=0.01")
    assert (done.returncode, done.json["cards"][0]["verdict"]) == (1, "fail")


def test_a_block_with_too_many_registers_is_told_what_fits(cuda):
    source, y = kernel("int* y", "y[i] = 1;").replace("void", "void __maxnreg__(128)"), np.zeros(1024, np.int32)
    assert cuda.job(cuda.shader(text=source, block=512), threads=y.size, y=y).run().y.all()
    with pytest.raises(GpuError, match="so many registers that a block may have 512 threads, and not 1024"):
        cuda.job(cuda.shader(text=source, block=1024), threads=y.size, y=y).run()


def test_an_instruction_that_the_stand_in_lacks_is_an_error(cuda):
    shader = cuda.shader(text=kernel("float* y", "*y = __fadd_rz(*y, 3);"))
    with pytest.raises(RuntimeError, match=r"the stand-in for CUDA cannot run `add\.rz\.f32"):
        cuda.job(shader, threads=1, y=np.float32([1])).run()
