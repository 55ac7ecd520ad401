"""`mangekyo inspect`, and what a project sets in its ini file."""

import subprocess
import sys

import pytest

from ..runs.conftest import project  # noqa: F401
from ..support import SAXPY

KERNEL = "layout(local_size_x = 4) in; layout(binding = 0) buffer W { uint w[]; }; void main() { w[0] = SIZE; }"
SHADERS = {
    "saxpy.comp": SAXPY,
    "uses the ini's.comp": f'#include "size.h"\n{KERNEL}',
    "awkward.comp": """
        #extension GL_EXT_buffer_reference : require
        layout(local_size_x = 8, local_size_y = 8) in;
        struct Body { vec3 at; mat3 turn; };
        layout(buffer_reference) buffer Far { float v[]; };
        layout(binding = 0) buffer B { uint count; Body bodies[]; } lambda;
        layout(binding = 1) uniform U { float threads; mat4 view; Far far; };
        layout(binding = 2) uniform samplerCube sky;
        layout(binding = 3, rg16f) uniform image2D frames;
        void main() {
            imageStore(frames, ivec2(0), texture(sky, lambda.bodies[0].at) * view * threads);
            far.v[0] = lambda.count++;
        }
    """,
    "kernels.compute": """
        RWByteAddressBuffer bytes; RWTexture2D<float3> picture; Texture2D<float> shade; SamplerComparisonState compare;
        [numthreads(1, 1, 1)] void Fill() { bytes.Store(0, 1); }
        [numthreads(1, 1, 1)] void Paint() { picture[uint2(0, 0)] = shade.SampleCmpLevelZero(compare, 0.5, 0.5); }
    """,
    "lit.vert": "layout(location = 0) in vec3 at; layout(location = 0) out vec3 n; "
    "void main() { gl_Position = vec4(n = at, 1); }",
    "lit.frag": "layout(location = 0) in vec3 n; layout(location = 0) out vec4 c; void main() { c = n.xyzz; }",
    "orphan.frag": "layout(location = 0) in vec3 n; layout(location = 1) flat in int k; "
    "layout(location = 0) out vec4 c; void main() { c = n.xyzz * k; }",
}


def inspect(folder, *paths):
    program = "import sys, pytest_mangekyo.cli as cli; sys.exit(cli.main())"
    command = [sys.executable, "-c", program, "inspect", *paths]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.fixture
def folder(project):  # noqa: F811
    (project.path / "common").mkdir()
    (project.path / "common/size.h").write_text("const uint SIZE = WIDTH;")
    (project.path / "pytest.ini").write_text("[pytest]\nmangekyo_include = common\nmangekyo_defines =\n WIDTH = 4\n")
    for name, source in SHADERS.items():
        (project.path / name).write_text(source)
    return project.path


def test_what_is_printed_for_shaders_is_a_test_file_that_runs(project, folder):  # noqa: F811
    done = inspect(folder, *SHADERS)
    assert (done.returncode, done.stderr) == (0, "")
    assert "# saxpy.comp: compute entry point main, in groups of 64 x 1 x 1\n" in done.stdout
    assert "    # assert result.y == near(expected, ulp=0)\n" in done.stdout
    (folder / "test_printed.py").write_text(done.stdout)
    project.run("test_printed.py", "-rs").assert_outcomes(passed=8)


def test_a_folder_is_counted_with_each_refusal_and_its_cause(folder):
    others = {
        "broken.comp": "void main() {\n nothing; }",
        "cut.spv": "\x03\x02",
        "library.glsl": "float half_of(float x) { return x / 2; }",
        "misspelt.hlsl": "void Fill(uint3 at : SV_DispatchThreadID) { nothing; }",
        "part.comp": "uint word;",
        "whole.comp": f'#include "part.comp"\n#define SIZE word\n{KERNEL}',
        "strip.geom": "",
        "notes.txt": "",
    }
    for name, source in others.items():
        (folder / name).write_text(source)
    (folder / "saxpy.spv").unlink()
    done = inspect(folder, ".")
    assert done.returncode == 1
    refused = [line.partition(":")[0] for line in done.stdout.splitlines()[:-4] if line[0] != " "]
    assert refused == ["broken.comp", "cut.spv", "misspelt.hlsl"]
    assert "broken.comp:2: 'nothing' : undeclared identifier" in done.stdout
    assert done.stdout.splitlines()[-4:] == [
        "not counted: library.glsl, which has no entry point, and which no file here includes",
        "not counted: 1 file only included by others",
        "not counted: 1 file for stages that pytest-mangekyo does not run",
        "accepted 8 of 11",
    ]


def test_bad_paths(tmp_path):
    (tmp_path / "strip.geom").touch()
    lost, geometry = inspect(tmp_path, "lost.comp"), inspect(tmp_path, "strip.geom")
    assert (lost.returncode, geometry.returncode, geometry.stdout) == (2, 1, "")
    assert "there is no file or folder lost.comp" in lost.stderr
    assert "strip.geom: it is a geometry shader" in geometry.stderr


def test_a_unittest_class_runs_on_each_device(project, devices):  # noqa: F811
    project.tests("""
import unittest

class Saxpy(unittest.TestCase):
    @pytest.fixture(autouse=True)
    def device(self, gpu):
        self.gpu = gpu

    def setUp(self):
        self.x = np.ones(64, np.float32)

    def test_right(self):
        self.assertEqual(self.gpu.job("saxpy.spv", threads=64, x=self.x, y=self.x, a=2).run().y[0], 3)

    def test_wrong(self):
        self.assertEqual(self.gpu.info.id, "")
""")
    project.run("--gpu=all").assert_outcomes(passed=len(devices), failed=len(devices))


def test_a_missing_compiler_fails_once_a_device_was_asked_for(project, monkeypatch):  # noqa: F811
    (project.path / "kernel.slang").write_text("")
    (project.path / "conftest.py").write_text("from pytest_mangekyo.shader.compiler import *\nCompiler._slangpy = None")
    project.tests('def test_it(gpu):\n    gpu.job("kernel.slang", threads=1)')
    project.run().assert_outcomes(skipped=1)
    asked = project.run("--gpu=0")
    asked.assert_outcomes(failed=1)
    asked.stdout.fnmatch_lines(["*needs slangc on PATH, or pip install*"])
