"""SPIR-V that wgpu would refuse or misread. These hold on every API, so Vulkan vouches for what they expect."""

import numpy as np
import pytest

from pytest_mangekyo.errors import Unsupported
from pytest_mangekyo.shader.spirv import Instruction, Module, Op

NAN = float("nan")
INTS = "layout(binding = 0) buffer B { int n[]; };"


def test_a_loop_is_left_from_inside_the_switches_that_slang_writes(gpu):
    source = """RWStructuredBuffer<int> v;
    int first_over(int limit) {
        for (int i = 0; i < 8; i++) { if (v[i] < 0) continue; if (v[i] > limit) return i; }
        return -1;
    }
    [numthreads(1, 1, 1)] void main() {
        int sum = 0;
        for (int i = 0; i < v[7]; i++) { if (v[i] < 0) continue; sum += first_over(v[i]); if (sum > 8) break; }
        v[8] = sum;
    }"""
    v = np.int32([1, -1, 3, 2, 9, 4, 0, 7, 0])
    assert gpu.job(gpu.shader(text=source), threads=1, v=v).run().v[8] == 2 + 4 + 2 - 1 + 4


def test_remainders_nan_and_casts_of_doubles(gpu, glsl):
    declared = "layout(binding = 0) buffer B { int n[4]; float f[2]; int o[5]; };"
    body = """o[0] = n[0] % n[1]; ivec2 both = ivec2(n[2], n[0]) % ivec2(n[3]); o[1] = both.x; o[2] = both.y;
        o[3] = int(f[0] != f[1]); o[4] = int(f[1] != f[1]);"""
    given = dict(n=[2_000_000_011, 1_000, 16_777_217, 2], f=[NAN, 1], o=[0] * 5)
    job = gpu.job(glsl(declared, body, "local_size_x = 1"), threads=1, **given)
    assert job.run().o.tolist() == [11, 1, 1, 1, 0]
    source = """RWStructuredBuffer<double> d; [numthreads(1, 1, 1)] void main() {
        uint low, high; asuint(d[0], low, high); d[1] = asdouble(low + 1, high ^ 0x80000000u); }"""
    assert gpu.job(gpu.shader(text=source), threads=1, d=np.float64([1, 0])).run().d[1] == -np.nextafter(1, 2)


def test_an_operation_and_not_its_type_says_whether_a_number_has_a_sign(gpu, compiler, glsl, write):
    module = Module(
        compiler.spirv(glsl("layout(binding = 0) buffer B { int n[]; };", "n[i] >>= 28;", "local_size_x = 1"))
    )
    swapped = [
        Instruction(Op.ShiftRightLogical if op == Op.ShiftRightArithmetic else op, words)
        for op, words in module.instructions
    ]
    assert gpu.job(write(module.encode(swapped, module.bound), ".spv"), threads=1, n=np.int32([-1])).run().n[0] == 15


@pytest.mark.parametrize("layout", ["std430, row_major", "std140", "std140, row_major"])
def test_matrices_are_read_and_written_whole_and_in_part_however_they_lie(gpu, glsl, layout):
    declared = f"""struct S {{ float pad; mat3x2 m[2]; }};
        layout(binding = 0, {layout}) buffer B {{ S first, second; mat2 square; uint count; float rest[]; }};"""
    body = """S copy = first; copy.m[0] *= 2; second = copy; second.m[1][2] = first.m[0][i + 1];
        second.m[1][0][1] = first.m[1][2].x; square = mat2(1, 2, 3, 4); atomicAdd(count, rest.length());"""
    m = np.arange(12, dtype=np.float32).reshape(2, 3, 2)
    given = dict(first=dict(pad=0, m=m), second=dict(pad=0, m=0 * m), square=[[0, 0], [0, 0]], count=0, rest=[0] * 3)
    result = gpu.job(glsl(declared, body, "local_size_x = 1"), threads=1, **given).run()
    assert np.ravel(result.second["m"]).tolist() == [0, 2, 4, 6, 8, 10, 6, 10, 8, 9, 2, 3]
    assert (np.ravel(result.square).tolist(), result["count"]) == ([1, 2, 3, 4], 3)


def test_one_buffer_may_be_read_by_one_name_and_written_by_another(gpu, glsl):
    declared = (
        "layout(binding = 0) readonly buffer A { int a[]; }; layout(binding = 1) writeonly buffer B { int b[]; };"
    )
    both = gpu.buffer(np.int32([1, 2]))
    job = gpu.job(glsl(declared, "b[1] = a[0] + 5;", "local_size_x = 1"), threads=1, a=both, b=both)
    assert job.run().b.tolist() == [1, 6]


def test_points_of_several_pixels_keep_their_vertices_numbers(gpu, write):
    vertex = """layout(location = 0) in float x; layout(location = 0) flat out int number;
        void main() { gl_Position = 2 * vec4(x, -0.5, 0, 1); gl_PointSize = 2; number = 1 + gl_VertexIndex; }"""
    fragment = (
        "layout(location = 0) flat in int number; layout(location = 0) out vec4 c; void main() { c = vec4(number); }"
    )
    shaders, image = (write(vertex, ".vert"), write(fragment, ".frag")), np.zeros((4, 8, 4), np.float32)
    drawn = gpu.draw(*shaders, image=image, topology="points", x=np.float32([-0.75, 0.5])).run().image[..., 0]
    assert drawn.tolist() == [[1, 1, 0, 0, 0, 2, 2, 0]] * 2 + [[0] * 8] * 2


