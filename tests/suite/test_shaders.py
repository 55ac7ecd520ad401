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
FILES = sorted([*SHADERS.rglob("*"), *ROOT.glob("pytest_mangekyo/**/*")])
BAKED = [path for path in FILES if path.suffix == ".spv"]
SOURCES = sorted(path for path in FILES if path.suffix in (".slang", ".hlsl", ".comp"))

#: For each contract, its shader sources and a hash of those and its formal parameters.
#: If a change can move the score, give the contract a new version; then update the hash.
CONTRACTS = {
    "cinematic_liquid_v1_py1": ("liquid/*.slang*", "b0a0e538f9d8"),
    "cinematic_liquid_v2_physical_scene_py1": ("liquid/*.slang*", "fadfa5997693"),
    "deep_zoom_v1": ("zoom/perturbation.slang", "4dbb6677e524"),
    "fluid_v1_py1": ("render/fluid*.slang*", "c259dd8d5699"),
    "gpu_burn_v1_bloom_py1": ("render/pixels.slangh render/bloom.slang", "6fcf12e7408d"),
    "gpu_burn_v3_compute_py1": ("render/pixels.slangh render/gems*.slang*", "df191c3512b9"),
    "gpu_burn_v3_kaleidoscope_afr2_py1": (
        "render/pixels.slangh render/gems.slang* render/gems_pose.slang",
        "98c26fbffbeb",
    ),
    "gpu_burn_v3_kaleidoscope_sfr2_py1": (
        "render/pixels.slangh render/gems.slang* render/gems_pose.slang",
        "98c26fbffbeb",
    ),
    "gpu_burn_v3_kaleidoscope_py1": ("render/pixels.slangh render/gems.slang* render/gems_pose.slang", "36a7b2ec0f5b"),
    "gpu_stress_v1_py1": ("render/pixels.slangh render/quasicrystal.slang", "aa410db39ac5"),
    "render3d_legacy_v1_py1": ("render/camera.slangh render/galaxy*.slang", "33624ba054dc"),
    "stream_v1_rendered_py1": ("compute/stream.slang render/camera.slangh render/knot.slang", "cc9ad26dd874"),
    "stress_legacy_v1_py1": ("render/pixels.slangh render/sines.slang", "f042314ce825"),
    "volumetric_experimental_v1_py1": ("render/pixels.slangh render/nebula.slang", "051a74bdfe3e"),
    "gpu_cache_v1_py1": ("memory/chain_*.slang", "e1ba296ade04"),
    "int8_dot_v1": ("matrix/int8_dot.slang", "693434e94417"),
    "launch_v1": ("compute/count.slang", "ff550705f2c4"),
    "mandelbrot_v1": ("fractal/escape_time.hlsli", "030f688e1a0d"),
    "matrix_v1": ("matrix/*.comp matrix/matrix.glsl", "1d09e537a77c"),
    "membw_v3_streaming_py1": (
        "memory/*.slangh memory/re*.slang memory/write.slang memory/copy.slang",
        "1f6e8e4e07d5",
    ),
    "memtest_v1": ("memory/pattern.slangh memory/memtest.slang", "af35a8b80f81"),
    "navrepro_v1": ("zoom/perturbation.slang", "1b30f1aca655"),
    "nbody_v1_py1": ("compute/nbody_*.slang", "9227611bb2d5"),
    "shared_memory_v1": ("memory/shared_memory.slang", "2fd41ea63417"),
    "stream_v1_host_py1": ("compute/stream.slang", "afeef30928d3"),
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
    assert set(BAKED) == {source.with_suffix(".spv") for source in SOURCES}


def test_the_baked_modules_are_valid_for_vulkan_1_1():
    if not shutil.which("spirv-val"):
        pytest.skip("spirv-val is not on PATH")
    for baked in BAKED:
        done = subprocess.run(["spirv-val", "--target-env", "vulkan1.1", baked], capture_output=True, text=True)
        # Debian 12's is older than cooperative matrices. The validation layer checks those when they run.
        is_too_new = baked.parent.name == "matrix" and re.search("Invalid capability operand: (6022|511.)", done.stderr)
        assert done.returncode == 0 or is_too_new, done.stderr


def shipped_workloads():
    for path in sorted(ROOT.glob("gates/*/test_*.py")):
        for member in vars(importlib.import_module(f"gates.{path.parent.name}.{path.stem}")).values():
            yield from (mark for mark in getattr(member, "pytestmark", ()) if mark.name == "workload")


def test_every_contract_is_pinned_to_its_shaders_and_sizes():
    found = {}
    for mark in shipped_workloads():
        (contract,) = mark.args
        if contract.startswith(("cpu_", "inference_", "ptx_")):  # pinned in their own folders of tests/
            continue
        pattern = CONTRACTS[contract][0]
        paths = [path for part in pattern.split() for path in sorted(SHADERS.glob(part))]
        # Comments and layout are not part of a contract.
        code = [re.sub(r"//.*|\s+", "", path.read_text()) for path in paths]
        tiers = {name: value for name, value in mark.kwargs.items() if name != "load"}
        sizes = [case.values_text for case in cases({}, contract, **tiers) if case.tier == "formal"]
        found[contract] = (pattern, hashlib.sha256(repr((code, sizes)).encode()).hexdigest()[:12])
    assert found == CONTRACTS
