"""The baked SPIR-V is current and valid."""

import re
import shutil
import subprocess

import pytest

from pytest_mangekyo.errors import Unsupported

from ..support import ROOT

SHADERS = ROOT / "shaders"
FILES = sorted([*SHADERS.rglob("*"), *ROOT.glob("pytest_mangekyo/**/*")])
BAKED = [path for path in FILES if path.suffix == ".spv"]
SOURCES = sorted(path for path in FILES if path.suffix in (".slang", ".hlsl", ".comp"))


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name)
def test_the_baked_module_is_current(source, compiler):
    try:
        is_current = compiler.spirv(source) == source.with_suffix(".spv").read_bytes()
    except Unsupported as lack:
        pytest.skip(str(lack))
    assert is_current, "stale: run .venv/bin/python ci/bake_shaders.py"


def test_every_baked_module_has_a_source():
    assert set(BAKED) == {source.with_suffix(".spv") for source in SOURCES}


def test_the_baked_modules_are_valid_for_vulkan_1_1():
    if not shutil.which("spirv-val"):
        pytest.skip("spirv-val is not on PATH")
    for baked in BAKED:
        done = subprocess.run(["spirv-val", "--target-env", "vulkan1.1", baked], capture_output=True, text=True)
        # Debian 12's is older than cooperative matrices. The validation layer checks those when they run.
        is_too_new = "matrix" in baked.relative_to(ROOT).as_posix() and re.search(
            "Invalid capability operand: (6022|511.)", done.stderr
        )
        assert done.returncode == 0 or is_too_new, done.stderr
