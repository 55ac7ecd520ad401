"""Draws: their outputs, their raster state, and what they hand to the next pass."""

import functools

import numpy as np
import pytest

from pytest_mangekyo import ShaderError, near

SOURCE = "layout(binding = 0) uniform sampler2D source;"
FETCH = "c = texelFetch(source, ivec2(gl_FragCoord.xy), 0);"
WHITE = "c = vec4(1);"


def cover(depth=0.5):
    """Clockwise on the picture."""
    return np.float32([[-1, -1, depth], [3, -1, depth], [-1, 3, depth]])


def left_half(depth=0.5):
    return np.float32([[0, -9, depth], [0, 9, depth], [-9, 0, depth]])


def top_row(image):
    return image[0, :, 0].tolist()


@pytest.mark.parametrize(
    ("suffix", "source"),
    [
        (".frag", "layout(location = 3) in vec2 uv; layout(location = 0) out vec4 c; void main() { c = uv.xyxy; }"),
        (".frag", "float4 main(float4 at : SV_Position, float2 uv : TEXCOORD0) : SV_Target { return uv.xyxy; }"),
        (".slang", '[shader("fragment")] float4 paint(float2 uv) : SV_Target { return uv.xyxy; }'),
    ],
)
def test_a_fragment_shader_alone_gets_its_uv(gpu, write, suffix, source):
    image = gpu.draw(write(source, suffix), image=np.zeros((2, 4, 4), np.float32)).run().image
    assert image[1, :, :2] == near([[u, 0.75] for u in (0.125, 0.375, 0.625, 0.875)], atol=1e-6)


def test_every_output_comes_back_by_its_name(gpu, paint):
    outputs = "layout(location = 0) out vec4 c; layout(location = 2) out vec2 speed; layout(location = 3) out uint id;"
    body = "c = vec4(0.2); speed = vec2(-3, 4); id = 70000;"
    result = paint(
        body, outputs=outputs, image={"speed": np.zeros((2, 2, 2), np.float16), "c": gpu.image((2, 2))}
    ).run()
    found = [result[name][1, 1].tolist() for name in ("image", "c", "speed", "output_2", "id")]
    assert found == [[51] * 4, [51] * 4, [-3, 4], [-3, 4], 70000]
    with pytest.raises(ShaderError, match="image= names sped, and the fragment shader's outputs are c, speed, id"):
        paint(body, outputs=outputs, image={"sped": gpu.image((2, 2))})


def test_colour_and_depth_feed_a_draw_and_a_dispatch(gpu, paint, glsl):
    colour, depth = gpu.texture((1, 4, 4), np.float16), gpu.texture((1, 4), format="depth")
    first = paint("c = vec4(3);", corner=left_half(0.25), image=colour, depth=depth)
    second = paint(FETCH, SOURCE, image=np.zeros((1, 4, 4), np.float32), source=colour)
    copy = glsl(
        SOURCE + "layout(binding = 1) buffer Out { float z[]; };",
        "z[i] = texelFetch(source, ivec2(i, 0), 0).r;",
        "local_size_x = 4",
    )
    job = first.then(second, gpu.job(copy, threads=4, source=depth, z=np.zeros(4, np.float32)))
    result = job.run(2)
    assert top_row(result.image) == [3, 3, 0, 0]
    assert result.z.tolist() == [0.25, 0.25, 1, 1]
    assert gpu._executor.output_was_read(job)
    with pytest.raises(ShaderError, match="a draw cannot read what it fills"):
        paint(FETCH, SOURCE, image=colour, source=colour)


def test_an_input_attachment(gpu, paint):
    declared = "layout(input_attachment_index = 0, binding = 0) uniform subpassInput before;"
    job = paint("c = 1 - subpassLoad(before);", declared, size=(2, 1), before=np.full((1, 2, 4), 55, np.uint8))
    assert top_row(job.run().image) == [200, 200]


