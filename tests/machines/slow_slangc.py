"""Where slangpy has no wheel, slangc on PATH compiles Slang and HLSL."""

import os
import sys
from pathlib import Path

import pytest

from pytest_mangekyo.errors import ShaderError
from pytest_mangekyo.shader.compiler import Compiler
from pytest_mangekyo.shader.recipe import Recipe

SOURCE = """\
#include "factor.h"
RWStructuredBuffer<float> y;
ByteAddressBuffer unused;
[WaveSize(%s)] [numthreads(64, 1, 1)]
void main(uint3 i : SV_DispatchThreadID) { y[i.x] *= FACTOR; }
"""


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    if sys.platform == "win32" or not Compiler()._slangpy:
        pytest.skip("the stand-in for slangc needs a shell and slangpy")
    (tmp_path / "slangc").write_text(f'#!/bin/sh\nexec "{sys.executable}" "{Path(__file__).parent}/slangc.py" "$@"')
    (tmp_path / "slangc").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    made = Compiler()
    made._slangpy = None
    return made


def test_slangc_gives_what_the_wheel_gives_and_follows_includes(compiler, on_path, tmp_path):
    (folder := tmp_path / "my shaders").mkdir()
    (folder / "scale.hlsl").write_bytes((SOURCE % 32).replace("\n", "\r\n").encode("utf-8-sig"))
    recipe, made = Recipe(folder / "scale.hlsl"), []
    for factor in (2, 3):
        (folder / "factor.h").write_text(f"#define FACTOR {factor}\n")
        made.append(on_path.compiled(recipe))
    assert made[0] != made[1] == compiler.compiled(recipe)
    assert (made[1].wave_size("main"), "unused" in made[1].declared) == (32, True)


def test_an_error_names_the_users_file_and_line(on_path, tmp_path):
    (tmp_path / "factor.h").write_text("#define TIMES 2\n")
    (tmp_path / "scale.slang").write_text(SOURCE % 32)
    with pytest.raises(ShaderError, match=rf"{tmp_path}/scale\.slang\D5"):
        on_path.spirv(tmp_path / "scale.slang")
