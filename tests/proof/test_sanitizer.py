"""Faults that the sanitizer must find, each beside the sound shader that it must pass."""

from contextlib import nullcontext

import numpy as np
import pytest

from pytest_mangekyo import ShaderError

pytestmark = pytest.mark.usefixtures("doubts")
X = "layout(binding = 0) readonly buffer X { float x[]; };"
Y = "layout(binding = 1) buffer Y { float y[]; };"
LOCAL = "uint t = gl_LocalInvocationID.x;"
COUNT = 256
x = np.arange(1, COUNT + 1, dtype=np.float32)


def job_of(gpu, glsl, body, declarations="", **given):
    arguments = dict(x=x, y=np.zeros_like(x)) | given
    return gpu.job(glsl(f"{X}{Y}{declarations}", f"{LOCAL} {body}"), threads=COUNT, **arguments)


TILE = "shared float tile[64];"
FAULTS = {
    "write": ("y[i + 1] = x[i];", "", "writes y out of bounds: at index 256 of 256 elements$"),
    "read": ("y[i] = x[int(i) - 1];", "", "reads x out of bounds: at index -1 of 256 elements$"),
    "far": ("y[i * 1000000] = x[i];", "", "writes y .* at index 255,000,000 of 256 elements, 255 times in all"),
    "shared": (
        "tile[t + 1] = x[i]; barrier(); y[i] = tile[1];",
        TILE,
        "writes tile .* at index 64 of 64 elements, 4 times",
    ),
    "local": ("float a[2] = {1, x[i]}; y[i] = a[i % 3];", "", "reads a out of bounds: at index 2 of 2"),
    "unwritten shared": (
        "if (t < 63) tile[t] = x[i]; barrier(); y[i] = (x[0] - 1) * tile[63 - t];",
        TILE,
        r"reads the shared variable tile where nothing wrote, which changes 4 values of y, from y\[0\]",
    ),
    "unwritten local": (
        "float sum; for (uint k = 0; k < i; k++) sum += x[k]; y[i] = sum;",
        "",
        "reads the local variable sum where nothing wrote",
    ),
    "unwritten index": ("uint k; if (i > 0) k = 0; y[i] = x[k * 9];", "", "variable k .* changes an index: .* reads x"),
    "last writer": ("if (t == 0) y[0] = x[i];", "", r"differs .* in y\[0\]: threads race"),
    "neighbour": ("y[i] = x[i] + y[(i + 64) % (64 * gl_NumWorkGroups.x)];", "", "differs .* values of y"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_fails_the_run(gpu, glsl, name):
    body, declarations, message = FAULTS[name]
    with pytest.raises(ShaderError, match=message):
        job_of(gpu, glsl, body, declarations).run()


def test_a_sound_shader_passes_and_its_frames_are_its_own(gpu, glsl, doubts):
    declarations = "struct Cell { vec2 v[2]; bool b; }; shared Cell cells[8][8]; float gain;"
    body = """gain = 2; cells[t / 8][t % 8].v[1] = vec2(x[i]); barrier();
        y[i] += gain * cells[7 - t / 8][7 - t % 8].v[1][t % 2] + (i + 1 < x.length() && x[i + 1] < 0 ? x[i + 1] : 0);"""
    job = job_of(gpu, glsl, body, declarations)
    mirrored = x.reshape(-1, 64)[:, ::-1].ravel()
    assert job.run(3).y.tolist() == (6 * mirrored).tolist()
    timed = job.time(0)
    assert timed.y.tolist() == (2 * timed.frames * mirrored).tolist()
    assert not doubts


def test_a_stray_in_a_later_or_a_timed_frame_is_found(gpu, glsl):
    job = job_of(gpu, glsl, "y[i] += x[y[i] > 0 ? 999 : 0];")
    assert job.run().y.tolist() == [1] * COUNT
    for later in (lambda: job.run(2), lambda: job.time(0)):
        with pytest.raises(ShaderError, match="reads x out of bounds: at index 999"):
            later()


def test_an_array_inside_a_buffer_is_held_to_its_own_length(gpu, glsl):
    block = "layout(binding = 0) buffer B { uint few[4]; uint rest[]; } counts;"
    counts = dict(few=np.zeros(4, np.uint32), rest=np.zeros(64, np.uint32))
    with pytest.raises(ShaderError, match=r"writes counts.few out of bounds: at index 4 of 4 elements, 12 times"):
        gpu.job(glsl(block, "atomicAdd(counts.few[i % 5], 1); counts.rest[i] = 1;"), threads=64, counts=counts).run()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y[i] = asfloat(x.Load(4 * i + 4));", "reads x out of bounds"),
        ("if (t) tile[t] = 1; GroupMemoryBarrierWithGroupSync(); y[i] = tile[63 - t] + x.Load(0);", "variable tile"),
        ("float v; if (x.Load(4 * i) > 0x40000000) v = i; y[i] = v;", "where nothing wrote"),
    ],
)
def test_hlsl_is_checked(gpu, write, body, message):
    source = f"""ByteAddressBuffer x; RWStructuredBuffer<float> y; groupshared float tile[64];
        [numthreads(64, 1, 1)] void main(uint i : SV_DispatchThreadID, uint t : SV_GroupIndex) {{ {body} }}"""
    with pytest.raises(ShaderError, match=message):
        gpu.job(write(source, ".hlsl"), threads=COUNT, x=x.view(np.uint32), y=np.zeros_like(x)).run()