def test_layers_and_levels_are_drawn_into_apart(gpu, paint):
    layers = gpu.texture((2, 4, 4, 4), np.uint8, mips=2)
    result = paint("c = vec4(0.2);", image=layers[1].level(1)).then(paint(WHITE, image=layers[0])).run()
    assert result[layers][:, 0, 0, 0].tolist() == [255, 0]
    assert result[layers.level(1)][:, 1, 1, 0].tolist() == [0, 51]


@pytest.mark.parametrize("format", ["depth", "depth16", "d32s8"])
def test_a_vertex_shader_alone_draws_depth(gpu, write, format):
    vertex = write("layout(location = 0) in vec3 at; void main() { gl_Position = vec4(at, 1); }", ".vert")
    job = gpu.draw(vertex, at=left_half(0.2), depth=gpu.texture((2, 4), format=format))
    assert job.run().depth == near([[0.2, 0.2, 1, 1]] * 2, atol=2**-16)


def test_depth_comparison_writing_and_bias(gpu, paint):
    image = gpu.image((4, 1))

    def drawn(shade, corner, clear=None, **depth):
        result = paint(f"c = vec4({shade}) / 255;", image=image, corner=corner, clear=clear, depth=depth).run()
        return top_row(result.image), result.depth[0].tolist()

    first = paint(WHITE, image=image, corner=left_half(), depth=dict(compare="greater", clear=0.25)).run()
    assert first.depth[0].tolist() == [0.5, 0.5, 0.25, 0.25]
    assert drawn(2, cover(0.375), write=False) == ([2, 2, 0, 0], [0.5, 0.5, 0.25, 0.25])
    assert drawn(3, cover(0.5))[0] == [2, 2, 0, 0]
    assert drawn(4, cover(0.5), bias=-16)[0] == [4, 4, 0, 0]


def test_a_stencil_masks_a_later_draw(gpu, paint):
    image = gpu.image((4, 1))
    marking = dict(compare=None, stencil=dict(reference=5, on_pass="replace", clear=2))
    testing = dict(compare=None, stencil=dict(reference=5, compare="not_equal", on_fail="invert", write_mask=15))
    mark = paint("c = vec4(0.2);", image=image, corner=left_half(), depth=marking)
    result = mark.then(paint(WHITE, image=image, corner=cover(), depth=testing, clear=None)).run()
    assert (top_row(result.image), result.stencil.tolist()) == ([51, 51, 255, 255], [[10, 10, 2, 2]])


