"""gpu.draw, with shaders as users write them."""

import numpy as np
import pytest

from pytest_mangekyo import Buffer, GpuError, ShaderError, near
from pytest_mangekyo.legacy.results.encoding import to_entry
from pytest_mangekyo.measure.schedule import Schedule

from ..support import stored

COVER = "void main() { gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1); }"
PLACE = "layout(location = 0) out vec4 colour; void main() { colour = vec4(gl_FragCoord.xy - 0.5, 0, 255) / 255; }"
MESH = """
layout(location = 0) in vec2 corner; layout(location = 1) in vec3 offset; layout(location = 2) in vec4 tint;
layout(location = 0) flat out vec4 shade;
layout(push_constant) uniform V { float scale; };
void main() { gl_Position = vec4(corner * scale + offset.xy, offset.z, 1); shade = tint; }
"""
FLAT = """
layout(location = 0) flat in vec4 shade; layout(location = 0) out vec4 colour;
layout(push_constant) uniform F { layout(offset = 4) float gain; };
void main() { colour = shade * gain; }
"""
SQUARE = np.array([[0, 0], [1, 0], [0, 1], [1, 1]], np.float32)
RED, BLUE = (255, 0, 0, 255), (0, 0, 255, 255)


@pytest.fixture(scope="module")
def stages(write):
    def save(vertex, fragment):
        return write(f"#version 450\n{vertex}", ".vert"), write(f"#version 450\n{fragment}", ".frag")

    return save


def places(width, height):
    y, x = np.mgrid[:height, :width]
    return np.dstack([x, y, 0 * x, 0 * x + 255])


def test_the_image_is_rows_by_columns_from_the_top_left(gpu, stages):
    image = gpu.draw(*stages(COVER, PLACE), size=(9, 5)).run().image
    assert image.dtype == np.uint8
    assert image == near(places(9, 5), ulp=0)


HLSL = """
cbuffer Scene : register(b0) { float4 tint; float z; };
struct Vertex { float2 place : POSITION; };
float4 VSMain(Vertex input) : SV_Position { return float4(input.place, z, 1); }
float4 PSMain() : SV_Target { return tint; }
"""


@pytest.mark.parametrize("is_marked", [False, True])
def test_one_hlsl_or_slang_file_holds_both_stages(gpu, write, is_marked):
    marked = HLSL.replace("float4 VS", '[shader("vertex")] float4 VS').replace(
        "float4 PS", '[shader("pixel")] float4 PS'
    )
    shader, entry = (write(marked, ".slang"), None) if is_marked else (write(HLSL, ".hlsl"), ("VSMain", "PSMain"))
    given = dict(size=(4, 4), topology="triangle_strip", place=SQUARE - 1, tint=(1, 0, 0, 1), z=0.5)
    image = gpu.draw(shader, entry=entry, clear=(0, 0, 1, 1), **given).run().image
    assert np.all(image[:2, :2] == RED)
    assert np.all(image[2:] == BLUE)


def squares(gpu, stages, **options):
    """A near red square, and then a far blue one that covers its last quarter."""
    given = dict(
        corner=SQUARE,
        indices=[0, 1, 2, 2, 1, 3],
        offset=np.array([[-1, -1, 0.25], [-0.5, -0.5, 0.75]], np.float32),
        tint=np.array([[1, 0, 0, 1], [0, 0, 1, 1]], np.float32),
        per_instance=["offset", "tint"],
        instances=2,
        scale=1,
        gain=1,
    )
    return gpu.draw(*stages(MESH, FLAT), **given | ({} if "image" in options else {"size": (4, 4)}) | options)


@pytest.mark.parametrize(
    ("options", "overlap"),
    [
        ({}, BLUE),
        ({"depth": True}, RED),
        ({"blend": "add", "gain": 0.2}, (51, 0, 51, 102)),
        ({"blend": "alpha", "gain": 0.6}, (37, 0, 92, 214)),
    ],
)
def test_instances_indices_depth_and_blending(gpu, stages, options, overlap):
    image = squares(gpu, stages, **options).run(frames=2).image
    assert image[1, 1] == near(overlap, atol=0 if options.get("blend") != "alpha" else 1)
    assert np.array_equal(image[..., 3] > 0, [[1, 1, 0, 0], [1, 1, 1, 0], [0, 1, 1, 0], [0, 0, 0, 0]])


@pytest.mark.parametrize("clear", [None, (0, 0, 0, 0)])
def test_a_draw_is_not_proved_by_an_image_that_was_cleared_since(gpu, stages, clear):
    image = gpu.image((4, 4))
    first, second = squares(gpu, stages, image=image), squares(gpu, stages, image=image, clear=clear)
    assert first.then(second).run().image[1, 1] == near(BLUE, atol=0)
    assert gpu._executor.output_was_read(first) == (clear is None)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_draws_share_an_image_and_its_depth(gpu, stages, dtype):
    image = gpu.image((4, 4), dtype)
    first = squares(gpu, stages, image=image, depth=True, instances=1, gain=3, clear=None)
    second = squares(gpu, stages, image=image, depth=True, gain=-2, clear=None)
    before, after = first.run(), second.run()
    assert after.image[1:3, 1].tolist() == [[3, 0, 0, 3], [0, 0, -2, -2]]
    assert not before.image[2].any()


