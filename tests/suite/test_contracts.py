"""No contract changes without a decision. The CPU's and PTX's are pinned in tests/cpu and tests/ptx."""

import importlib
import inspect
import sys
import types
from unittest import mock

import pytest

from pytest_mangekyo import Result
from pytest_mangekyo.shader.compiler import Compiler

from ..pins import cases_of, code_of, pin, reached, workloads
from ..support import ROOT

SHADERS, FAMILY = ROOT / "shaders", ROOT / "gates/inference"
TICK = "compute/count.slang"
GEMS = "render/gems.slang render/gems_pose.slang"
#: For each contract, the shaders that it runs, and a hash of those, their includes and its formal parameters.
#: If a change can move the score, give the contract a new version; then update the hash.
SHADER_CONTRACTS = {
    "cinematic_liquid_v1_py1": (f"{TICK} liquid/*.slang", "590860c2f486"),
    "cinematic_liquid_v2_physical_scene_py1": (f"{TICK} liquid/*.slang", "4aca92060242"),
    "deep_zoom_v1": ("zoom/perturbation.slang", "4dbb6677e524"),
    "fluid_v1_py1": ("render/fluid_*.slang", "14aeb711e849"),
    "gpu_burn_v1_bloom_py1": (f"{TICK} render/bloom.slang", "76ec000dafc9"),
    "gpu_burn_v3_compute_py1": ("render/gems_compute.slang render/gems_pose.slang", "258d053ecc6b"),
    "gpu_burn_v3_kaleidoscope_afr2_py1": (GEMS, "d829f9579c17"),
    "gpu_burn_v3_kaleidoscope_py1": (GEMS, "6c957c56f834"),
    "gpu_burn_v3_kaleidoscope_sfr2_py1": (GEMS, "d829f9579c17"),
    "gpu_cache_v1_py1": ("memory/chain_*.slang", "e1ba296ade04"),
    "gpu_stress_v1_py1": (f"{TICK} render/quasicrystal.slang", "9d223050cba7"),
    "inference_gpu_attention_v1": ("inference/attention*.slang", "f5f4b4584d3a"),
    "inference_gpu_matvec_v1": ("inference/matvec_*.slang inference/spread.slang", "6ea9286a3326"),
    "inference_gpu_rmsnorm_v1": ("inference/rmsnorm.slang", "cf8ecbce7866"),
    "inference_gpu_softmax_v1": ("inference/softmax.slang", "737b5fcbddfd"),
    "int8_dot_v1": ("matrix/int8_dot.slang", "693434e94417"),
    "launch_v2": (TICK, "ff550705f2c4"),
    "mandelbrot_v1": ("fractal/escape_time.hlsl", "4e49ea3b5721"),
    "matrix_v1": ("matrix/*.comp matrix/*.cu", "0f622cdceef5"),
    "membw_v3_streaming_py1": (
        "memory/re*.slang memory/read_*.cu memory/write.slang memory/copy.slang memory/check.slang",
        "654c0348db33",
    ),
    "memtest_v1": (f"{TICK} memory/memtest.slang", "1eca70ae8a1c"),
    "navrepro_v1": ("zoom/perturbation.slang", "1b30f1aca655"),
    "nbody_v1_py1": ("compute/nbody_*.slang", "9227611bb2d5"),
    "render3d_legacy_v1_py1": (f"{TICK} render/galaxy*.slang", "e62030d1243e"),
    "shared_memory_v1": ("memory/shared_memory.slang", "2fd41ea63417"),
    "stream_v1_host_py1": ("compute/stream.slang", "afeef30928d3"),
    "stream_v1_py1": ("compute/stream.slang", "d7152403c610"),
    "stream_v1_rendered_py1": (f"{TICK} compute/stream.slang render/knot.slang", "b1dd495bdab8"),
    "stress_legacy_v1_py1": (f"{TICK} render/sines.slang", "a0c80b71c243"),
    "synthpeak_v1_py2": ("compute/synthpeak_*.slang compute/packed_*.cu", "520adba9ad62"),
    "texture_v1": ("memory/texture.slang", "f2bafe3a2bd8"),
    "volumetric_experimental_v1_py1": (f"{TICK} render/nebula.slang", "f438a53d7b0f"),
}
#: The same, with the modules of the inference family that each times, and their imports.
MODULE_CONTRACTS = {
    "inference_batch_v1": ("model", "a91d4d8bf4d0"),
    "inference_decode_v1": ("decoders", "a8b4a500fbd5"),
    "inference_dflash_v1": ("drafting", "0624eea19164"),
    "inference_fork_v1": ("paged", "af1ad7a0ec6a"),
    "inference_forward_v1": ("paged raven hla", "0b8285d8446d"),
    "inference_kernel_v1": ("problems", "5e0e4da1c388"),
    "inference_mlp_v1": ("batches", "a14e6e809630"),
    "inference_prefill_v1": ("prefill", "515ca4927455"),
    "inference_quant_v1": ("codebooks", "d94f6dcbdb13"),
    "inference_simd_v1": ("simd_problems", "05254cf69463"),
    "inference_tree_v1": ("ddtree", "190e20dcd715"),
}
#: The shaders that are in no pin, and why.
UNPINNED = {
    "shaders/burn/*.comp shaders/burn/*.cu": "the burn sizes itself to each card, and nothing judges its score",
    "shaders/fractal/escape_time_*.hlsl": "only the parity gates colour their pictures, and they give no score",
    "pytest_mangekyo/**/evict.slang": "it runs outside the clock, for `cold`, which no shipped workload asks for",
}