@pytest.mark.parametrize(
    ("state", "row"),
    [
        (dict(cull="front"), [1, 1, 1, 1]),
        (dict(cull="back"), [0, 0, 0, 0]),
        (dict(cull="back", front="cw"), [1, 1, 1, 1]),
        (dict(scissor=(1, 0, 2, 9)), [0, 1, 1, 0]),
        (dict(viewport=(2, 0, 2, 2)), [0, 0, 1, 1]),
        (dict(viewport=(0, 2, 4, -2), cull="back"), [1, 1, 1, 1]),
    ],
)
def test_culling_viewport_and_scissor(paint, state, row):
    assert top_row(paint(WHITE, size=(4, 2), corner=cover()).raster(**state).run().image // 255) == row


@pytest.mark.parametrize(
    ("blend", "expected"),
    [
        (dict(src="dst_color", dst="zero"), [2, 2, 2, 0.125]),
        (dict(src="one", dst="one", op="reverse_subtract", op_alpha="max"), [3.5, 3.5, 3.5, 0.5]),
        (dict(src="constant_color", dst="one_minus_src_alpha", constant=(1, 0, 0.5, 0)), [3.5, 3, 3.25, 0.375]),
    ],
)
def test_blend_factors(gpu, paint, blend, expected):
    job = paint(
        "c = vec4(0.5, 0.5, 0.5, 0.25);", image=gpu.image((1, 1), np.float16), clear=(4, 4, 4, 0.5), blend=blend
    )
    assert job.run().image[0, 0].tolist() == expected


def test_samples_are_averaged_or_fetched(gpu, paint, sample):
    image = gpu.texture((1, 3, 4), np.uint8, samples=4)
    # The edge halves the middle pixel.
    assert top_row(paint(WHITE, image=image, corner=left_half(), depth=True).run().image) == near([255, 128, 0], atol=1)
    each = ", ".join(f"texelFetch(t, ivec2(1, 0), {number}).r" for number in range(4))
    assert sample("sampler2DMS t", each, image).tolist() == [1, 0, 1, 0]


@pytest.fixture
def coloured(gpu, write):
    vertex = write(
        "layout(location = 0) in vec3 at; layout(location = 1) in vec4 tint; layout(location = 0) out vec4 shade;"
        "void main() { gl_Position = vec4(at, 1); shade = tint; }",
        ".vert",
    )
    fragment = write("layout(location = 0) in vec4 s; layout(location = 0) out vec4 c; void main() { c = s; }", ".frag")
    return lambda **options: top_row(gpu.draw(vertex, fragment, size=(4, 1), **options).run().image)


def test_vertices_may_be_interleaved_and_normalised(gpu, coloured):
    mesh = np.zeros(3, [("unused", np.float32), ("tint", np.uint8, 4), ("at", np.float32, 3)])
    mesh["tint"], mesh["at"] = 77, left_half()
    on_device = gpu.buffer(mesh)
    assert coloured(vertices=mesh) == coloured(at=on_device["at"], tint=on_device["tint"]) == [77, 77, 0, 0]


def test_a_draw_takes_its_counts_from_a_buffer(gpu, coloured):
    mesh = dict(at=np.concatenate([cover(), left_half()]), tint=np.repeat(np.uint8([[10] * 4, [20] * 4]), 3, 0))
    assert coloured(vertices=gpu.buffer(np.uint32([3, 1, 3, 0])), **mesh) == [20, 20, 0, 0]
    assert coloured(vertices=np.uint32([[3, 1, 0, 0, 0], [3, 1, 0, 3, 0]]), indices=[0, 1, 2], **mesh) == [
        20,
        20,
        10,
        10,
    ]
    with pytest.raises(ShaderError, match="takes 4 uint32 for each draw"):
        coloured(vertices=np.uint32([3, 1, 0]), **mesh)


def test_mistakes_in_a_draw_s_state(gpu, paint):
    for options, error, said in [
        (dict(size=(2, 2), blend=dict(source="one")), ValueError, "has no key 'source'; it takes src"),
        (dict(size=(2, 2), depth=dict(compare="<")), ValueError, "compare is one of never, less"),
        (dict(size=(2, 2), depth=gpu.texture((3, 3), format="depth")), ShaderError, "have one size"),
        (dict(image=gpu.texture((2, 2), format="depth")), ShaderError, "it goes in depth="),
    ]:
        with pytest.raises(error, match=said):
            paint(WHITE, **options)
    with pytest.raises(ShaderError, match="gets only its UV: give it a vertex shader"):
        paint("c = a + b;", "layout(location = 0) in vec4 a; layout(location = 1) in vec4 b;", size=(2, 2))


@pytest.mark.parametrize("target", [{"size": (1, 1)}, {"image": np.zeros((1, 1, 4), np.uint8)}])
def test_the_one_image_goes_to_the_first_output_wherever_that_is(paint, target):
    result = paint(WHITE, outputs="layout(location = 1) out vec4 c;", **target).run()
    assert result.image.tolist() == result.c.tolist() == [[[255] * 4]]


def test_a_shader_whose_names_are_the_draws_own_is_told_how_to_pass_them(paint):
    white = np.full((1, 1, 4), 255, np.uint8)
    declared = "layout(binding = 0) uniform sampler2D image; layout(push_constant) uniform P { float blend; };"
    blur = functools.partial(paint, "c = blend * texture(image, vec2(0));", declared)
    with pytest.raises(TypeError, match="pass the shader's image as binding_0="):
        blur(size=(1, 1), image=white, P={"blend": 1})
    with pytest.raises(ShaderError, match="pass the shader's image as binding_0="):
        blur(image=white, P={"blend": 1})
    with pytest.raises(ValueError, match=r"pass the shader's blend as P=dict\(blend="):
        blur(size=(1, 1), binding_0=white, blend=0.5)
    assert blur(size=(1, 1), binding_0=white, P={"blend": 1}).run().image == near(white, ulp=0)
