"""No value arrives wrong: it is packed by what it means, or refused with the shape that would fit."""

import collections
import itertools
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pytest_mangekyo import ShaderError

OUT = "layout(binding = 1) buffer Out { float seen[]; };"
#: A scalar's name, and GLSL's prefix for its vectors.
SCALARS = {"float": "", "int": "i", "uint": "u"}
SPECIALIZED = 3

NUMBERS = st.tuples(st.just("numbers"), st.sampled_from(list(SCALARS)), st.integers(1, 4))
MATRICES = st.tuples(st.just("matrix"), st.integers(2, 4), st.integers(2, 4))


def members_of(types):
    """Each is a type, and the lengths of its arrays."""
    return st.lists(st.tuples(types, st.lists(st.integers(1, 3), max_size=2)), min_size=1, max_size=4)


TYPES = st.recursive(NUMBERS | MATRICES, lambda inner: st.tuples(st.just("struct"), members_of(inner)), max_leaves=4)


class Written:
    """A block's source, a value for it in which no two numbers are alike, and the expression that reads each."""

    def __init__(self, members, is_glsl, order):
        self._is_glsl, self._order, self._counter = is_glsl, order, itertools.count(1)
        self.structs, self.reads = [], []
        self.members = self._declared(members)
        self.value = self._value(("struct", members), [], "data")

    def _declared(self, members):
        return " ".join(
            f"{self._name(own)} m{number}{''.join(f'[{length}]' for length in lengths)};"
            for number, (own, lengths) in enumerate(members)
        )

    def _name(self, own):
        match own:
            case "numbers", scalar, 1:
                return scalar
            case "numbers", scalar, length:
                return f"{SCALARS[scalar]}vec{length}" if self._is_glsl else f"{scalar}{length}"
            case "matrix", outer, inner:
                return f"mat{outer}x{inner}" if self._is_glsl else f"{self._order} float{outer}x{inner}"
        body = self._declared(own[1])
        self.structs.append(f"struct S{len(self.structs)} {{ {body} }};")
        return f"S{len(self.structs) - 1}"

    def _value(self, own, lengths, path):
        if lengths:
            return [self._value(own, lengths[1:], f"{path}[{at}]") for at in range(lengths[0])]
        match own:
            case "numbers", _, 1:
                self.reads.append(path)
                return next(self._counter)
            case "numbers", scalar, length:
                return self._value(("numbers", scalar, 1), [length], path)
            case "matrix", outer, inner:
                return self._value(("numbers", "float", inner), [outer], path)
        return {f"m{at}": self._value(*member, f"{path}.m{at}") for at, member in enumerate(own[1])}

    def copies(self):
        return "\n".join(f"seen[{at}] = float({read});" for at, read in enumerate(self.reads))


def glsl_source(block, layout, order):
    packing, kind = layout.split()
    # Only the last member may have a specialized length, since the compiler fixes the offsets.
    return f"""#version 450
        #extension GL_EXT_scalar_block_layout : require
        layout(local_size_x = 1) in; layout(constant_id = 0) const int N = 1; {OUT}
        {" ".join(block.structs)}
        layout(binding = 0, {packing}, {order}) {kind} Data {{ {block.members} float tail[N]; }} data;
        void main() {{ {block.copies()} for (int at = 0; at < N; at++) seen[{len(block.reads)} + at] = data.tail[at]; }}
    """


def hlsl_source(block, layout):
    declared = "ConstantBuffer<Data> data" if "uniform" in layout else "StructuredBuffer<Data> data"
    copies = block.copies() if "uniform" in layout else block.copies().replace("data.", "data[0].")
    return f"""
        {" ".join(block.structs)} struct Data {{ {block.members} }};
        {declared}; RWStructuredBuffer<float> seen;
        [shader("compute")] [numthreads(1, 1, 1)] void main() {{ {copies} }}
    """


def by_glslang(folder, source, *options):
    (folder / "source.comp").write_text(source)
    program = shutil.which("glslangValidator") or shutil.which("glslang") or pytest.skip("glslang is not on PATH")
    subprocess.run([program, "-V", *options, "source.comp"], cwd=folder, check=True, capture_output=True)
    return folder / "comp.spv"


