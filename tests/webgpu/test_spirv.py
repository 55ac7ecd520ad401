"""SPIR-V that wgpu would refuse or misread. These hold on every API, so Vulkan vouches for what they expect."""

import numpy as np
import pytest

from pytest_mangekyo.shader.spirv import Instruction, Module, Op

NAN = float("nan")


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
