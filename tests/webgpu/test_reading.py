"""What is read from WGSL without a device."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mangekyo import ShaderError
from pytest_mangekyo.job.stages import loaded
from pytest_mangekyo.shader.access import Access
from pytest_mangekyo.shader.recipe import Compiled, Recipe
from pytest_mangekyo.shader.wgsl.tokens import tokens

from .support import SAXPY

MAIN = "@compute @workgroup_size(1) fn main()"
READ, WRITE, BOTH, NONE = Access.READ, Access.WRITE, Access.BOTH, Access.NONE


def stage(source, entry=None, **given):
    return loaded(Compiled(source.encode(), language="WGSL"), entry, "compute", given)


def test_the_examples_of_the_specification_lie_where_it_says():
    source = """
        struct A { u: f32, v: f32, w: vec2<f32>, x: f32 }
        alias Triple = vec3<f32>;
        struct B { a: vec2f, b: Triple, c: f32, d: f32, e: A, f: vec3f, g: array<A, 3>, h: i32,
                   @align(32) @size(20) i: mat2x2f, j: atomic<u32>, k: array<mat3x3h> }
        @group(0) @binding(0) var<storage> b: B;"""
    fields = {one.name: one for one in stage(f"{source} {MAIN} {{}}").interface.blocks[0].fields}
    offsets = {"b": 16, "c": 28, "e.u": 40, "e.w": 48, "f": 64, "g.x": 96, "h": 152, "i": 160, "j": 180, "k": 184}
    assert {name: fields[name].offset for name in offsets} == offsets
    assert (fields["g.w"].strides, fields["k"].strides, fields["k"].type_text) == (
        (24, 4),
        (24, 8, 2),
        "float16[][3][3]",
    )


@pytest.mark.parametrize(
    ("body", "access"),
    [
        ("_ = arrayLength(&d.v);", NONE),
        ("_ = &d;", NONE),
        ("let a = d.v[0];", READ),
        ("d.v[0] = 1;", WRITE),
        ("(d).v[arrayLength(&d.v) - 1] = 1;", WRITE),
        ("d.v[d.v[0]] = 1;", BOTH),
        ("d.v[0] >>= 1;", BOTH),
        ("d.v[0]++;", BOTH),
        ("for (var i = 0; i < 1; d.v[0] = 1) { break; }", WRITE),
        ("loop { continuing { break if d.v[0] > 1; } }", READ),
        ("switch 1 { case 2, default: { if false {} else if true { d.v[0] = 1; } } }", WRITE),
        ("let p = &d.v; let q = &(*p)[1]; *q = 1;", WRITE),
        ("let p = &d; p.v[0] = 1;", WRITE),
        ("let p = &d.v[0]; let a = *p;", READ),
        ("put(&d.v[0]);", WRITE),
        ("_ = take(&d.v[0]);", READ),
        ("hidden(1);", None),
        ("{ var d = 1; d = 2; } // d.v[0] = 1;", None),
        ("{ var d = 1; } d.v[0] = 1;", WRITE),
        ("var d = d.v[0]; d = 2; /* /* nested */ d.v[0] = 1; */", READ),
        ("_ = atomicLoad(&d.n);", READ),
        ("atomicStore(&d.n, 1);", WRITE),
        ("atomicAdd(&d.n, 1);", BOTH),
        ("someFutureBuiltIn(&d.v[0]);", BOTH),
    ],
)
def test_what_is_done_to_a_buffer_is_followed_through_pointers_calls_and_scopes(body, access):
    source = f"""struct D {{ n: atomic<u32>, v: array<u32> }} @group(0) @binding(0) var<storage, read_write> d: D;
        {MAIN} {{ {body}\n}}
        fn put(p: ptr<storage, u32, read_write>) {{ *p = 1; }}
        fn take(p: ptr<storage, u32, read_write>) -> u32 {{ return *p; }}
        fn hidden(d: u32) {{ _ = d; }}
        fn uncalled() {{ d.v[0] += 1; }}"""
    (block,) = stage(source).interface.blocks
    assert (block.access, block.is_used) == (access or NONE, access is not None)


def test_textures_meet_their_samplers_through_calls_and_only_members_that_are_read_are_needed():
    source = f"""struct U {{ used: f32, idle: f32 }} @group(0) @binding(0) var<uniform> u: U;
        @group(0) @binding(1) var t: texture_2d<f32>; @group(0) @binding(2) var s: sampler;
        @group(0) @binding(3) var o: texture_storage_2d<rgba8uint, read_write>;
        fn at(a: texture_2d<f32>, b: sampler) -> vec4f {{ return textureSampleLevel(a, b, vec2f(), u.used); }}
        {MAIN} {{ textureStore(o, textureDimensions(o), vec4u(at(t, s))); }}"""
    u, t, s, o = stage(source).interface.blocks
    assert [one.is_read for one in u.fields] == [True, False]
    assert (t.meets(s), s.meets(t), o.meets(s)) == (True, True, False)
    assert (t.access, o.access, o.image.text) == (READ, WRITE, "2d of uint32")


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ("n * 2, 0x1Fu & 3", (12, 3, 1)),
        ("-7 / 2 + 5, -7 % 2 + 3, 1 + 2 << 1", (2, 2, 6)),
        ("tile.y, tile[0], max(n, 9)", (4, 8, 9)),
        ("u32(half * 3), select(1, 2, n > 5 && !off), ~0u >> 30", (7, 2, 3)),
    ],
)
def test_sizes_are_worked_out_from_constants_and_overrides(size, expected):
    source = f"""@compute @workgroup_size({size}) fn main() {{}}
        const tile = vec2u(8, 4); override n = 1u; override half = f32(n) / 2.4; @id(7) override off: bool = false;"""
    made = stage(source, n=6)
    assert made.interface.group_size == expected
    assert [(one.names, one.dtype.name) for one in made.constants] == [
        (("n",), "uint32"),
        (("half",), "float32"),
        (("off", "constant_7"), "uint32"),
    ]


@pytest.mark.parametrize(
    ("text", "brackets"),
    [
        ("a<b>(c)", 1),
        ("a<b && c>d", 0),
        ("f(a<b, (c>d))", 0),
        ("array<vec2<f32>>=x", 2),
        ("a<b;c>d", 0),
        ("a<(b>c)>", 1),
    ],
)
def test_templates_are_told_from_comparisons(text, brackets):
    assert [sum(one.kind == kind for one in tokens(text)) for kind in ("open", "close")] == [brackets] * 2


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "there is no compute entry point"),
        ("\n#include <x>", "line 2: WGSL has no '#', nor a preprocessor"),
        ("/* /* */", "line 1: a comment never ends"),
        (f"{MAIN} {{\n let a = 1\n }}", "line 3: expected ';', not '}'"),
        (f"{MAIN} {{", "not the end of the file"),
        ("@compute fn main() {}", "main needs a @workgroup_size"),
        ("@compute @workgroup_size(N) fn main() {}", "there is no constant N; if another file declares it"),
        ("@compute @workgroup_size(1 / 0) fn main() {}", "cannot work this constant out"),
        ("@compute @workgroup_size(0) fn main() {}", "has no threads"),
        (f"{MAIN} {{}} {MAIN} {{}}", "main is declared twice"),
        (f"var<storage> a: u32; {MAIN} {{ _ = a; }}", "a needs a @group and a @binding"),
        (f"@group(0) @binding(0) var<storage> a: Lost; {MAIN} {{ _ = a; }}", "there is no type Lost"),
        (f"struct S {{ s: S }} @group(0) @binding(0) var<storage> a: S; {MAIN} {{ _ = a; }}", "made of itself"),
        (f"@group(0) @binding(0) var t: texture_external; {MAIN} {{ _ = t; }}", "cannot bind t, a texture_external"),
        (SAXPY.replace("@binding(1)", "@binding(0)"), r"two variables at @group\(0\) @binding\(0\)"),
        (f"{MAIN} {{ _ = {'(' * 5000}1; }}", "nests too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_wgsl_is_refused_with_its_cause(source, message):
    with pytest.raises(ShaderError, match=message):
        stage(source)


PIECES = [one.text for one in tokens(SAXPY)]
SPARE = [
    *sorted(set(PIECES)),
    "atomic",
    "sampler",
    "texture_2d",
    "texture_storage_2d",
    "alias",
    "const",
    "1.5",
    "0x",
    "-",
]


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(PIECES) - 1), st.sampled_from(SPARE), st.booleans()), max_size=3))
def test_damaged_wgsl_is_read_or_gives_a_shader_error(damage):
    pieces = list(PIECES)
    for at, piece, replaces in damage:
        pieces[at] = piece if replaces else f"{pieces[at]} {piece}"
    with contextlib.suppress(ShaderError):
        assert min(stage(" ".join(pieces)).interface.group_size) > 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_reads_like_a_clean_one(compiler, write, encoding):
    saved = write(SAXPY.replace("\n", "\r\n").encode(encoding), ".WGSL")
    assert compiler.compiled(Recipe(saved)) == Compiled(SAXPY.encode(), language="WGSL")
