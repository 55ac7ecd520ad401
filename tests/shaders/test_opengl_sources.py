"""GLSL as it is written for OpenGL runs unedited, on every API."""

import subprocess
from shutil import which

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mangekyo import ShaderError, near
from pytest_mangekyo.shader.opengl.text import Rewriter

LOOSE = """\
#version 430 core
layout(local_size_x = 4) in;
struct Light { vec3 colour; float power; };
layout(std430) buffer Out { float y[]; };
uniform float a, b[3];  // uniform float commented;
layout(location = 7) uniform mat2 turn;
uniform bool flip;
uniform Light lights[2];
uniform struct Fog { int depth; } fog;
uniform highp float gain = 2.0, unused;
#ifdef NEVER
uniform Missing absent;
#endif
layout(shared) uniform Block { float shift; };
float early() { return a; }
uniform uvec2 late;
void main() {
    uint i = gl_GlobalInvocationID.x;
    float[4] parts = float[](early() + b[2], (turn * vec2(1, 0)).y, lights[1].colour.z * lights[1].power, fog.depth);
    y[i] = (flip ? -gain : gain) * parts[i] + late.y + shift;
}
"""
GIVEN = dict(
    a=1,
    b=[0, 0, 2],
    turn=np.array([[0, 5], [5, 0]]),
    flip=True,
    lights=[dict(colour=(0, 0, 0), power=0), dict(colour=(0, 0, 3), power=4)],
    fog=dict(depth=7),
    late=(0, 100),
    shift=0.5,
)
PARTS = np.array([3, 5, 12, 7])
VERTEX = """\
#version 330 core
in vec2 corner;
out vec4 tint;
out mat2 both;
flat out int number;
out Extra { float blue; } extra;
uniform float z;
uniform float scale;
void main() {
    gl_Position = vec4(corner, z, 1);
    tint = vec4(scale, 0, 0, 1); both = mat2(0, 0, 0, 0.5); number = gl_InstanceID + 2; extra.blue = 0.25;
}
"""
FRAGMENT = """\
#version 330 core
in Extra { float blue; } given;
flat in int number;
in vec3 never_read;
in mat2 both;
in vec4 tint;
out vec4 colour;
uniform float scale;
void main() { colour = vec4(tint.r * scale, both[1][1] * number, given.blue, gl_FrontFacing); }
"""
#: Counter-clockwise to OpenGL.
CORNERS = np.array([[-1, -1], [3, -1], [-1, 3]], np.float32)


@pytest.mark.parametrize(("more", "gain"), [({}, 2), (dict(gain=3, unused=1, absent=0), 3)])
def test_loose_uniforms_are_keywords_and_keep_their_values_unless_given(gpu, write, more, gain):
    result = gpu.job(write(LOOSE), threads=4, y=np.zeros(4, np.float32), **GIVEN, **more).run()
    assert result.y == near(-gain * PARTS + 100.5, ulp=0)


def test_one_without_a_value_must_be_given(gpu, write):
    with pytest.raises(ShaderError, match="it lacks late"):
        gpu.job(write(LOOSE), threads=4, y=np.zeros(4, np.float32), **{k: v for k, v in GIVEN.items() if k != "late"})


def test_there_may_be_more_than_a_device_has_uniform_blocks(gpu, write):
    values = {f"u{number}": number for number in range(100)}
    declared = "".join(f"uniform int {name};\n" for name in values)
    source = f"#version 430\nlayout(local_size_x = 1) in;\n{declared}buffer B {{ int y[]; }};\n"
    source += f"void main() {{ y[0] = {' + '.join(f'{name} * {name}' for name in values)}; }}"
    assert gpu.job(write(source), threads=1, y=np.zeros(1, np.int32), **values).run().y[0] == 328350


def test_images_samplers_and_counters_need_no_binding(gpu, write):
    source = """#version 430
    layout(local_size_x = 2) in;
    layout(location = 3) uniform sampler2D sampler, other;
    layout(r32f) writeonly uniform image2D target;
    layout(binding = 0, offset = 0) uniform atomic_uint calls;
    void main() {
        ivec2 at = ivec2(gl_GlobalInvocationID.xy);
        imageStore(target, at, texelFetch(sampler, at, 0) - texelFetch(other, at, 0));
        atomicCounterIncrement(calls);
    }"""
    images = dict(sampler=np.float32([[5, 7]]), other=np.float32([[1, 2]]), target=np.float32([[0, 0]]))
    result = gpu.job(write(source), threads=(2, 1), calls=np.zeros((), np.uint32), **images).run()
    assert (result.target.tolist(), result.calls) == ([[4, 5]], 2)