def matching(folder, patterns):
    found = [list(folder.glob(pattern)) for pattern in patterns.split()]
    assert all(found), f"one of {patterns} matches no file"
    return [path for paths in found for path in paths]


def shipped_workloads():
    """By contract. The inference family is imported under another name and without its JIT, so it needs no numba."""
    plain = types.ModuleType("gates.inference_plain")
    plain.__path__ = [str(FAMILY)]
    jit = types.SimpleNamespace(compiled=lambda function: function, block_of=mock.Mock(), widened=None)
    sys.modules.update({plain.__name__: plain, f"{plain.__name__}.jit": jit})
    sys.modules[f"{plain.__name__}.intrinsics"] = mock.Mock()
    found = {}
    for path in sorted(ROOT.glob("gates/*/test_*.py")):
        package = plain.__name__ if path.parent == FAMILY else f"gates.{path.parent.name}"
        for test, mark in workloads(importlib.import_module(f"{package}.{path.stem}")):
            assert found.setdefault(mark.args[0], (test, mark))[0] is test, f"two tests claim {mark.args[0]}"
    return found


def test_every_contract_is_pinned_to_its_code_and_sizes():
    pinned, found = SHADER_CONTRACTS | MODULE_CONTRACTS, {}
    for contract, (_, mark) in shipped_workloads().items():
        if not contract.startswith(("cpu_", "ptx_")):
            names = pinned[contract][0]
            modules = [FAMILY / f"{name}.py" for name in names.split()]
            paths = modules if contract in MODULE_CONTRACTS else matching(SHADERS, names)
            found[contract] = (names, pin(mark, code_of(paths)))
    assert found == pinned


def test_the_pins_hold_without_numba(pytester):
    program = "import sys, pytest; sys.modules['numba'] = None; pytest.main(sys.argv[1:])"
    test = f"{__file__}::{test_every_contract_is_pinned_to_its_code_and_sizes.__name__}"
    pytester.run(sys.executable, "-c", program, test, "-pno:cacheprovider").assert_outcomes(passed=1)


def test_every_shader_is_in_a_pin_or_has_a_reason():
    sources = [path for path in SHADERS.rglob("*.*") if path.suffix not in (".spv", ".ptx")]
    sources += [path for path in ROOT.glob("pytest_mangekyo/**/*") if path.suffix in (".slang", ".hlsl", ".comp")]
    pinned = reached(path for patterns, _ in SHADER_CONTRACTS.values() for path in matching(SHADERS, patterns))
    excused = matching(ROOT, " ".join(UNPINNED))
    assert pinned.isdisjoint(excused)
    assert {path.resolve() for path in sources} == pinned | reached(excused)


class Built(Exception):
    """The workload has made the job that it would score."""


@pytest.mark.parametrize("contract", SHADER_CONTRACTS)
def test_a_workload_runs_only_shaders_of_its_pin(gpu, tmp_path, monkeypatch, contract):
    def score(job, **work):
        # Timing the job would load no other shader. A sweep has timed its own, and may go on to more.
        if not isinstance(job, Result):
            raise Built
        return job

    def compiled(self, recipe, *arguments):
        loaded.add(recipe.path.with_suffix(""))
        return load(self, recipe, *arguments)

    loaded, load = set(), Compiler.compiled
    monkeypatch.setattr(Compiler, "compiled", compiled)
    test, mark = shipped_workloads()[contract]
    pair = types.SimpleNamespace(info=gpu.info, share=lambda mode, make: make(gpu))
    fixtures = dict(gpu=gpu, gpu_pair=pair, score=score, gpu_artifacts=tmp_path, tmp_path=tmp_path)
    lacks = []
    for case in cases_of(mark, "quick"):
        given = fixtures | dict(case.values)
        try:
            test(**{name: given[name] for name in inspect.signature(test).parameters})
        except Built:
            pass
        except pytest.skip.Exception as lack:
            lacks.append(lack)
    if lacks and not loaded:
        raise lacks[0]
    assert loaded
    assert loaded <= {path.resolve().with_suffix("") for path in matching(SHADERS, SHADER_CONTRACTS[contract][0])}


@pytest.mark.parametrize(
    "files",
    [
        {"a.slang": '#include "in/b.slangh"', "in/b.slangh": '  # include "../c.slangh"', "c.slangh": "one"},
        {"a.hlsl": '#define P "c.hlsli"\n#include "b.hlsli"', "b.hlsli": "#include P", "c.hlsli": "one"},
        {"a.slang": "import in.b;", "in/b.slang": 'import "c.slang";', "in/c.slang": '#include "b.slang"\none'},
        {"a.py": "from . import b", "b.py": "def f():\n    from .in_.c import one", "in_/c.py": "one = 1"},
    ],
    ids=["includes", "macro", "slang_imports", "python_imports"],
)
def test_a_pin_follows_what_a_file_brings_in_but_not_its_comments(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    first, *_, last = (tmp_path / name for name in files)
    before, text = code_of([first]), last.read_text()
    last.write_text(text + ("\n\n# a remark" if last.suffix == ".py" else '\n\n// #include "a remark"'))
    assert code_of([first]) == before
    last.write_text(text.replace("one", "two"))
    assert code_of([first]) != before
