"""The manual's `python` blocks pass. Those on images, tuning and CUDA run beside their own tests."""

import pytest

from ..runs.conftest import project  # noqa: F401
from .pages import save_examples


def passes(project, pages, *arguments):  # noqa: F811
    tests = sum(save_examples(f"docs/{page}.md", project.path) for page in pages)
    result = project.run("--strict-markers", "--benchmark-max-time=0.05", *arguments)
    assert result.ret == 0
    assert result.parseoutcomes()["passed"] == tests >= len(pages)


def test_the_examples_pass(project):  # noqa: F811
    passes(project, ["shaders", "sources", "drawing", "scores", "proof"])


def test_the_example_in_wgsl_passes(project):  # noqa: F811
    pytest.importorskip("wgpu")
    passes(project, ["webgpu"], "--gpu-api=webgpu")