@pytest.mark.parametrize(("kind", "dtype"), [("float", "f4"), ("double", "f8"), ("float16_t", "f2")])
def test_constants_that_are_infinite_or_nan(gpu, kind, dtype):
    source = """#extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 1) in; layout(binding = 0) buffer B { T o[]; };
        const T top = T(1.0 / 0.0), table[3] = T[](T(1), -top, T(0.0 / 0.0));
        T global = top;
        T least(T x) { return x > T(0) ? -top : x; }
        void main() {
            for (int n = 0; n < 3; n++) o[n + 1] = table[n];
            o[4] = least(o[0]); o[5] = global; o[6] = max(o[0], top);
        }"""
    job = gpu.job(gpu.shader(text=source, language="glsl", defines={"T": kind}), threads=1, o=np.ones(8, dtype))
    np.testing.assert_array_equal(job.run().o, [1, 1, -np.inf, NAN, -np.inf, np.inf, np.inf, 1])


@pytest.mark.parametrize("language", ["glsl", "hlsl"])
def test_cases_fall_through_wherever_the_default_stands(gpu, language):
    body = """int a = 0, b = 0, c = 0;
        switch (i) { case 0: default: a += 1; break; case 1: a += 2; break; }
        switch (i) { case 3: b += 1; default: b += 2; if (i == 4) break; case 1: b += 4; break; case 2: b += 8; }
        for (int k = 0; k < 3; k++) {
            switch (i + k) { case 0: continue; case 5: case 1: c += 1; case 2: c += 2; break; default: c += 8; }
            if (c > 9) break;
        }
        o[i] = 1000 * a + 100 * b + c;"""
    source = {
        "glsl": "layout(local_size_x = 5) in; layout(binding = 0) buffer B { int o[]; };"
        "void main() { int i = int(gl_GlobalInvocationID.x); %s }",
        "hlsl": "RWStructuredBuffer<int> o; [numthreads(5, 1, 1)] void main(int i : SV_GroupIndex) { %s }",
    }[language]
    job = gpu.job(gpu.shader(text=source % body, language=language), threads=5, o=[0] * 5)
    assert job.run().o.tolist() == [1605, 2413, 1810, 1716, 1211]


def test_the_place_of_a_bit_has_a_sign_though_its_number_has_none(gpu, glsl):
    shader = glsl(INTS, "n[0] = 10 * findMSB(uint(n[0])) - findLSB(uint(n[1]));", "local_size_x = 1")
    assert gpu.job(shader, threads=1, n=[-1, 0]).run().n[0] == 311


def test_a_function_takes_textures_with_their_samplers(gpu, glsl):
    declared = """layout(binding = 0) buffer B { float o; }; layout(binding = 1) uniform sampler2D first;
        layout(binding = 2) uniform sampler2D second;
        float at(float x, sampler2D own) { return textureLod(own, vec2(x, 0.5), 0).x; }
        float both(sampler2D a, float x, sampler2D b) { return at(x, a) + 10 * at(x, b); }"""
    first, second = ((np.float32([[1, 2]]), gpu.sampler(filter="nearest", wrap=wrap)) for wrap in ("repeat", "clamp"))
    shader = glsl(declared, "o = both(first, 1.25, second);", "local_size_x = 1")
    assert gpu.job(shader, threads=1, o=0, first=first, second=second).run().o == 21


def test_a_fetch_keeps_its_offset_and_a_layer_is_the_nearest(gpu, glsl):
    declared = """layout(binding = 0) buffer B { float o[]; }; layout(binding = 1) uniform sampler2D flat_;
        layout(binding = 2) uniform sampler2DArray layers;"""
    body = """o[0] = texelFetchOffset(flat_, ivec2(i, 1), 0, ivec2(1, -1)).x;
        o[1] = texelFetchOffset(layers, ivec3(1, i, 2), 0, ivec2(-1, 1)).x;
        o[2] = textureLod(layers, vec3(0, 0, 0.7), 0).x; o[3] = textureLod(layers, vec3(0, 0, 1.4), 0).x;"""
    layers = np.arange(24, dtype=np.float32).reshape(3, 4, 2)
    job = gpu.job(glsl(declared, body, "local_size_x = 1"), threads=1, o=[0] * 4, flat_=layers[0], layers=layers)
    assert job.run().o.tolist() == [1, 18, 8, 8]


@pytest.mark.parametrize("viewport", [(0, 0, 2, 2), (0, 2, 2, -2)])
def test_a_point_of_several_pixels_faces_the_front(gpu, write, viewport):
    vertex = write("void main() { gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 2; }", ".vert")
    fragment = write("layout(location = 0) out vec4 c; void main() { c = vec4(gl_FrontFacing); }", ".frag")
    job = gpu.draw(vertex, fragment, size=(2, 2), topology="points", vertices=1)
    assert job.raster(viewport=viewport).run().image.min() == 255


def test_both_stages_may_be_in_a_file_that_takes_the_number_of_a_vertex(gpu):
    source = """[shader("vertex")] float4 cover(uint n : SV_VertexID) : SV_Position {
            return float4(4.0 * (n & 1) - 1, 2.0 * (n & 2) - 1, 0, 1); }
        [shader("pixel")] float4 fill() : SV_Target { return 1; }"""
    assert gpu.draw(gpu.shader(text=source), size=(2, 2)).run().image.min() == 255


@pytest.mark.of_api("webgpu")
@pytest.mark.parametrize(
    ("body", "lack"),
    [("n[1] = 1 + atomicCompSwap(n[0], 0, 1);", "compare-and-swap"), ("float x; n[0] = int(modf(n[1], x));", "modf")],
)
def test_what_would_crash_or_puzzle_wgpu_is_named(gpu, glsl, body, lack):
    with pytest.raises(Unsupported, match=lack):
        gpu.job(glsl(INTS, body), threads=1, n=[0, 0]).run()
