"""The baked SPIR-V is current, and no contract changes without a decision."""

import hashlib
import importlib
import re
import shutil
import subprocess

import pytest

from pytest_mangekyo.errors import Unsupported
from pytest_mangekyo.plugin.cases import cases

from ..support import ROOT

SHADERS = ROOT / "shaders"
SOURCES = sorted(path for path in SHADERS.rglob("*") if path.suffix in (".slang", ".hlsl"))

#: For each contract, its shader sources and a hash of those and its formal parameters.
#: If a change can move the score, give the contract a new version; then update the hash.
CONTRACTS = {
    "deep_zoom_v1": ("zoom/perturbation.slang", "4dbb6677e524"),
    "mandelbrot_v1": ("fractal/escape_time.hlsli", "030f688e1a0d"),
    "navrepro_v1": ("zoom/perturbation.slang", "1b30f1aca655"),
    "nbody_v1_py1": ("compute/nbody_*.slang", "9227611bb2d5"),
    "stream_v1_py1": ("compute/stream.slang", "d7152403c610"),
    "synthpeak_v1_py1": ("compute/synthpeak*.slang*", "0006207ca205"),
}


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name)
def test_the_baked_module_is_current(source, compiler):
    try:
        is_current = compiler.spirv(source) == source.with_suffix(".spv").read_bytes()
    except Unsupported as lack:
        pytest.skip(str(lack))
    assert is_current, "stale: run .venv/bin/python ci/bake_shaders.py"


def test_every_baked_module_has_a_source():
    assert sorted(SHADERS.rglob("*.spv")) == [source.with_suffix(".spv") for source in SOURCES]


def test_the_baked_modules_are_valid_for_vulkan_1_1():
    if not shutil.which("spirv-val"):
        pytest.skip("spirv-val is not on PATH")
    for baked in SHADERS.rglob("*.spv"):
        assert subprocess.run(["spirv-val", "--target-env", "vulkan1.1", baked]).returncode == 0


def shipped_workloads():
    for path in sorted(ROOT.glob("gates/*/test_*.py")):
        for member in vars(importlib.import_module(f"gates.{path.parent.name}.{path.stem}")).values():
            yield from (mark for mark in getattr(member, "pytestmark", ()) if mark.name == "workload")


def test_every_contract_is_pinned_to_its_shaders_and_sizes():
    found = {}
    for mark in shipped_workloads():
        (contract,) = mark.args
        pattern = CONTRACTS[contract][0]
        # Comments and layout are not part of a contract.
        code = [re.sub(r"//.*|\s+", "", path.read_text()) for path in sorted(SHADERS.glob(pattern))]
        sizes = [case.values_text for case in cases({}, contract, **mark.kwargs) if case.tier == "formal"]
        found[contract] = (pattern, hashlib.sha256(repr((code, sizes)).encode()).hexdigest()[:12])
    assert found == CONTRACTS