def test_a_draw_is_checked(gpu, write):
    corner = "gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1);"
    vertex = write(f"#version 450\nvoid main() {{ {corner} }}", ".vert")
    body = "layout(location = 0) out vec4 colour; void main() { colour = vec4(x[int(gl_FragCoord.x)]); }"
    fragment = write(f"#version 450\n{X}{body}", ".frag")
    assert gpu.draw(vertex, fragment, size=(4, 1), x=x[:4]).run().image.min() == 255
    with pytest.raises(ShaderError, match="reads x out of bounds: at index 4 of 4 elements"):
        gpu.draw(vertex, fragment, size=(5, 1), x=x[:4]).run()


IMAGES = """layout(binding = 0) uniform sampler2D flat_; layout(binding = 1) uniform sampler2DArray stack;
    layout(binding = 2, r32f) uniform writeonly image2D target;"""
TEXELS = {
    "write": ("imageStore(target, at + ivec2(0, 1), vec4(0));", "writes target .* at index 8 of 8 rows, 8 times"),
    "fetch": ("v += texelFetch(flat_, at - ivec2(1, 0), 0);", "reads flat_ .* at index -1 of 8 columns, 8 times"),
    "offset": ("v += texelFetchOffset(flat_, at, 0, ivec2(2, 0));", "reads flat_ .* at index 9 of 8 columns"),
    "small level": ("v += texelFetch(flat_, ivec2(at.x, 0), 1);", "reads flat_ .* at index 7 of 4 columns"),
    "no such level": ("v += texelFetch(flat_, at, 4);", "reads flat_ .* at index 4 of 4 mip levels, 64 times in all$"),
    "layer": ("v += texelFetch(stack, ivec3(at, 2), 0);", "reads stack .* at index 2 of 2 layers"),
}


@pytest.mark.parametrize("name", ["sound", *TEXELS])
def test_an_images_coordinates_are_checked(gpu, glsl, name):
    if name == "layer" and gpu.info.api == "webgpu":
        pytest.skip("wgpu lacks the number of an image's layers")
    fault, message = TEXELS.get(name, ("", None))
    body = f"""ivec2 at = ivec2(i % 8, i / 8);
        vec4 v = texelFetch(flat_, at / 2, 1) + texelFetch(stack, ivec3(at, 1), 0);
        {fault} imageStore(target, at, v);"""
    ones, stack = np.ones((8, 8), np.float32), x[:128].reshape(2, 8, 8)
    job = gpu.job(glsl(IMAGES, body), threads=64, flat_=gpu.texture(ones, mips=True), stack=stack, target=0 * ones)
    with pytest.raises(ShaderError, match=message) if fault else nullcontext():
        assert job.run().target.tolist() == (1 + stack[1]).tolist()


@pytest.mark.parametrize("suffix", [".hlsl", ".slang"])
def test_an_atomic_outside_an_image_is_found(gpu, write, suffix):
    source = """Texture2D<uint> source; [[vk::image_format("r32ui")]] RWTexture2D<uint> counts;
        [numthreads(8, 8, 1)] void main(uint2 at : SV_DispatchThreadID) { InterlockedAdd(counts[at], source[at]); }"""
    shader, ones = write(source, suffix), np.ones((8, 8), np.uint32)
    assert gpu.job(shader, threads=(8, 8), source=ones, counts=ones).run().counts.tolist() == (2 * ones).tolist()
    with pytest.raises(ShaderError, match="writes counts out of bounds: at index 7 of 6 rows"):
        gpu.job(shader, threads=(8, 8), source=ones, counts=ones[:6]).run()


def test_an_order_that_atomics_decide_is_a_review_if_the_test_reads_it(gpu, glsl, doubts):
    counter = "layout(binding = 2) buffer N { uint n[]; };"
    result = job_of(gpu, glsl, "y[atomicAdd(n[0], 1)] = x[i];", counter, n=gpu.buffer(1, np.uint32)).run()
    assert result.n[0] == COUNT
    assert not doubts
    assert sorted(result.y) == x.tolist()
    (doubt,) = doubts
    assert "it uses atomics" in doubt


@pytest.mark.parametrize("written", [COUNT, COUNT - 3])
def test_the_zeros_of_a_new_buffer_are_not_taken_for_an_earlier_jobs_output(gpu, glsl, doubts, written):
    between = gpu.buffer(COUNT, np.float32)
    assert job_of(gpu, glsl, f"if (i < {written}) y[i] = x[i] - 1;", y=between).run().y[1] == 1
    assert not doubts
    assert job_of(gpu, glsl, "y[i] = x[i] + 1;", x=between).run().y[0] == 1
    wanted = "reads x where nothing wrote, which changes 3 values of y, from y[253]"
    assert [wanted in doubt for doubt in doubts] == [True] * (written < COUNT)
