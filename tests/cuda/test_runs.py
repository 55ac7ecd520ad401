"""CUDA in whole runs."""

import re

import pytest

from ..support import ROOT
from .support import SAXPY, kernel

ON_CUDA = ("--gpu-api", "cuda", "--gpu-no-results")
BRIEFLY = (*ON_CUDA, "--gpu-time", "0.05")
TESTS = """
    def job(gpu, shader="saxpy.cu"):
        x = np.ones(1024, np.float32)
        return gpu.job(shader, threads=1024, x=x, y=x, a=1)

    def test_checked(gpu, score):
        timed = score(job(gpu), flops=2048)
        assert timed.y == near(1 + timed.frames, ulp=0)

    def test_only_its_input(gpu, score):
        assert score(job(gpu), flops=2048).x == near(1, ulp=0)

    def test_astray(gpu):
        job(gpu, "astray.cu").run()

    def test_endless(gpu):
        job(gpu, "endless.cu").run()

    def test_cold(gpu, score):
        timed = score(job(gpu), cold=True, flops=2048)
        assert timed.y == near(1 + timed.frames, ulp=0)

    def test_tuned(gpu, score):
        def check(result, block):
            assert result.y == near(1 + result.frames, ulp=0)

        make = lambda block: job(gpu, gpu.shader("saxpy.cu", block=block))
        tuned = score.tune(make, [dict(block=32), dict(block=256)], check=check, flops=2048)
        check(tuned.result, **tuned.best)
"""


@pytest.fixture
def kernels(project):
    parameters = "float* x, volatile float* y, float a"
    # Only its code shows that x is an input.
    (project.path / "saxpy.cu").write_text(SAXPY.replace("const ", ""))
    (project.path / "astray.cu").write_text(kernel(parameters, "y[i + (1ull << 40)] = a;"))
    (project.path / "endless.cu").write_text(kernel(parameters, "while (y[i] > 0) {}"))
    project.tests(TESTS)
    return project


@pytest.mark.of_api("cuda")
def test_each_fault_costs_one_case_and_a_score_needs_what_the_kernel_wrote(expendable, kernels):
    result = kernels.run(*BRIEFLY, "--gpu-timeout", "2", "-rf")
    assert result.parseoutcomes()["failed"] == 3
    assert sum(result.parseoutcomes().get(word, 0) for word in ("passed", "review", "reviews")) == 3
    result.stdout.fnmatch_lines(
        ["E *astray.cu failed: an illegal memory access*", "E *endless.cu did not finish within 2 s*"]
    )
    result.stdout.fnmatch_lines(["FAILED*test_only_its_input*-cuda*", "FAILED*test_astray*", "FAILED*test_endless*"])


@pytest.mark.of_api("cuda")
@pytest.mark.parametrize(
    ("option", "status", "line"),
    [
        ("--gpu-mutate", 0, "*mutations of 1 test: none survived"),
        ("--gpu-sanitize", 0, "REVIEW*not sanitized: saxpy.cu is PTX*"),
        ("--gpu-cov", 0, "*saxpy.cu*is PTX, which cannot be given counters*"),
        ("--gpu-count", 1, "*saxpy.cu is PTX, which --gpu-count cannot count*"),
    ],
)
def test_each_scrutiny_works_or_says_that_it_cannot(cuda, kernels, option, status, line):
    result = kernels.run(*ON_CUDA if option == "--gpu-count" else BRIEFLY, "-k", "checked", option)
    assert result.ret == status
    result.stdout.fnmatch_lines([line])


@pytest.mark.of_api("cuda")
def test_the_manuals_example_passes(cuda, project):
    source, test = re.findall(r"```(?:cuda|python)\n(.*?)```", (ROOT / "docs/cuda.md").read_text(), re.DOTALL)[:2]
    (project.path / "saxpy.cu").write_text(source)
    (project.path / "test_saxpy.py").write_text(test)
    result = project.run(*BRIEFLY)
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*checked scores on *-cuda *", "* GB/s *compared*"])


def test_a_run_without_cuda_fails_and_names_the_option(kernels, devices):
    result = kernels.run("-k", "checked")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["E *saxpy.cu is a CUDA kernel, which only CUDA runs: pass --gpu-api cuda"])


def test_without_a_card_asking_for_cuda_is_a_usage_error(kernels, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    result = kernels.run("--gpu-api", "cuda")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["ERROR: --gpu-api cuda: CUDA needs an NVIDIA card, and NVIDIA's driver *"])
