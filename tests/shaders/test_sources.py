"""Shaders as their projects keep them."""

import os
import shutil
import sys

import numpy as np
import pytest

from pytest_mangekyo import ShaderError

from ..support import unix_only

GLSL = "layout(local_size_x = 1) in; layout(binding = 0) buffer Out { uint seen[]; };\n"
HLSL = "RWStructuredBuffer<uint> seen : register(u0);\n"
STORES = {
    "glsl": GLSL + "void main() { seen[0] = VALUE; }",
    "hlsl": HLSL + "[numthreads(1, 1, 1)] void CSMain() { seen[0] = VALUE; }",
    "slang": 'RWStructuredBuffer<uint> seen; [shader("compute")] [numthreads(1, 1, 1)] void go() { seen[0] = VALUE; }',
}
every_language = pytest.mark.parametrize("language", STORES)


def seen(gpu, shader, **arguments):
    return int(gpu.job(shader, threads=1, seen=np.zeros(1, np.uint32), **arguments).run().seen[0])


@pytest.mark.parametrize("suffix", [".comp", ".compute", ".FX", ".usf"])
def test_hlsl_under_any_of_its_suffixes(gpu, write, suffix):
    assert seen(gpu, write(STORES["hlsl"].replace("VALUE", "7"), suffix)) == 7


@every_language
def test_what_a_build_would_tell_the_compiler(gpu, tmp_path, language):
    (tmp_path / "common").mkdir()
    (tmp_path / "common/tens.h").write_text("\ufeff#define TENS 20\r\n")
    (tmp_path / "kernel.txt").write_text(f'#include "tens.h"\n{STORES[language]}')
    shader = gpu.shader(
        tmp_path / "kernel.txt",
        language=language,
        include=[tmp_path / "common"],
        preamble="#define VALUE (TWICE(ONES) + TENS + 100 * FAST)",
        defines={"TWICE(x)": "2 * (x)", "ONES": 1, "FAST": np.True_},
    )
    assert seen(gpu, shader) == 122
    assert seen(gpu, shader, defines={"ONES": 4, "FAST": False}) == 28


@every_language
def test_text_is_a_shader_that_shows_what_it_declares(gpu, language):
    shader = gpu.shader(text=STORES[language], defines={"VALUE": 3}, spirv="1.4")
    assert seen(gpu, shader) == 3
    assert "storage   seen" in str(shader)
    assert shader._stage("compute").module.version == (1, 4)


def test_the_preprocessor_is_the_compiler_s(gpu, write):
    wrong, header = write("#error never", ".h"), write("#pragma once\nuint five() { return 5u; }", ".h")
    source = f"""
        #if 0
        #include "{wrong.name}"
        #endif
        #include "{header.name}"
        #include "{header.name}" // twice
        #define STORE(v) /* one slot,
            so no index */ \\
            seen[0] = v
        {GLSL} void main() {{ STORE(five()); }}
    """
    assert seen(gpu, write(source)) == 5


def test_hlsl_as_dxc_takes_it(gpu, write):
    source = """
        [numthreads(1, 1, 1)]
        uint twice(uint x) { return 2 * x; }
        [numthreads(1, 1, 1)] void main() {
            for (uint i = 0; i < 3; i++) seen[0] += i;
            for (uint i = 0; i < 4; i++) seen[0] += twice(i);
        }
    """
    assert seen(gpu, write(HLSL + source, ".hlsl")) == 15
    point = """
        struct Out { float4 at : SV_Position; [[vk::builtin("PointSize")]] float size : PSIZE; };
        Out main() { Out o; o.at = float4(0.25, 0.25, 0.5, 1); o.size = 1; return o; }
    """
    drawn = gpu.draw(write(point, ".vert"), size=(4, 4), vertices=1, topology="points", depth=True).run()
    assert np.argwhere(drawn.depth < 1).tolist() == [[2, 2]]


def test_registers_spaces_and_explicit_bindings_never_collide(gpu, write):
    source = """
        StructuredBuffer<uint> a : register(t0);
        StructuredBuffer<uint> b : register(t0, space9);
        [[vk::binding(200)]] StructuredBuffer<uint> c;
        cbuffer Scalars : register(b0) { uint d; };
        [numthreads(1, 1, 1)] void main() { seen[0] = a[0] + 10 * b[0] + 100 * c[0] + 1000 * d; }
    """
    assert seen(gpu, write(HLSL + source, ".hlsl"), a=[1], b=[2], c=[3], d=4) == 4321


@every_language
@pytest.mark.parametrize("biased", [0, 1])
def test_one_call_serves_every_variant(gpu, language, biased):
    declared = {
        "glsl": "layout(binding = 1) buffer B { uint bias[]; }; layout(push_constant) uniform P { uint gain, one; };",
        "hlsl": "StructuredBuffer<uint> bias; cbuffer P { uint gain; uint one; };",
        "slang": "StructuredBuffer<uint> bias; uniform uint gain; uniform uint one;",
    }[language]
    text = f"{declared}\n#if BIASED\n#define VALUE bias[0] * gain\n#else\n#define VALUE one\n#endif\n{STORES[language]}"
    shader = gpu.shader(text=text, language=language, defines={"BIASED": biased})
    assert seen(gpu, shader, bias=np.uint32([5]), gain=2, one=1) == (10 if biased else 1)
    if biased:
        with pytest.raises(ShaderError, match="missing bias"):
            seen(gpu, shader, gain=2)
    else:
        assert seen(gpu, shader, one=1) == 1
    with pytest.raises(ShaderError, match=r"nothing is called bais \(did you mean bias"):
        seen(gpu, shader, bais=np.uint32([5]), gain=2, one=1)


