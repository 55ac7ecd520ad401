"""Keywords reach the shader's own offsets, as the device itself confirms."""

from dataclasses import make_dataclass

import numpy as np
import pytest

from pytest_mangekyo import ShaderError
from pytest_mangekyo.shader.spirv import Module, Op

from ..support import SAXPY

F4 = np.float32
X, Y = np.arange(100, dtype=F4), np.ones(100, F4)
MEMBERS = dict(s=1.5, v=[2, 3, 4], n=-5, w=[6, 7, 8], m=[[9, 10, 11], [12, 13, 14]], on=True, inner=dict(u=15))
READ_BACK = "o[0]=s; o[1]=v.z; o[2]=n; o[3]=w[1]; o[4]=m[0][2]; o[5]=m[1][0]; o[6]=on?1:0; o[7]=inner.u;"


@pytest.mark.parametrize("layout", ["binding = 1, std140", "binding = 1, set = 2, row_major", "push_constant"])
def test_glsl_members(gpu, glsl, layout):
    block = "{ float s; vec3 v; int n; float w[3]; mat2x3 m; bool on; Inner inner; };"
    shader = glsl(
        f"struct Inner {{ uint u; }}; layout(binding = 0) buffer O {{ float o[]; }};layout({layout}) uniform U {block}",
        READ_BACK,
        "local_size_x = 1",
    )
    for arguments in (MEMBERS, {"U": MEMBERS}):
        out = gpu.job(shader, threads=1, o=np.zeros(8, F4), **arguments).run().o
        assert out.tolist() == [1.5, 4, -5, 7, 11, 12, 1, 15]


@pytest.mark.parametrize("order", ["row_major", "column_major"])
def test_hlsl_members(gpu, write, order):
    source = f"""
        struct Inner {{ uint u; }};
        cbuffer U : register(b0) {{ float s; float3 v; int n; float w[3]; {order} float2x3 m; bool on; Inner inner; }};
        RWStructuredBuffer<float> o : register(u0);
        [numthreads(1, 1, 1)] void main() {{ {READ_BACK} }}"""
    out = gpu.job(write(source, ".hlsl"), threads=1, o=np.zeros(8, F4), **MEMBERS).run().o
    assert out.tolist() == [1.5, 4, -5, 7, 11, 12, 1, 15]


def test_slang_entry_parameters_globals_and_several_entry_points(gpu, write):
    source = """
        uniform float bias;
        RWStructuredBuffer<uint> other;
        [shader("compute")] [numthreads(4, 1, 1)]
        void scale(uint i: SV_DispatchThreadID, uniform float a, RWStructuredBuffer<float> y)
        { y[i] = a * y[i] + bias; }
        [shader("compute")] [numthreads(1, 1, 1)] void mark() { other[0] = 7; }"""
    shader = write(source, ".slang")
    assert gpu.job(shader, entry="scale", threads=4, y=X[:4], a=2, bias=1).run().y.tolist() == [1, 3, 5, 7]
    assert gpu.job(shader, entry="mark", threads=1, other=[0]).run().other.tolist() == [7]
    with pytest.raises(ShaderError, match="entry= one of its compute entry points: scale, mark"):
        gpu.job(shader, threads=1)


@pytest.mark.parametrize("keyword", ["instance", "Block", "member", "binding_3"])
def test_a_buffer_goes_by_any_of_its_names(gpu, glsl, keyword):
    shader = glsl("layout(binding = 3) buffer Block { uint member[]; } instance;", "instance.member[i] = i;")
    result = gpu.job(shader, threads=64, **{keyword: np.zeros(64, np.uint32)}).run()
    assert result.instance.tolist() == result["member"].tolist() == list(range(64))


def test_a_module_without_names(gpu, write, compiler):
    module = Module(compiler.spirv(write(SAXPY)))
    kept = [each for each in module.instructions if each.op not in (Op.Name, Op.MemberName)]
    stripped = write(module.encode(kept, module.bound), ".spv")
    result = gpu.job(stripped, threads=100, binding_0=X, binding_1=Y, offset_0=2).run()
    assert result.binding_1.tolist() == (2 * X + Y).tolist()


def test_specialization_constants_set_values_and_the_group_size(gpu, glsl):
    shader = glsl(
        """layout(constant_id = 1) const float gain = 1; layout(constant_id = 2) const bool negate = false;
        layout(binding = 0) buffer O { float o[]; };""",
        "o[i] = (negate ? -gain : gain) * gl_WorkGroupSize.x + gl_WorkGroupID.x;",
        "local_size_x_id = 0",
    )
    assert gpu.job(shader, threads=4, o=X[:4]).run().o.tolist() == [1, 2, 3, 4]
    chosen = dict(constant_0=2, gain=2.5, negate=True)
    assert gpu.job(shader, threads=4, o=X[:4], **chosen).run().o.tolist() == [-5, -5, -4, -4]


