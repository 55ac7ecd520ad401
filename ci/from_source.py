"""A pytest plugin that runs the shipped shaders from their sources, so that --gpu-cov knows their lines.

It also holds each instrumented module to spirv-val. ci/test-coverage uses it.
"""

import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pytest
from bake_shaders import sources

from pytest_mangekyo.shader.compiler import Compiler
from pytest_mangekyo.shader.counting.counted import CountedShader
from pytest_mangekyo.shader.recipe import Compiled, Recipe


@pytest.fixture(scope="session", autouse=True)
def _from_source() -> Iterator[None]:
    source_of = {source.resolve().with_suffix(".spv"): source.resolve() for source in sources()}
    compiled, instrumented, modules = Compiler.compiled, CountedShader.instrumented, set()

    def from_source(compiler: Compiler, recipe: Recipe, *arguments: Any) -> Compiled:
        return compiled(compiler, replace(recipe, path=source_of.get(recipe.path, recipe.path)), *arguments)

    def noted(shader: CountedShader, *arguments: Any) -> bytes:
        modules.add(code := instrumented(shader, *arguments))
        return code

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Compiler, "compiled", from_source)
        patch.setattr(CountedShader, "instrumented", noted)
        yield
    validator = shutil.which(os.environ.get("SPIRV_VAL", "spirv-val")) or pytest.fail("spirv-val is not installed")
    for code in modules:
        subprocess.run([validator, "--target-env", "vulkan1.3", "--scalar-block-layout", "-"], input=code, check=True)