@pytest.mark.parametrize("way", ["glsl", "glsl by another glslang", "hlsl", "slang"])
@settings(max_examples=8, suppress_health_check=list(HealthCheck))
@given(
    members=members_of(TYPES),
    layout=st.sampled_from(["std140 uniform", "std430 buffer", "scalar buffer", "scalar uniform"]),
    order=st.sampled_from(["row_major", "column_major"]),
)
def test_every_member_of_any_block_arrives(gpu, tmp_path, way, members, layout, order):
    block = Written(members, way.startswith("glsl"), order)
    value, expected, more = block.value, [*range(1, len(block.reads) + 1)], {}
    if way.startswith("glsl"):
        source, tail = glsl_source(block, layout, order), [-1 - at for at in range(SPECIALIZED)]
        shader = gpu.shader(text=source) if way == "glsl" else by_glslang(tmp_path, source)
        value, expected, more = value | {"tail": tail}, expected + tail, {"N": SPECIALIZED}
    else:
        flags = ["-fvk-use-scalar-layout"] * ("scalar" in layout)
        shader = gpu.shader(text=hlsl_source(block, layout), language=way, flags=flags)
        value = value if "uniform" in layout else [value]
    job = gpu.job(shader, threads=1, data=value, seen=np.zeros(len(expected), np.float32), **more)
    assert job.run().seen.tolist() == expected


@pytest.mark.parametrize(
    ("declared", "read", "shape", "expected"),
    [
        ("struct B { vec3 p; vec3 v; }; $ B a[];", "a[1].v.x", (4, 6), 9),
        ("struct B { vec3 p; vec3 v; }; $ B a[];", "a[1].v.x", (4, 2, 3), 9),
        ("struct B { vec3 p; vec3 v; }; $ B a[];", "a[1].v.x", (3, 8), 12),
        ("struct B { float m; vec2 v; }; $ B a[];", "a[2].v.y", (4, 3), 8),
        ("$ vec3 a[];", "a[1].x", (4, 3), 3),
        ("$ vec3 a[];", "a[3].x", (2, 2, 3), 9),
        ("$ vec4 a[];", "a[17].y", (8, 16), 69),
        ("$ mat3 a[];", "a[1][1][2]", (4, 3, 3), 14),
        ("$ layout(row_major) mat2x4 a[];", "a[1][1][2]", (2, 2, 4), 14),
    ],
)
def test_a_plain_array_is_dealt_out_by_meaning(gpu, glsl, declared, read, shape, expected):
    shader = glsl(declared.replace("$", "layout(binding = 0) buffer A {") + "};" + OUT, f"seen[0] = {read};")
    array = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    result = gpu.job(shader, threads=1, a=array, seen=[0]).run()
    assert result.seen[0] == expected
    assert np.array_equal(result.a, array)


@pytest.mark.parametrize(
    ("declared", "shape", "fitting"),
    [
        ("struct B { vec3 p; vec3 v; }; $ B a[];", (24,), r"\(n, 6\)"),
        ("struct B { vec3 p; vec3 v; }; $ B a[];", (6, 4), r"\(n, 6\)"),
        ("$ vec3 a[];", (12,), r"\(n, 3\)"),
        ("$ vec4 a[];", (4, 3), r"\(n, 4\)"),
        ("$ vec4 a[];", (4, 64), r"\(n, 4\)"),
        ("$ mat2x4 a[];", (3, 4, 2), r"\(n, 2, 4\)"),
    ],
)
def test_an_array_whose_size_only_happens_to_match_is_refused(gpu, glsl, declared, shape, fitting):
    shader = glsl(declared.replace("$", "layout(binding = 0) buffer A {") + "};", "a[0] = a[1];")
    with pytest.raises(ShaderError, match=f"does not fit.*{fitting}"):
        gpu.job(shader, threads=1, a=np.zeros(shape, np.float32))


def test_no_member_is_dropped(gpu, glsl):
    shader = glsl("struct P { float score; }; layout(binding = 0) buffer A { P a[]; };", "a[0].score = 2;")
    players = np.array([(1, 7)], [("score", np.float32), ("paddle", np.float32)])
    assert gpu.job(shader, threads=1, a=players).run().a.tolist() == [(2, 7)]
    with pytest.raises(ShaderError, match="there is no member lives"):
        gpu.job(shader, threads=1, a=np.zeros(1, [("score", np.float32), ("lives", np.float32)]))