def test_an_array_of_structs_is_packed_by_name(gpu, glsl):
    shader = glsl(
        "struct P { float mass; vec3 at; uint tag; }; layout(binding = 0) buffer B { P p[]; };",
        "p[i].at *= p[i].mass; p[i].tag += i;",
        "local_size_x = 2",
    )
    particles = np.array([(7, [1, 2, 3], 2), (8, [4, 5, 6], 3)], [("tag", "u4"), ("at", "f4", 3), ("mass", "f4")])
    out = gpu.job(shader, threads=2, p=particles).run().p
    assert out.dtype == particles.dtype
    assert (out["at"].tolist(), out["tag"].tolist()) == ([[2, 4, 6], [12, 15, 18]], [7, 9])
    with pytest.raises(ShaderError, match="p: its members differ in type"):
        gpu.job(shader, threads=2, p=np.zeros((2, 8), F4))
    with pytest.raises(ShaderError, match="p: it lacks mass"):
        gpu.job(shader, threads=2, p=particles[["tag", "at"]])


@pytest.mark.parametrize("columns", [3, 4])
def test_vec3_rows_may_leave_the_padding_out(gpu, glsl, columns):
    shader = glsl("layout(binding = 0) buffer B { vec3 v[]; };", "v[i] = v[i].zyx;", "local_size_x = 4")
    rows = X[: 4 * columns].reshape(4, columns)
    assert gpu.job(shader, threads=4, v=rows).run().v[:, :3].tolist() == rows[:, 2::-1].tolist()
    with pytest.raises(ShaderError, match=r"shape \(16,\) does not fit float32\[\]\[3\]"):
        gpu.job(shader, threads=4, v=X[:16])


def test_a_block_with_a_header(gpu, glsl):
    shader = glsl(
        "layout(binding = 0) buffer List { uint count; vec2 items[]; };",
        "if (i < items.length()) { atomicAdd(count, 1); items[i] = items[i].yx; }",
    )
    result = gpu.job(shader, threads=64, count=10, items=X[:6].reshape(3, 2)).run()
    assert (result.count, result.items.tolist()) == (13, [[1, 0], [3, 2], [5, 4]])


def test_two_views_of_one_binding_take_one_keyword(gpu, glsl):
    shader = glsl(
        "layout(binding = 0) buffer A { float flat_[]; }; layout(binding = 0) readonly buffer B { vec4 quads[]; };",
        "flat_[4] = quads[0].w;",
        "local_size_x = 1",
    )
    assert gpu.job(shader, threads=1, flat_=X[:8]).run().flat_[4] == 3
    result = gpu.job(shader, threads=1, flat_=X[:8], quads=X[10:18]).run()
    assert (result.flat_[4], result.quads[4]) == (13, 14)


def test_two_kinds_of_block_on_one_binding_stay_apart(gpu, glsl):
    shader = glsl(
        "layout(binding = 0) buffer O { float o[]; }; layout(binding = 0) uniform U { float a; };", "o[0] = a;"
    )
    assert gpu.job(shader, threads=1, o=[0], a=4).run().o[0] == 4
    with pytest.raises(ShaderError, match="missing a"):
        gpu.job(shader, threads=1, o=[0])


def test_hlsl_resources_that_slang_would_put_on_one_binding_stay_apart(gpu, write):
    source = """
        AppendStructuredBuffer<uint> o : register(u0); RWStructuredBuffer<uint> y : register(u1);
        [numthreads(1, 1, 1)] void main() { o.Append(5); o.Append(6); y[0] = 9; }"""
    result = gpu.job(write(source, ".hlsl"), threads=1, o=dict(elements=[0, 0], counter=[0]), y=[0]).run()
    assert [result[name].tolist() for name in ("o.elements", "o.counter", "y")] == [[5, 6], [2], [9]]


@pytest.mark.parametrize("dtype", [np.float32, np.uint32])
def test_a_byte_address_buffer_that_is_used_as_two_types(gpu, write, dtype):
    source = "RWByteAddressBuffer b; [numthreads(1, 1, 1)] void main() { b.Store<float>(0, 1.0); b.Store(4, 2u); }"
    out = gpu.job(write(source, ".hlsl"), threads=1, b=np.zeros(2, dtype)).run().b
    assert out.view(np.uint32).tolist() == [0x3F800000, 2]


def test_a_slang_parameter_block_takes_a_dict(gpu, write):
    source = """
        struct P { RWStructuredBuffer<float> y; float a; }; ParameterBlock<P> p;
        [shader("compute")] [numthreads(1, 1, 1)] void main() { p.y[0] *= p.a; }"""
    assert gpu.job(write(source, ".slang"), threads=1, p=dict(y=[3], a=2)).run()["p.y"].tolist() == [6]


@pytest.mark.parametrize("length", ["gl_WorkGroupSize.x", "N > 4 ? N : 4"])
def test_shared_memory_sized_by_specialization(gpu, glsl, length):
    shader = glsl(
        f"""layout(local_size_x_id = 0) in; layout(constant_id = 1) const uint N = 1; shared float s[{length}];
        layout(binding = 0) buffer O {{ float o[]; }};""",
        "s[i] = o[i]; barrier(); o[i] = s[7 - i];",
        "local_size_y = 1",
    )
    assert gpu.job(shader, threads=8, o=X[:8], constant_0=8, N=8).run().o.tolist() == X[7::-1].tolist()