def test_a_background_that_tests_no_depth_still_clears_it(gpu, stages):
    image = gpu.image((4, 4))
    background = gpu.draw(*stages(COVER, PLACE), image=image)
    mesh = squares(gpu, stages, image=image, depth=True, clear=None)
    assert background.then(mesh).run(frames=2).image[1, 1] == near(RED, ulp=0)
    background.run()
    assert mesh.run().image[1, 1] == near(RED, ulp=0)


def test_a_compute_pass_feeds_a_draw_and_reads_what_it_stored(gpu, stages, glsl):
    points, seen = gpu.buffer((8, 2), np.float32), gpu.buffer(8, np.uint32)
    move = glsl(
        "layout(binding = 0) buffer P { vec2 p[]; };", "if (i < 8) p[i] = (vec2(i, 0) + 0.5) / vec2(4, 0.5) - 1;"
    )
    vertex = "layout(location = 0) in vec2 p; void main() { gl_Position = vec4(p, 0, 1); gl_PointSize = 1; }"
    fragment = """layout(binding = 0) buffer S { uint seen[]; }; layout(location = 0) out uvec4 colour;
        void main() { uint x = uint(gl_FragCoord.x); seen[x] += x; colour = uvec4(4000000000u + x); }"""
    double = glsl("layout(binding = 0) buffer S { uint seen[]; };", "if (i < 8) seen[i] *= 2;")
    draw = gpu.draw(
        *stages(vertex, fragment), image=gpu.image((8, 1), np.uint32), topology="points", p=points, seen=seen
    )
    timed = gpu.job(move, threads=8, p=points).then(draw, gpu.job(double, threads=8, seen=seen)).run(frames=2)
    assert timed.seen == near(6 * np.arange(8), ulp=0)
    assert timed.image[0, :, 0] == near(4_000_000_000 + np.arange(8), ulp=0)


def test_a_long_draw_is_cut_into_bands(variant, stages):
    sliced = variant(submission_seconds=1e-6)
    job = sliced.draw(*stages(COVER, PLACE), size=(8, 70), blend="add")
    timed = job._measure(Schedule(frames=3))
    assert timed.image == near(places(8, 70), ulp=0)
    timing = timed._measurement.timing
    # Uncut, the slowest frame would be one submission. This holds however unevenly the bands are timed.
    assert timing.longest_submission < max(timing.rounds)
    assert timing.parts["render"].seconds == pytest.approx(timing.seconds)


def test_compute_and_render_are_timed_apart(gpu, score, stages, glsl, monkeypatch):
    monkeypatch.setattr(score, "_schedule", lambda: Schedule(frames=32))
    count = gpu.buffer(1, np.uint32)
    tick = gpu.job(glsl("layout(binding = 0) buffer C { uint c[]; };", "if (i == 0) c[0]++;"), threads=1, c=count)
    job = tick.then(gpu.draw(*stages(COVER, PLACE), size=(256, 256)))
    timed = score(job, by="render", flights=2, pixels=256 * 256)
    assert (timed.c[0], timed.image[7, 9, 0]) == (timed.frames, 9)
    extra = stored(score._pending.records[""])
    compute, render, frame = (extra["parts"][name]["avg"] for name in ("compute", "render", "frame"))
    assert min(compute, render) > 0
    assert compute + render == pytest.approx(frame)
    assert (extra["score"], extra["image"]) == (pytest.approx(256 * 256 / render), [256, 256])
    entry = to_entry(score._pending.records[""])
    assert [entry[f"avg{part}Ms"] / 1e3 for part in ("Compute", "Render")] == pytest.approx([compute, render])
    assert [entry[name] for name in ("resWidth", "headless", "framesInFlight", "timingSamples")] == [256, False, 2, 32]
    with pytest.raises(ValueError, match="has no render pass"):
        score(tick, name="other", by="render")
    with pytest.raises(ValueError, match="flights= must be from 1 to 16, not 17"):
        score(tick, name="other", flights=17)


def counting(gpu, glsl, body):
    shader = glsl(
        "layout(binding = 0) buffer C { uint c[]; }; layout(binding = 1) buffer O { uint o[]; };",
        body,
        size="local_size_x = 1",
    )
    return gpu.job(shader, threads=1, c=gpu.buffer(1, np.uint32, scratch=True), o=gpu.buffer(4, np.uint32))


