"""What only OpenGL needs: shaders in its dialect of SPIR-V, and its own ways to move an image's bytes."""

import subprocess
from shutil import which

import numpy as np
import pytest

from pytest_mangekyo import GpuError
from pytest_mangekyo.backend.opengl.dialect import for_opengl
from pytest_mangekyo.errors import Unsupported
from pytest_mangekyo.job.formats import FORMATS
from pytest_mangekyo.job.plan import Geometry, ImageSpec, Program
from pytest_mangekyo.shader.cover import covering_shader
from pytest_mangekyo.shader.reflect import entry_points
from pytest_mangekyo.shader.spirv import Module, Op

from ..support import ROOT, SAXPY

pytestmark = pytest.mark.of_api("opengl")

APART = """layout(location = 0) in vec2 uv; layout(location = 0) out vec4 c;
layout(binding = 0) uniform texture2D t[2]; layout(binding = 1) uniform sampler s[2];
layout(binding = 2) uniform texture2D u;
vec4 at(texture2D own, sampler how) { return texture(sampler2D(own, how), uv); }
vec4 at(sampler2D both) { return texture(both, uv); }
void main() { c = texture(sampler2D(t[1], s[0]), uv) + texture(sampler2D(t[0], s[1]), uv) + at(u, s[1]); }"""


@pytest.mark.skipif(not which("spirv-val"), reason="needs spirv-val")
@pytest.mark.parametrize("name", ["compute/stream", "render/galaxy", "render/gems", "memory/texture", "apart", "cover"])
def test_a_lowered_shader_is_valid_and_has_nothing_that_opengl_forbids(compiler, write, name):
    apart = compiler.spirv(write(APART, ".frag"), stage="fragment")
    code = {"apart": apart, "cover": covering_shader(0)}.get(name) or (ROOT / f"shaders/{name}.spv").read_bytes()
    for stage, entry in entry_points(Module(code)):
        fragment = Program(apart, "main", ()) if name == "cover" else None
        lowered = for_opengl(Program(code, entry, ()), stage, (0,) * 4, True, fragment).code
        subprocess.run(["spirv-val", "--target-env", "spv1.3", write(lowered, ".spv")], check=True)
        assert not any(Module(lowered).every(Op.TypeSampler, Op.SampledImage, Op.SpecConstant))


def test_every_format_keeps_its_bytes(gpu):
    gpu._executor._open()
    memory, random = gpu._executor.connection.session.backend.memory, np.random.default_rng(0)
    for name in (name for name, able in gpu.info._offers.formats.items() if "sample" in able):
        texel = FORMATS[name]
        # Small positive numbers are valid in every format, and a depth of 24 bits has nothing above them.
        data = random.integers(1, 60, 2 * (texel.nbytes(12, 4, 1) + texel.nbytes(6, 2, 1)), np.uint8)
        if "D24" in name:
            data[3::4] = 0
        data = data.tobytes() + random.bytes(2 * (48 + 12) * texel.has_stencil)
        memory.add(ImageSpec(-1, name, len(data), Geometry("2d", (12, 4, 1), layers=2, levels=2), name))
        memory.write(-1, 0, data)
        assert bytes(memory.read(-1, 0, len(data))) == data, name
        memory.free(-1)


def test_a_sampler_that_cannot_be_tied_to_its_texture_is_an_error(gpu):
    source = """layout(local_size_x = 1) in; layout(binding = 0) uniform texture2D t;
    layout(binding = 1) uniform sampler s[2]; layout(binding = 2) buffer B { int n; float seen; };
    void main() { seen = textureLod(sampler2D(t, s[n]), vec2(2), 0).r; }"""
    given = dict(t=np.ones((1, 1), np.float32), s=[gpu.sampler(), gpu.sampler(wrap="border")], n=1, seen=0)
    with pytest.raises(GpuError, match="picks among different samplers for one texture"):
        gpu.job(gpu.shader(text=source), threads=1, **given).run()


def test_a_limit_of_one_stage_is_a_lack_that_is_named(gpu, variant, fault):
    fault.write_text("few storage blocks")
    source = "layout(location = 0) out vec4 c; layout(binding = 0) buffer B { vec4 v; }; void main() { c = v; }"
    device = variant()
    with pytest.raises(Unsupported, match="allows 0 storage blocks in a fragment shader, and text needs 1"):
        device.draw(device.shader(text=source), size=(1, 1), v=np.ones(4, np.float32)).run()


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("lost", "the device was lost"),
        ("bad call", r"GL_INVALID_VALUE\n.*(glDispatchCompute|work groups)"),
        ("slow dispatches", r"did not finish within 0.5 s \(--gpu-timeout\)"),
    ],
)
def test_a_fault_is_named_and_the_device_comes_back(gpu, variant, fault, write, name, reason):
    x = np.ones(4, np.float32)
    job = variant(timeout=0.5).job(write(SAXPY), threads=4, x=x, y=x, a=1)
    job.run()
    fault.write_text(name)
    with pytest.raises(GpuError, match=reason):
        job.run()
    fault.write_text("none")
    assert job.run().y.tolist() == [2] * 4


def test_a_double_is_taken_apart_and_put_together(gpu):
    source = """RWStructuredBuffer<double> d; [numthreads(1, 1, 1)] void main() {
        uint low, high; asuint(d[0], low, high); d[1] = asdouble(low + 1, high ^ 0x80000000u); }"""
    job = gpu.job(gpu.shader(text=source), threads=1, d=np.array([np.pi, 0]))
    assert job.run().d[1] == -np.nextafter(np.pi, 4)
    lowered = Module(for_opengl(job._steps[0].program, "compute", (0, 0, 0, 0), False, None).code)
    assert not list(lowered.every(Op.Bitcast))
