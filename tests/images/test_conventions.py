"""What the APIs do differently by nature, and each back end must hide. CI runs these on all of them."""

import numpy as np
import pytest

from pytest_mangekyo import near

COVER = "gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1);"
TEXELS = np.float32([[1, 3]])


@pytest.fixture
def draw(gpu, write):
    def drawn(vertex, fragment, shape=(2, 2), **options):
        shaders = write(vertex, ".vert"), write(f"layout(location = 0) out vec4 c; {fragment}", ".frag")
        return gpu.draw(*shaders, image=np.zeros((*shape, 4), np.float32), **options)

    return drawn


@pytest.fixture
def sampled(gpu):
    """What `seen` holds after a shader with these parts, whose textures and samplers are apart."""

    def run(declared, value, **given):
        source = f"layout(local_size_x = 1) in; layout(binding = 9) buffer Out {{ vec4 seen; }}; {declared}"
        shader = gpu.shader(text=f"{source} void main() {{ seen = vec4({value}); }}", language="glsl")
        return gpu.job(shader, threads=1, seen=np.zeros(4, np.float32), **given).run().seen.tolist()

    return run


def test_one_texture_with_two_samplers_and_with_none(gpu, sampled):
    declared = "layout(binding = 0) uniform texture2D t; layout(binding = 1) uniform sampler a; "
    declared += (
        "layout(binding = 2) uniform sampler b;\n#define AT(s) textureLod(sampler2D(t, s), vec2(1.25, 0), 0).r\n"
    )
    value = "AT(a), AT(b), texelFetch(sampler2D(t, a), ivec2(1, 0), 0).r, textureSize(sampler2D(t, b), 0).x"
    samplers = dict(a=gpu.sampler(filter="nearest", wrap="repeat"), b=gpu.sampler(filter="nearest"))
    assert sampled(declared, value, t=TEXELS, **samplers) == [1, 3, 3, 2]


def test_textures_and_a_sampler_that_are_passed_to_a_function(gpu, sampled):
    declared = """layout(binding = 0) uniform texture2D t; layout(binding = 1) uniform texture2D u;
    layout(binding = 2) uniform sampler s;
    float at(texture2D own, sampler how, float x) { return textureLod(sampler2D(own, how), vec2(x, 0), 0).r; }"""
    given = dict(t=TEXELS, u=10 * TEXELS, s=gpu.sampler(filter="nearest", wrap="repeat"))
    assert sampled(declared, "at(t, s, 1.25), at(u, s, 1.25), at(u, s, 0.75), 0", **given) == [1, 10, 30, 0]


def test_hlsl_samples_and_loads(gpu):
    source = """Texture2D<float> t; SamplerState s; RWStructuredBuffer<float> seen;
    [numthreads(1, 1, 1)] void main() {
    seen[0] = t.SampleLevel(s, float2(1.25, 0), 0); seen[1] = t.Load(int3(1, 0, 0)); }"""
    given = dict(t=TEXELS, s=gpu.sampler(filter="nearest", wrap="repeat"), seen=np.zeros(2, np.float32))
    assert gpu.job(gpu.shader(text=source), threads=1, **given).run().seen.tolist() == [1, 3]


def test_y_grows_with_the_row_and_flat_values_are_the_first_vertexs(draw):
    vertex = f"layout(location = 0) flat out int first; void main() {{ {COVER} first = gl_VertexIndex + 5; }}"
    fragment = """layout(location = 0) flat in int first;
    void main() { c = vec4(gl_FragCoord.y, dFdy(gl_FragCoord.y), first, 0); }"""
    assert draw(vertex, fragment).run().image[:, 0, :3].tolist() == [[0.5, 1, 5], [1.5, 1, 5]]


def test_an_input_may_take_the_start_of_a_longer_output(draw):
    vertex = f"""layout(location = 0) out vec4 a; layout(location = 1) out vec3 b;
    void main() {{ {COVER} a = vec4(1, 0, 3, 4); a.y = 2; b = a.wzy; if (gl_VertexIndex < 9) return; b.x = 0; }}"""
    fragment = "layout(location = 0) in vec2 a; layout(location = 1) in float b; void main() { c = vec4(a, b, 0); }"
    assert draw(vertex, fragment).run().image[0, 0] == near([1, 2, 4, 0], atol=1e-6)


def test_a_clip_distance_clips_its_own_draw_alone(draw):
    clipping = f"out float gl_ClipDistance[1]; void main() {{ {COVER} gl_ClipDistance[0] = gl_Position.x; }}"
    fragment = "void main() { c = vec4(1); }"
    assert draw(clipping, fragment).run().image[0, :, 0].tolist() == [0, 1]
    assert draw(f"void main() {{ {COVER} }}", fragment).run().image[0, :, 0].tolist() == [1, 1]


@pytest.mark.parametrize(("viewport", "is_front"), [((0, 0, 2, 2), 0), ((0, 2, 2, -2), 1)])
def test_a_flipped_viewport_flips_the_picture_and_the_winding(draw, viewport, is_front):
    vertex = f"layout(location = 0) out float y; void main() {{ {COVER} y = gl_Position.y; }}"
    fragment = "layout(location = 0) in float y; void main() { c = vec4(y, gl_FrontFacing, 0, 0); }"
    image = draw(vertex, fragment).raster(viewport=viewport).run().image
    assert image[0, 0, :2] == near([is_front - 0.5, is_front], atol=1e-6)


def test_draw_commands_count_from_their_first_instance_and_from_a_part_of_the_indices(gpu, draw):
    vertex = f"layout(location = 0) flat out int n; void main() {{ {COVER} n = gl_InstanceIndex; }}"
    fragment = "layout(location = 0) flat in int n; void main() { c = vec4(n); }"
    # The lavapipe of Mesa 22 forgets where the indices of a draw command start.
    start = 0 if gpu.info.api != "opengl" and "Mesa 22." in gpu.info.driver_version else 4
    indices = gpu.buffer(np.uint32([0] * start + [0, 0, 1, 2]))[start:]
    assert draw(vertex, fragment, indices=indices, vertices=np.uint32([3, 2, 1, 0, 7])).run().image[0, 0, 0] == 8


def test_a_large_point_has_its_origin_at_the_top_left(gpu, draw):
    if "largePoints" not in gpu.info.features:
        pytest.skip(f"{gpu.info.id} lacks largePoints")
    vertex = "void main() { gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 2; }"
    job = draw(vertex, "void main() { c = vec4(gl_PointCoord, 0, 0); }", topology="points", vertices=1)
    assert job.run().image[0, 1, :2] == near([0.75, 0.25], atol=0.01)