def test_a_dataclass_stands_for_a_struct(gpu, glsl):
    tap, scalars = make_dataclass("Tap", ["weight"]), make_dataclass("Scalars", ["gain", "taps"])
    shader = glsl(
        """struct Tap { float weight; }; layout(binding = 0) buffer O { float o[]; };
        layout(push_constant) uniform P { float gain; Tap taps[2]; } p;""",
        "o[0] = p.gain * (p.taps[0].weight - p.taps[1].weight);",
    )
    assert gpu.job(shader, threads=1, o=[0], p=scalars(3, [tap(7), tap(2)])).run().o[0] == 15


def test_a_name_that_two_blocks_share_is_given_through_the_blocks(gpu, glsl):
    shader = glsl(
        """layout(binding = 0) buffer O { float o[]; }; layout(binding = 1) uniform A { float k; } a;
        layout(push_constant) uniform B { float k; uint threads; } b;""",
        "o[0] = a.k - b.k + b.threads;",
    )
    assert gpu.job(shader, threads=1, o=[0], a=dict(k=5), b=dict(k=2, threads=10)).run().o[0] == 13
    with pytest.raises(ShaderError, match="k is in more than one block"):
        gpu.job(shader, threads=1, o=[0], k=1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (dict(xx=X), r"nothing is called xx \(did you mean x\?\)"),
        (dict(x=None), "missing x"),
        (dict(a=None), "missing a"),
        (dict(x=X.astype(float)), "x: its dtype is float64, not float32"),
        (dict(x=X.astype(">f4")), "x: its dtype is >f4"),
        (dict(x=X[:0]), "x: it is empty"),
        (dict(x="text"), "x: the shader takes float32, not 'text'"),
        (dict(a=[1, 2]), r"a: shape \(2,\) does not fit float32"),
        (dict(a=1e40), "a: 1e\\+40 is out of the range of float32"),
        (dict(X=X), "X sets x, which is already set"),
    ],
)
def test_a_wrong_argument_lists_what_the_shader_declares(gpu, write, changes, message):
    arguments = {name: value for name, value in (dict(x=X, y=Y, a=2) | changes).items() if value is not None}
    with pytest.raises(ShaderError, match=message) as caught:
        gpu.job(write(SAXPY), threads=100, **arguments)
    assert "storage   x or X or binding_0  (float32[])" in str(caught.value)
    assert "push      Scalars  (a: float32)" in str(caught.value)


@pytest.mark.parametrize(("value", "message"), [(-1, "out of the range of uint32"), (1.5, "takes uint32, not 1.5")])
def test_an_integer_member_takes_only_what_it_can_hold(gpu, glsl, value, message):
    with pytest.raises(ShaderError, match=message):
        gpu.job(glsl("layout(push_constant) uniform P { uint n; };", ""), threads=1, n=value)


def test_wrong_sizes(gpu, glsl):
    quads = glsl("layout(binding = 0) buffer B { vec4 v[]; };", "v[i] *= 2;")
    with pytest.raises(ShaderError, match=r"shape \(255,\) does not fit"):
        gpu.job(quads, threads=64, v=np.zeros(255, F4))
    for shape in ((128, 3), (128, 2), (4, 64)):
        with pytest.raises(ShaderError, match="does not fit"):
            gpu.job(quads, threads=64, v=np.zeros(shape, F4))
    with pytest.raises(ShaderError, match=r"it has 60 elements, but 64 threads .* no bounds check"):
        gpu.job(quads, threads=60, v=np.zeros((60, 4), F4))
    with pytest.raises(ShaderError, match=r"does not fit float32\[8\]"):
        gpu.job(glsl("layout(binding = 0) buffer B { float v[8]; };", "v[0] = 1;"), threads=1, v=X[:7])


@pytest.mark.parametrize("threads", [0, -1, 1.5, (1, 2, 3, 4), (), "64", 1 << 32])
def test_bad_thread_counts(gpu, write, threads):
    with pytest.raises(ShaderError, match="threads= takes one to three whole numbers"):
        gpu.job(write(SAXPY), threads=threads, x=X, y=Y, a=2)


def test_a_missing_feature_or_limit_is_a_skip_that_names_it(variant, glsl):
    plain = variant(limits=dict(group_threads=32, shared_bytes=100), info=dict(features=frozenset()))
    shader = glsl("layout(binding = 0) buffer B { double d[]; }; shared float s[64];", "s[i] = 1; d[i] = s[0];")
    with pytest.raises(pytest.skip.Exception) as caught:
        plain.job(shader, threads=64, d=np.zeros(64))
    for missing in ("shaderFloat64", "maxComputeWorkGroupInvocations of 64 (it has 32)", "SharedMemorySize of 256"):
        assert missing in str(caught.value)
