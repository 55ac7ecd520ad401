"""Arrays and textures as a shader sees them. Each expected value is worked out by hand, or from the format's bits."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mangekyo import ShaderError, near
from pytest_mangekyo.job.formats import named_format
from pytest_mangekyo.job.texels import decoded, encoded, halved

RAMP = np.uint8([[0, 51], [102, 255]])
FETCH = "texelFetch(t, ivec2(0), 0)"
#: A filter may work in eight bits.
FILTERED = dict(atol=2 / 255)


def numbered(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


@pytest.mark.parametrize(
    ("prefix", "texel", "expected"),
    [
        ("", np.uint8([51, 102, 0, 255]), [0.2, 0.4, 0, 1]),
        ("", np.uint8([51, 102, 153]), [0.2, 0.4, 0.6, 1]),
        ("", np.uint16(13107), [0.2, 0, 0, 1]),
        ("", np.int8([-127, 127]), [-1, 1, 0, 1]),
        ("", np.float16([1.5, -2]), [1.5, -2, 0, 1]),
        ("", np.float32([1e9, 2, 3]), [1e9, 2, 3, 1]),
        ("", np.array([1, 2], ">f4"), [1, 2, 0, 1]),
        ("u", np.uint8([1, 2, 3, 200]), [1, 2, 3, 200]),
        ("i", np.int32(-70000), [-70000, 0, 0, 1]),
    ],
)
def test_an_array_s_dtype_and_channels_choose_the_format(sample, prefix, texel, expected):
    assert sample(f"{prefix}sampler2D t", FETCH, np.asarray(texel)[None, None]) == near(expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("declared", "expression", "shape", "expected"),
    [
        ("sampler1D", "texelFetch(t, 3, 0)", (5,), 3),
        ("sampler1DArray", "texelFetch(t, ivec2(3, 1), 0)", (2, 5), 8),
        ("sampler2D", "texelFetch(t, ivec2(2, 1), 0)", (2, 3, 2), 10),
        ("sampler2DArray", "texelFetch(t, ivec3(2, 1, 1), 0)", (2, 2, 3), 11),
        ("sampler3D", "texelFetch(t, ivec3(2, 0, 1), 0)", (2, 2, 3), 8),
        ("samplerCube", "texture(t, vec3(0, -1, 0))", (6, 1, 1), 3),
        ("samplerCubeArray", "texture(t, vec4(0, 0, 1, 1))", (2, 6, 1, 1), 10),
        ("samplerBuffer", "texelFetch(t, 2)", (3, 4), 8),
    ],
)
def test_the_shader_says_what_an_array_s_axes_mean(sample, declared, expression, shape, expected):
    assert sample(f"{declared} t", expression, numbered(*shape).astype(np.float16))[0] == expected


@pytest.mark.parametrize(
    ("format", "texel", "expected"),
    [
        ("srgb", np.uint8([188, 0, 255, 51]), [0.5029, 0, 1, 0.2]),
        ("bgra8unorm", np.uint8([51, 0, 255, 255]), [1, 0, 0.2, 1]),
        ("VK_FORMAT_R16G16B16A16_SFLOAT", np.float32([0.5, 2, 3, 4]), [0.5, 2, 3, 4]),
        ("rgb10_a2", np.uint32([1023 | 341 << 20 | 2 << 30]), [1, 0, 1 / 3, 2 / 3]),
        ("rgb10_a2", np.float32([1, 0, 1 / 3, 2 / 3]), [1, 0, 1 / 3, 2 / 3]),
        ("r11f_g11f_b10f", np.float32([1.5, 40, 0.25]), [1.5, 40, 0.25, 1]),
        ("rgb9_e5", np.float32([1.5, 40, 0.25]), [1.5, 40, 0.25, 1]),
        ("rgb565", np.uint16([0xF81F]), [1, 0, 1, 1]),
        ("depth16", np.float32([0.2]), [0.2]),
        # Red and blue in 5:6:5, and every texel takes the second.
        ("bc1", np.uint8([0, 0xF8, 0x1F, 0, 0x55, 0x55, 0x55, 0x55]), [0, 0, 1, 1]),
        ("BC4_UNORM", np.uint8([51, 0, 0, 0, 0, 0, 0, 0]), [0.2, 0, 0, 1]),
    ],
)
def test_a_named_format(gpu, sample, format, texel, expected):
    found = sample("sampler2D t", FETCH, gpu.texture(texel[None, None], format=format))
    assert found[: len(expected)] == near(expected, atol=0.004)


@pytest.mark.parametrize(
    ("options", "u", "expected"),
    [
        (None, 0.5, 0.1),
        (None, 1.25, 0.2),
        (dict(filter="nearest"), 0.45, 0),
        (dict(wrap="repeat"), 1.25, 0),
        (dict(wrap=("mirror", "clamp")), 1.25, 0.2),
        (dict(wrap="border", border="white"), 1.25, 1),
    ],
)
def test_a_sampler(gpu, sample, options, u, expected):
    sampler = options and gpu.sampler(**options)
    combined = sample("sampler2D t", f"textureLod(t, vec2({u}, 0.25), 0)", (RAMP, sampler) if options else RAMP)
    declared = "texture2D t; layout(binding = 2) uniform sampler s"
    apart = sample(
        declared, f"textureLod(sampler2D(t, s), vec2({u}, 0.25), 0)", RAMP, **{"s": sampler} if options else {}
    )
    assert [combined[0], apart[0]] == near([expected] * 2, **FILTERED)


def test_anisotropy_keeps_detail_across_a_stretched_footprint(gpu, sample):
    stripes = gpu.texture(np.tile(np.uint8([0] * 4 + [255] * 4), (8, 1)), mips=True)
    lookup = "textureGrad(t, vec2(0.25, 0.5), vec2(0.125, 0), vec2(0, 1))"
    plain, stretched = (sample("sampler2D t", lookup, (stripes, gpu.sampler(anisotropy=n)))[0] for n in (1, 8))
    assert plain == near(0.5, **FILTERED)
    assert stretched < 0.25


def test_depths_are_compared(gpu, sample):
    depths, lookup = np.float32([[0.25, 0.75]]), "textureLod(t, vec3(0.25, 0.5, 0.5), 0), 0, 0, 0"
    assert sample("sampler2DShadow t", lookup, depths)[0] == 0
    assert sample("sampler2DShadow t", lookup, (depths, gpu.sampler(compare="greater")))[0] == 1
    with pytest.raises(ShaderError, match="its sampler needs compare="):
        sample("sampler2DShadow t", lookup, (depths, gpu.sampler()))


def test_mip_levels_are_given_or_generated(gpu, sample):
    levels = "textureQueryLevels(t), texelFetch(t, ivec2(0), 1).r, textureLod(t, vec2(0.25), 0.5).r, 0"
    assert sample("sampler2D t", levels, gpu.texture(RAMP, mips=True)) == near([2, 0.4, 0.2, 0], **FILTERED)
    given = gpu.texture(RAMP, mips=[np.uint8([[204]])])
    assert sample("sampler2D t", levels, given) == near([2, 0.8, 0.4, 0], **FILTERED)
    assert sample("sampler2D t", FETCH, given.level(1))[0] == near(0.8, atol=1e-6)
    # Light is averaged, and not its sRGB code.
    checks = np.repeat(np.uint8([[0, 255], [255, 0]])[..., None], 4, 2)
    assert sample("sampler2D t", levels, gpu.texture(checks, format="srgb", mips=True))[1] == near(0.5, atol=0.006)


def test_an_array_of_textures(sample):
    textures = [np.uint8([[51]]), np.float16([[[7, 8]]])]
    found = sample("sampler2D t[2]", "texture(t[0], vec2(0)).r, texture(t[1], vec2(0)).rg, 0", textures)
    assert found == near([0.2, 7, 8, 0], **FILTERED)


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32])
@pytest.mark.parametrize(("texel", "channels"), [("float4", [4]), ("float3", [3]), ("float3", [4]), ("float", [])])
def test_a_storage_image_takes_its_array_s_format_where_the_compiler_guessed(gpu, dtype, texel, channels):
    text = f"""
        RWTexture2D<{texel}> before : register(u0); RWTexture2D<{texel}> after : register(u1);
        [numthreads(1, 1, 1)] void main(uint2 at : SV_DispatchThreadID) {{ after[at] = before[uint2(2 - at.x, at.y)]; }}
    """
    before = numbered(2, 3, *channels).astype(dtype)
    job = gpu.job(gpu.shader(text=text), threads=(3, 2), before=before, after=np.zeros_like(before))
    after, written = job.run().after, np.s_[..., :3] if texel == "float3" else ...
    assert (after.dtype, after.shape) == (before.dtype, before.shape)
    assert np.array_equal(after[written], before[:, ::-1][written])
    assert gpu._executor.output_was_read(job)


def test_a_texture_carries_on_between_jobs_and_tests(gpu, glsl, sample):
    count = glsl("layout(binding = 0, r32ui) uniform uimage2DArray t;", "imageAtomicAdd(t, ivec3(1, 0, 1), 1u);")
    counts = gpu.texture((2, 1, 2), np.uint32)
    job = gpu.job(count, threads=64, t=counts)
    job.run(2)
    gpu._executor.end_test()
    assert job.run()[counts[1]].tolist() == [[0, 192]]
    assert sample("usampler2D t", "texelFetch(t, ivec2(1, 0), 0)", counts[1])[0] == 192


def test_a_texel_buffer_may_be_a_buffer(gpu, glsl):
    words = gpu.buffer((2, 4), np.uint8)
    store = glsl(
        "layout(binding = 0, rgba8) uniform imageBuffer t;", "imageStore(t, 1, vec4(0.2));", "local_size_x = 1"
    )
    assert gpu.job(store, threads=1, t=words).run()[words].tolist() == [[0] * 4, [51] * 4]


def test_an_image_larger_than_the_staging_area(gpu, glsl):
    declared = "layout(binding = 0, r32ui) uniform uimage2D t;"
    shader = glsl(declared, "imageStore(t, ivec2(i, 2099), imageLoad(t, ivec2(i, 2098)));")
    image = np.arange(2100 * 2048, dtype=np.uint32).reshape(2100, 2048)
    assert np.array_equal(gpu.job(shader, threads=2048, t=image).run().t, image[[*range(2099), 2098]])


@pytest.mark.parametrize(
    ("declared", "value", "said"),
    [
        ("sampler2D", np.zeros((4, 4, 5), np.uint8), r"takes \(height, width\) or \(height, width, channels\)"),
        ("sampler2D", np.zeros((4, 4)), "its dtype is float64, and the shader takes float32"),
        ("usampler2D", np.zeros((4, 4), np.float32), "the shader takes uint8 to uint32"),
        ("samplerCube", np.zeros((5, 4, 4), np.uint8), r"takes \(6, side, side\)"),
        ("sampler2D", [[0]], "takes an array of pixels or a gpu.texture"),
    ],
)
def test_a_wrong_array_is_told_what_would_fit(sample, declared, value, said):
    with pytest.raises(ShaderError, match=said):
        sample(f"{declared} t", "textureSize(t, 0), 0, 0", value)


def test_other_mistakes(gpu, glsl, sample):
    store = glsl("layout(binding = 0, rgba8) uniform image2D t;", "imageStore(t, ivec2(0), vec4(0));")
    with pytest.raises(ShaderError, match="declares rgba8, which is 4 of uint8 a texel"):
        gpu.job(store, threads=1, t=np.zeros((2, 2, 4), np.float32))
    with pytest.raises(ShaderError, match="holds numbers from 0 to 1"):
        sample("sampler2D t", FETCH, gpu.texture(np.full((1, 1, 4), 2.0), format="rgba8"))
    with pytest.raises(ShaderError, match=r"mip level 1 takes uint8 \(1, 1\)"):
        sample("sampler2D t", FETCH, gpu.texture(RAMP, mips=[RAMP]))
    with pytest.raises(ValueError, match="there is no format 'rgba61f'; try rgba16f"):
        gpu.texture(RAMP, format="rgba61f")
    with pytest.raises(ValueError, match="wrap= is one of clamp, repeat"):
        gpu.sampler(wrap="tile")


def test_what_the_device_lacks_is_named_before_anything_is_allocated(gpu, sample, monkeypatch):
    with pytest.raises(pytest.skip.Exception, match="maxImageDimension2D of 1000000"):
        sample("sampler2D t", FETCH, gpu.texture((10**6, 10**6, 4), np.float32))
    monkeypatch.setitem(gpu.info._offers.formats, "R8_UNORM", frozenset({"sample"}))
    with pytest.raises(pytest.skip.Exception, match="the format R8_UNORM to filter linearly"):
        sample("sampler2D t", "texture(t, vec2(0))", RAMP)
    assert not gpu._executor._resident


@settings(max_examples=50)
@given(
    st.sampled_from(["rgb10_a2", "rgb565", "rgb9_e5", "r11f_g11f_b10f", "srgb", "rg16_snorm"]),
    st.binary(min_size=4, max_size=4),
)
def test_what_a_format_holds_is_kept_exactly(name, bits):
    texel = named_format(name)
    values = decoded(texel, np.frombuffer(bits, texel.dtype)[None, : texel.numbers])
    if np.isfinite(values).all():
        assert np.array_equal(decoded(texel, encoded(texel, values)), values)


@settings(max_examples=50)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=9))
def test_a_mip_level_has_the_mean_of_the_one_before(row):
    assert halved(np.array(row), 0).mean() == pytest.approx(np.mean(row), abs=1e-12)


@pytest.mark.parametrize("values", [[0.25, 0.5], [1, 300], [-1, 0], [np.nan, 0]])
def test_a_dtype_that_would_change_the_pixels_is_refused(gpu, values):
    with pytest.raises(ValueError, match="uint8 cannot hold the array's values"):
        gpu.texture(np.array([values]), np.uint8)
    assert gpu.texture(np.array([[0.0, 255.0]]), np.uint8).dtype == np.uint8


def test_an_array_is_no_sampler(sample):
    pixels = np.zeros((2, 2), np.float32)
    declared = "texture2D t; layout(binding = 2) uniform sampler s"
    with pytest.raises(ShaderError, match=r"s: it takes a gpu\.sampler"):
        sample(declared, "textureLod(sampler2D(t, s), vec2(0), 0)", pixels, s=pixels)


def test_textures_that_share_a_sampler_cannot_each_bring_their_own(gpu, sample):
    ramp = np.float32([[0, 1]])
    declared = "texture2D t; layout(binding = 2) uniform texture2D u; layout(binding = 3) uniform sampler s"
    both = "textureLod(sampler2D(t, s), vec2(0.6), 0) + textureLod(sampler2D(u, s), vec2(0.6), 0)"
    nearest = (ramp, gpu.sampler(filter="nearest"))
    assert sample(declared, both, nearest, u=(ramp, gpu.sampler(filter="nearest")))[0] == 2
    with pytest.raises(ShaderError, match="textures that share the sampler s came with different ones"):
        sample(declared, both, nearest, u=(ramp, gpu.sampler(filter="linear")))