def test_a_resource_in_a_branch_that_is_not_compiled_may_be_given(gpu):
    text = "#ifdef MASKED\nlayout(binding = 1) buffer M { uint mask[]; };\n#endif\n" + STORES["glsl"]
    assert seen(gpu, gpu.shader(text=text, defines={"VALUE": 2}), mask=np.uint32([1])) == 2


@pytest.mark.parametrize("size", [4, 8, 32, 128])
def test_a_subgroup_size_is_honoured_or_named_in_a_skip(gpu, size):
    source = HLSL + "%s [numthreads(128, 1, 1)] void main() { seen[0] = WaveGetLaneCount(); }"
    for shader in (gpu.shader(text=source % f"[WaveSize({size})]"), gpu.shader(text=source % "", subgroup_size=size)):
        try:
            outcome = seen(gpu, shader)
        except pytest.skip.Exception as lack:
            outcome = str(lack)
        assert outcome == size or (size != gpu.info.subgroup_size and f"subgroups of {size}" in outcome)


def test_flags_reach_the_compiler(gpu):
    assert seen(gpu, gpu.shader(text=STORES["hlsl"], flags="-DVALUE=4 -O0")) == 4
    if shutil.which("glslangValidator") or shutil.which("glslang"):
        assert seen(gpu, gpu.shader(text=STORES["glsl"], flags=["-DVALUE=6"])) == 6


@unix_only
def test_dxc_is_used_when_it_is_asked_for(gpu, compiler, write, tmp_path, monkeypatch):
    """A stand-in, which answers with a module that is compiled here."""
    module = write(compiler.spirv(write(STORES["hlsl"], ".hlsl"), {"VALUE": 9}), ".spv")
    (tmp_path / "dxc").write_text(
        f"#!{sys.executable}\nimport shutil, sys\nopen({str(tmp_path / 'call')!r}, 'w').write(' '.join(sys.argv))\n"
        f"sys.exit('a.hlsl:2: error: no') if '-DBAD=1' in sys.argv else shutil.copy({str(module)!r}, sys.argv[-2])\n"
    )
    (tmp_path / "dxc").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    shader = gpu.shader(text=STORES["hlsl"], language="dxc", flags=["-HV", "2021"])
    assert seen(gpu, shader) == 9
    assert "-spirv -T cs_6_6 -E CSMain" in (call := (tmp_path / "call").read_text())
    assert "-HV 2021" in call
    with pytest.raises(ShaderError, match=r"a\.hlsl:2: error: no"):
        seen(gpu, shader, defines={"BAD": 1})


@every_language
def test_errors_come_first_with_the_user_s_file_and_line(gpu, write, language):
    warning = "#extension GL_NOT_known : warn" if language == "glsl" else "#warning mind this"
    header = write("\n\nuint wrong() { return nothing; }", ".h")
    path = write(f'{warning}\n#include "{header.name}"\n{STORES[language]}', f".{language}")
    with pytest.raises(ShaderError, match=rf"(?is)does not compile:\nerror[^\n]*(\n[^\n]*)?{header.name}:3"):
        seen(gpu, gpu.shader(path, preamble="#define VALUE 1\n\n"))


@every_language
def test_an_include_cycle_fails_with_its_cause(gpu, tmp_path, language):
    (tmp_path / "a.h").write_text('#include "b.h"\n')
    (tmp_path / "b.h").write_text('#include "a.h"\n')
    with pytest.raises(ShaderError, match=r"never end: .\.h -> .\.h -> .\.h|cyclic"):
        seen(gpu, gpu.shader(text=f'#include "a.h"\n{STORES[language]}', include=tmp_path, defines={"VALUE": 1}))


@pytest.mark.parametrize(
    ("suffix", "source", "stage"),
    [
        (".geom", "", "geometry"),
        (".rgen", "", "ray tracing"),
        (".tese", "", "tessellation"),
        (".slang", '[shader("raygeneration")] void main() {}', "ray tracing"),
    ],
)
def test_other_stages_are_refused_by_name(gpu, write, suffix, source, stage):
    with pytest.raises(ShaderError, match=f"it is a {stage} shader"):
        gpu.job(write(source, suffix), threads=1)


def test_bad_options(gpu, write):
    for options, error, said in [
        ({}, TypeError, "either a path or text="),
        (dict(text="", language="metal"), ValueError, "language= is one of glsl"),
        (dict(text="", spirv="2.0"), ValueError, "spirv= is a version"),
        (dict(text="", subgroup_size=24), ValueError, "power of two"),
        (dict(text="", include="nowhere"), ShaderError, "nowhere, which is no folder"),
        (dict(text="", defines={"A\n#error": 1}), ShaderError, "one-line values"),
    ]:
        with pytest.raises(error, match=said):
            gpu.shader(**options)
    with pytest.raises(ShaderError, match="already compiled, so preamble="):
        gpu.job(gpu.shader(write(b"", ".spv"), preamble="x"), threads=1)
