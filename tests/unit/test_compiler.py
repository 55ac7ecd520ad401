import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mangekyo.errors import ShaderError, Unsupported
from pytest_mangekyo.shader.compiler import Compiler
from pytest_mangekyo.shader.reflect import reflect
from pytest_mangekyo.shader.source import LARGEST_FILE
from pytest_mangekyo.shader.spirv import Module

MAIN = {
    ".comp": '#version 450\n#include "sub/size.h"\nlayout(local_size_x = SIZE) in;\nvoid main() { BODY }\n',
    ".hlsl": '// é\n#include "sub/size.h"\n[numthreads(SIZE, 1, 1)]\nvoid main() { BODY }\n',
    ".slang": '// é\n#include "sub/size.h"\n[shader("compute")] [numthreads(SIZE, 1, 1)]\nvoid main() { BODY }\n',
}
every_language = pytest.mark.parametrize("suffix", MAIN)


def project(folder, suffix, body="", size="#define SIZE 32\n", saved=str.encode):
    (folder / "sub").mkdir(exist_ok=True)
    (folder / "sub/size.h").write_bytes(saved('#include "deeper.h"\n'))
    (folder / "sub/deeper.h").write_bytes(saved(size))
    (folder / f"main{suffix}").write_bytes(saved(MAIN[suffix.lower()].replace("BODY", body)))
    return folder / f"main{suffix}"


def group_size(code):
    return reflect(Module(code), None, {}).group_size[0]


def without_slangpy(monkeypatch):
    monkeypatch.setattr(Compiler, "_slangpy", None)
    return Compiler()


@every_language
def test_the_cache_follows_the_content_of_includes(tmp_path, suffix, compiler, monkeypatch):
    def fresh():
        made = Compiler(tmp_path / "cache")
        calls.clear()
        made._call = lambda *args: calls.append(args) or compiler._call(*args)
        return made

    calls = []
    (tmp_path / "cache").mkdir()
    path = project(tmp_path, suffix)
    assert [group_size(fresh().spirv(path)), bool(calls)] == [32, True]
    path.touch()
    assert [group_size(fresh().spirv(path)), bool(calls)] == [32, False]
    (tmp_path / "sub/deeper.h").write_text("#define SIZE 16\n")
    assert [group_size(fresh().spirv(path)), bool(calls)] == [16, True]
    for entry in (tmp_path / "cache").iterdir():
        entry.write_text(entry.read_text().replace("AAAA", "AAAB"))
    assert [group_size(fresh().spirv(path)), bool(calls)] == [16, True]
    assert [group_size(fresh().spirv(path)), bool(calls)] == [16, False]
    monkeypatch.setattr("pytest_mangekyo.shader.cache._own_code", lambda: "after an upgrade")
    assert [group_size(fresh().spirv(path)), bool(calls)] == [16, True]


@every_language
def test_errors_show_file_and_line(tmp_path, suffix, compiler):
    with pytest.raises(ShaderError, match=rf"main\{suffix}:4"):
        compiler.spirv(project(tmp_path, suffix, body="float x = nothing;"))
    with pytest.raises(ShaderError, match=r"deeper\.h:3"):
        compiler.spirv(project(tmp_path, suffix, size="#define SIZE 1\n/* a\n */ float f() { return nothing; }\n"))


@every_language
def test_a_missing_include_is_named(tmp_path, suffix, compiler):
    with pytest.raises(ShaderError, match=r"absent\.h"):
        compiler.spirv(project(tmp_path, suffix, size='#include "absent.h"\n'))


@every_language
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.rstrip().encode("cp1252"),
    ],
    ids=["bom-crlf", "utf16", "cp1252"],
)
def test_files_as_people_save_them(tmp_path, suffix, saved, compiler):
    folder = tmp_path / "my shäders"
    folder.mkdir()
    assert group_size(compiler.spirv(project(folder, suffix.upper(), saved=saved))) == 32


@every_language
def test_defines(tmp_path, suffix, compiler):
    path = project(tmp_path, suffix, size="")
    assert [group_size(compiler.spirv(path, {"SIZE": size})) for size in (8, "(2 * 2)")] == [8, 4]
    with pytest.raises(ShaderError, match="one-line"):
        compiler.spirv(path, {"SIZE": "1\n#error"})