def test_a_specialized_array_that_would_run_into_its_neighbour_is_refused(gpu, glsl):
    declared = "layout(constant_id = 0) const int N = 2; layout(binding = 0) buffer In { float w[N]; float bias; };"
    with pytest.raises(ShaderError, match="w runs into what follows it"):
        gpu.job(glsl(declared, "bias = w[0];"), threads=1, N=4, w=np.zeros(4, np.float32), bias=1)


@pytest.mark.parametrize("dtype", [np.uint32, np.float32, np.uint8])
def test_a_byte_address_buffer_is_plain_bytes_whatever_is_loaded(gpu, dtype):
    text = """
        ByteAddressBuffer given; RWStructuredBuffer<uint> seen;
        [numthreads(1, 1, 1)] void main() { seen[0] = given.Load3(12).z; seen[1] = given.Load4(16).w; }
    """
    words = np.arange(24, dtype=np.uint32).view(dtype)
    assert gpu.job(gpu.shader(text=text), threads=1, given=words, seen=[0, 0]).run().seen.tolist() == [5, 7]


def test_two_resources_on_one_number_are_one_only_if_one_is_given(gpu, glsl):
    declared = "layout(binding = 0) buffer A { float a[]; }; layout(binding = 0) buffer B { float b[]; };"
    shader = glsl(declared, "b[0] = 2 * a[1];", "local_size_x = 1")
    apart = gpu.job(shader, threads=1, a=[1, 2], b=[0, 0]).run()
    assert (apart.a.tolist(), apart.b.tolist()) == ([1, 2], [4, 0])
    assert gpu.job(shader, threads=1, a=[1, 2]).run().a.tolist() == [4, 2]


Light = collections.namedtuple("Light", "range power")
LIGHT = "struct Light { float power; float range; };"


@pytest.mark.parametrize(
    ("block", "light", "given"),
    [
        ("uniform U { float power; float range; } u", "u", {"u": Light(range=2, power=1)}),
        ("uniform U { float power, range[1]; } u", "Light(u.power, u.range[0])", {"u": Light(range=(2,), power=1)}),
        ("uniform U { Light light; }", "light", {"light": Light(range=2, power=1)}),
        ("buffer B { Light lights[]; }", "lights[1]", {"lights": [Light(0, 0), Light(range=2, power=1)]}),
        ("buffer B { Light lights[]; }", "lights[0]", {"lights": [collections.namedtuple("Row", "a b")(1, 2)]}),
        ("buffer B { Light lights[]; }", "lights[0]", {"lights": [collections.namedtuple("Row", "power b")(1, 2)]}),
    ],
)
def test_a_named_tuple_goes_by_its_names_if_they_are_the_members(gpu, glsl, block, light, given):
    body = f"seen[0] = {light}.power; seen[1] = {light}.range;"
    shader = glsl(f"{LIGHT} layout(binding = 0) {block}; {OUT}", body, "local_size_x = 1")
    assert gpu.job(shader, threads=1, seen=[0, 0], **given).run().seen.tolist() == [1, 2]


def test_mistakes_of_a_newcomer_are_named(gpu, glsl):
    shader = glsl(f"layout(push_constant) uniform P {{ float threads; }}; {OUT}", "seen[0] = threads;")
    with pytest.raises(ShaderError, match=r"pass the shader's threads as P=dict\(threads="):
        gpu.job(shader, threads=1, seen=[0])
    with pytest.raises(ShaderError, match=r"threads: shape \(2,\) does not fit float32, which takes one number"):
        gpu.job(shader, threads=1, seen=[0], P={"threads": [1, 2]})
    with pytest.raises(ShaderError, match="seen: it is empty"):
        gpu.job(shader, threads=1, seen=[()], P={"threads": 1})
    with pytest.raises(ShaderError, match=r"give its source as gpu.shader\(text="):
        gpu.job("#version 450\nvoid main() { float half = 1.0 / 2.0; }", threads=1)
    with pytest.raises(IndexError, match="has no row 4"):
        gpu.buffer(4, np.float32)[4]