@pytest.mark.parametrize(
    ("member", "factor", "more"), [("float shine;", "material.shine", dict(shine=2)), ("", "2", {})]
)
def test_a_struct_may_hold_samplers(gpu, write, member, factor, more):
    source = f"""#version 330
    struct Material {{ sampler2D diffuse, specular; {member} }};
    uniform Material material;
    out vec4 c;
    void main() {{ c = texture(material.diffuse, vec2(0)) - {factor} * texture(material . specular, vec2(0)); }}"""
    material = dict(diffuse=np.float32([[7]]), specular=np.float32([[2]]), **more)
    job = gpu.draw(write(source, ".frag"), image=np.zeros((1, 1, 4), np.float32), material=material)
    assert job.run().image[0, 0, 0] == 3


def test_a_draw_links_by_name_and_has_opengls_depth_and_winding(gpu, write):
    shaders, image = (write(VERTEX, ".vert"), write(FRAGMENT, ".frag")), np.zeros((2, 2, 4), np.float32)
    job = gpu.draw(*shaders, image=image, depth=True, corner=CORNERS, z=-0.5, scale=3).raster(cull="back")
    result = job.run()
    assert result.image == near(np.broadcast_to([9, 1, 0.25, 1], image.shape), atol=1e-6)
    assert result.depth == near(np.full((2, 2), 0.25), atol=1e-6)


def test_one_that_is_named_like_an_argument_of_draw_is_given_in_a_dict(gpu, write):
    shaders = (
        write(VERTEX, ".vert"),
        write(FRAGMENT.replace("float scale", "float size = 1").replace("scale", "size"), ".frag"),
    )
    job = gpu.draw(*shaders, image=np.zeros((1, 1, 4), np.float32), corner=CORNERS, loose=dict(z=0, scale=3, size=5))
    assert job.run().image[0, 0, 0] == 15


def test_an_input_without_a_namesake_does_not_take_another_output(gpu, write):
    shaders = write(VERTEX, ".vert"), write(FRAGMENT.replace("tint", "tnit"), ".frag")
    with pytest.raises(ShaderError, match="reads tnit, and the vertex shader has no output of that name"):
        gpu.draw(*shaders, size=(2, 2), corner=CORNERS, z=0, scale=1)


@pytest.mark.parametrize("version", ["#version 120", "#version 100", ""])
def test_the_oldest_glsl(gpu, write, version):
    precision = "#ifdef GL_ES\nprecision mediump float;\n#endif"
    vertex = "attribute vec2 p; varying vec2 uv; void main() { uv = p / 2. + .5; gl_Position = vec4(p, 0, 1); }"
    fragment = "varying vec2 uv; uniform sampler2D photo;\nvoid main() { gl_FragColor = texture2D(photo, uv); }"
    shaders = write(f"{version}\n{vertex}", ".vert"), write(f"{version}\n{precision}\n{fragment}", ".frag")
    photo = np.arange(24, dtype=np.uint8).reshape(2, 3, 4) * 10
    assert gpu.draw(*shaders, size=(3, 2), p=CORNERS, photo=photo).run().image == near(photo, atol=0)


def test_a_fragment_shader_for_webgl_draws_alone(gpu, write):
    source = "#version 300 es\nprecision highp float; in vec2 uv; out vec4 c; uniform float k;"
    job = gpu.draw(write(source + "void main() { c = vec4(uv, k, 1); }", ".frag"), size=(2, 1), k=1)
    assert job.run().image == near([[[64, 128, 255, 255], [191, 128, 255, 255]]], atol=1)


def test_an_error_keeps_its_line(compiler, write):
    with pytest.raises(ShaderError, match=r"shader\d+\.comp:7: 'nothing' : undeclared"):
        compiler.spirv(write("#version 430\nuniform\n float /* a\n*/ a,\n b;\nvoid main() {\n nothing; }"))


def test_a_shader_for_vulkan_that_forgets_a_binding_is_told_so(compiler, write):
    source = "#version 450\nlayout(push_constant) uniform P { int a; }; buffer B { int y[]; }; void main() {}"
    with pytest.raises(ShaderError, match=r"require layout\(binding=X\)"):
        compiler.spirv(write(source))


@pytest.mark.skipif(not which("spirv-val"), reason="needs spirv-val")
@pytest.mark.parametrize(("source", "stage"), [(LOOSE, "compute"), (VERTEX, "vertex"), (FRAGMENT, "fragment")])
def test_the_spirv_is_valid(compiler, write, source, stage):
    code = write(compiler.spirv(write(source, ".glsl"), stage=stage), ".spv")
    subprocess.run(["spirv-val", "--target-env", "vulkan1.1", code], check=True)


WORDS = [
    "uniform",
    "in",
    "out",
    "varying",
    "layout(",
    "struct",
    "float",
    "a",
    "struct a {",
    "sampler2D",
    "gl_FragColor",
    "#if 1",
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*WORDS, "/*", "*/", "//", *"\n\n;;{}()[],="]), max_size=24))
def test_no_text_breaks_the_rewriter_or_moves_its_last_line(words):
    text = '#line 1 "a"\n' + " ".join(words) + "\n"
    rewritten = Rewriter("fragment", ()).rewritten(text)
    # A line that is added comes with a #line.
    assert rewritten.count("\n") - rewritten.count("\n#line") * 2 == text.count("\n")