def test_hlsl_registers_map_to_0_100_and_200(write, compiler):
    source = """
        cbuffer C : register(b1) { float a; };
        StructuredBuffer<float> x : register(t2);
        RWStructuredBuffer<float> y : register(u3);
        [numthreads(1, 1, 1)] void CSMain() { y[0] = a * x[0]; }"""
    blocks = reflect(Module(compiler.spirv(write(source, ".hlsl"))), None, {}).blocks
    assert {block.names[0]: block.binding for block in blocks} == {"C": 1, "x": 102, "y": 203}


@pytest.mark.parametrize(("condition", "is_raised"), [("i > 1", True), ("y[i] > 1", False)])
def test_one_bool_selects_among_vectors_only_from_spirv_1_4(write, compiler, condition, is_raised):
    source = f"""RWStructuredBuffer<float4> y;
        [shader("compute")] [numthreads(1, 1, 1)]
        void main(uint i: SV_DispatchThreadID) {{ y[i] = select({condition}, y[i], -y[i]); }}"""
    assert (Module(compiler.spirv(write(source, ".slang"))).version >= (1, 4)) == is_raised


def test_a_slang_import_is_followed(tmp_path, compiler):
    main = tmp_path / "main.slang"
    main.write_text('import sizes;\n[shader("compute")] [numthreads(SIZE, 1, 1)] void main() {}')
    for size in (2, 4):
        (tmp_path / "sizes.slang").write_text(f"public static const int SIZE = {size};")
        assert group_size(compiler.spirv(main)) == size


def test_glsl_includes_in_comments_dead_branches_and_cycles(tmp_path, compiler):
    size = '#ifndef SIZE\n#define SIZE 8\n#include "size.h"\n#elif 0\n#include "no.h"\n#endif\n/*\n#include "no.h"\n*/'
    assert group_size(compiler.spirv(project(tmp_path, ".comp", size=size))) == 8


AROUND_AN_INCLUDE = ["\n", "// x\n", "/* \n */", '/* #include "no.h" */', '// #include "no.h" \\\n x\n', "\r\n", " "]


@settings(max_examples=25)
@given(*[st.lists(st.sampled_from(AROUND_AN_INCLUDE), max_size=5).map("".join)] * 2)
def test_includes_keep_line_numbers(write, compiler, before, after):
    included = write("int one;\n\nint two;", ".h")
    source = f'#version 450\n{before}\n#include "{included.name}" {after}\nfloat x = nothing;'
    path = write(source)
    with pytest.raises(ShaderError, match=rf"{path.name}:{source.count(chr(10)) + 1}: 'nothing'"):
        compiler.spirv(path)


def test_glslang_on_path_serves_glsl(tmp_path, monkeypatch):
    if not (shutil.which("glslang") or shutil.which("glslangValidator")):
        pytest.skip("glslang is not on PATH")
    compiler = without_slangpy(monkeypatch)
    assert group_size(compiler.spirv(project(tmp_path, ".comp"))) == 32
    with pytest.raises(ShaderError, match=r"main\.comp:4"):
        compiler.spirv(project(tmp_path, ".comp", body="float x = nothing;"))


@every_language
def test_without_a_compiler_the_way_to_get_one_is_given(tmp_path, suffix, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unsupported, match=r"on PATH, or pip install 'pytest-mangekyo\[shaders\]'"):
        without_slangpy(monkeypatch).spirv(project(tmp_path, suffix))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.comp", None, "cannot read the shader .*a.comp: No such file"),
        ("a.txt", b"", r"ends in \.spv, \.slang"),
        ("a.geom", b"", "it is a geometry shader"),
        ("a.slang", b"float f() { return 1; }", "entry point"),
        ("a.comp", b" " * (LARGEST_FILE + 1), "larger than the 32 MiB"),
    ],
    ids=["absent", "suffix", "stage", "no-entry", "huge"],
)
def test_bad_files(tmp_path, compiler, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ShaderError, match=message):
        compiler.spirv(tmp_path / name)


def test_a_compiler_that_dies_costs_one_compilation(tmp_path):
    compiler = Compiler()
    compiler.spirv(project(tmp_path, ".comp"))
    next(iter(compiler._children.values()))._process.kill()
    path = project(tmp_path, ".comp", size="#define SIZE 2\n")
    with pytest.raises(ShaderError, match="glslang was killed"):
        compiler.spirv(path)
    assert group_size(compiler.spirv(path)) == 2
    compiler.close()
