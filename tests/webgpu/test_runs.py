"""WGSL in whole runs: on other APIs, under the rules of proof, and in `mangekyo inspect`."""

import pytest

from ..shaders.test_inspect import inspect
from .support import SAXPY

TESTS = """
    def job(gpu):
        x = np.ones(256, np.float32)
        return gpu.job("saxpy.wgsl", threads=256, x=x, y=x, a=1)

    def test_checked(gpu, score):
        timed = score(job(gpu), flops=512)
        assert timed.y == near(1 + timed.frames, ulp=0)

    def test_only_its_input(gpu, score):
        assert score(job(gpu), flops=512).x == near(1, ulp=0)
"""


@pytest.fixture
def saxpy(project):
    (project.path / "saxpy.wgsl").write_text(SAXPY)
    project.tests(TESTS)
    return project


def test_a_run_without_webgpu_fails_and_names_the_option(saxpy):
    result = saxpy.run("-k", "checked")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["E *saxpy.wgsl is WGSL, which only WebGPU runs: pass --gpu-api webgpu"])


def test_other_apis_skip_it_and_a_score_needs_what_the_shader_wrote(webgpu, saxpy):
    result = saxpy.run("--gpu-api", "vulkan,webgpu", "--gpu-time", "0.05", "-rsf")
    result.assert_outcomes(passed=1, failed=1, skipped=2)
    result.stdout.fnmatch_lines(["SKIPPED*needs: WGSL, which only WebGPU runs*", "FAILED*test_only_its_input*webgpu*"])


@pytest.mark.parametrize(
    ("option", "outcome", "line"),
    [
        ("--gpu-mutate", "passed", "*mutations of 1 test: none survived"),
        ("--gpu-sanitize", "review", "REVIEW*not sanitized: saxpy.wgsl is WGSL*"),
        ("--gpu-cov", "passed", "*saxpy.wgsl*is WGSL, which cannot be given counters*"),
        ("--gpu-count", "failed", "*saxpy.wgsl is WGSL, which --gpu-count cannot count*"),
    ],
)
def test_each_scrutiny_works_or_says_that_it_cannot(webgpu, saxpy, option, outcome, line):
    result = saxpy.run("--gpu-api", "webgpu", "-k", "checked", option)
    assert result.parseoutcomes()[outcome] == 1
    result.stdout.fnmatch_lines([line])


def test_inspect_prints_a_test_that_runs_and_refuses_what_wgpu_does(webgpu, project):
    (project.path / "saxpy.wgsl").write_text(SAXPY.replace("width = 64u", "width: u32"))
    (project.path / "typo.wgsl").write_text(SAXPY.replace("+= scalars.a", "+= 1u"))
    (project.path / "common.wgsl").write_text("fn one() -> f32 { return 1; }")
    listed = inspect(project.path, ".")
    assert (listed.returncode, listed.stdout.splitlines()[-1]) == (1, "accepted 2 of 3")
    assert listed.stdout.startswith("typo.wgsl: does not compile")
    (project.path / "test_it.py").write_text(inspect(project.path, "saxpy.wgsl").stdout)
    project.run("--gpu-api", "webgpu").assert_outcomes(passed=1)