def test_a_canary_is_compared_as_the_window_runs(variant, glsl, fault):
    fault.write_text("eager canary")
    gpu = variant()
    work = counting(gpu, glsl, "o[0] = ++c[0];")
    timed = work._measure_watched(Schedule(seconds=0.3), counting(gpu, glsl, "c[0]++; o[2] += 7;"))
    assert timed.o[0] == timed.frames
    assert timed._measurement.timing.canary_checks >= 3
    # The window is far longer than the test may take, so the failure cannot have waited for its end.
    flawed = counting(gpu, glsl, "o[2] = ++c[0] == 4 ? 6 : 7;")
    with pytest.raises(
        GpuError, match=r"after 0:00:0\d, at 20.* in 1 bit, from byte 8 on; it had been the same 2 times"
    ):
        work._measure_watched(Schedule(seconds=3600), flawed)
    with pytest.raises(GpuError, match="differs from its first run in 3 bits"):
        work._measure_watched(Schedule(seconds=0.01), counting(gpu, glsl, "if (c[0]++ == 0) o[2] = 7;"))
    with pytest.raises(ValueError, match="may share only buffers that neither writes"):
        work._measure_watched(Schedule(), work)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"size": (0, 4)}, ValueError, "size is .width, height., each at least 1"),
        ({"size": None}, TypeError, "either size="),
        ({"topology": "quads"}, ValueError, "topology= is one of triangles"),
        ({"depth": 0.5}, TypeError, "to set a shader's own `depth`, pass its block a dict"),
        ({"blend": True}, ValueError, "blend= is None or one of alpha, add"),
        ({"clear": (1, 1, 1)}, ValueError, "red, green, blue and alpha"),
        ({"topology": "points"}, ShaderError, "must write gl_PointSize"),
        ({"instances": 0}, ValueError, "instances= must be from 1"),
        ({"instances": 3}, ShaderError, "offset: it has 2 elements, but 3 instances read it"),
        ({"indices": [0, 1, 4]}, ShaderError, "corner: it has 4 elements, but an index is 4"),
        ({"vertices": SQUARE}, TypeError, "by the name of the vertex shader's input"),
        ({"vertices": {"corner": SQUARE}}, TypeError, "by the name of the vertex shader's input"),
        ({"size": None, "image": []}, TypeError, "either size="),
        ({"indices": [0, 1, -1]}, ShaderError, "whole numbers from 0 up"),
        ({"vertices": 9}, ShaderError, "only 6 indices"),
        ({"per_instance": ["tin"]}, ShaderError, "names tin, which is not an input"),
        ({"corner": SQUARE.astype(float)}, ShaderError, r"corner: its dtype is float64(.|\n)*vertex +corner"),
        ({"gian": 1}, ShaderError, "did you mean gain"),
        ({"size": (1 << 20, 1)}, pytest.skip.Exception, "maxFramebufferWidth"),
    ],
)
def test_mistakes_are_named(gpu, stages, options, error, message):
    with pytest.raises(error, match=message):
        squares(gpu, stages, **options)


def test_stages_and_images_that_do_not_fit_are_named(gpu, stages, glsl):
    with pytest.raises(ShaderError, match="reads shade at location 0, which the vertex shader does not write"):
        gpu.draw(*stages(COVER, FLAT), size=(4, 4), gain=1)
    for old, new, message in (
        ("layout(offset = 4) ", "", "the push constants scale and gain overlap"),
        ("flat in vec4 shade", "flat in ivec4 shade", "as 4 of int32, where the vertex shader writes 4 of float32"),
        ("(location = 0) flat", "(location = 1) flat", "but the vertex shader writes it at 0"),
    ):
        with pytest.raises(ShaderError, match=message):
            gpu.draw(*stages(MESH, FLAT.replace(old, new)), size=(4, 4))
    with pytest.raises(ShaderError, match="writes float32, which an image of uint32 cannot take"):
        gpu.draw(*stages(COVER, PLACE), image=gpu.image((4, 4), np.uint32))
    with pytest.raises(ShaderError, match=r"a vertex shader's name ends in \.vert or \.glsl"):
        gpu.draw(*reversed(stages(COVER, PLACE)), size=(4, 4))
    with pytest.raises(ShaderError, match="an image can be drawn into, but not bound"):
        gpu.job(glsl("layout(binding = 0) buffer P { uint p[]; };", "p[i] = 1;"), threads=64, p=gpu.image((4, 4), "u4"))


def test_a_device_with_no_graphics_queue_skips(gpu, variant, stages):
    headless = variant(info={"features": gpu.info.features - {"graphicsQueue"}})
    with pytest.raises(pytest.skip.Exception, match="needs: a graphics queue"):
        headless.draw(*stages(COVER, PLACE), size=(4, 4))


def test_an_image_is_still_a_buffer_to_its_user_but_no_shader_or_copy_takes_it(gpu, glsl):
    image = gpu.image((3, 2), np.float16)
    assert (isinstance(image, Buffer), image.shape, image.nbytes) == (True, (2, 3, 4), 48)
    with pytest.raises(ShaderError, match="an image can be drawn into, but not bound"):
        gpu.job(glsl("layout(binding = 0) buffer X { float x[]; };", "x[i] = 1;"), threads=1, x=image)
    with pytest.raises(TypeError, match="buffers, not images"):
        gpu.copy(image, gpu.buffer(image.shape, image.dtype))
