"""Files as people write them for nvcc, compiled without a card."""

import codecs
import hashlib
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo import ShaderError
from pytest_mangekyo.shader.cuda.reflect import reflected
from pytest_mangekyo.shader.cuda.signatures import signature_of
from pytest_mangekyo.shader.cuda.sources import Sources
from pytest_mangekyo.shader.recipe import Recipe

from ..support import ROOT
from .support import SAXPY, SCALE_PTX, kernel


def stored(code):
    """The constant that a kernel writes."""
    return int(re.search(rb"mov\.[ub]32\s+%r\d+, (\d+);", code)[1])


def test_a_whole_program_gives_its_kernel(compiled):
    source = """#include <stdint.h>
    #include <cmath>
    #include <vector>
    using namespace std;
    #include <cuda_gl_interop.h>
    #include <cublas_v2.h>
    #include <cuda/std/cstdint>
    #include "cuda_runtime.h"
    namespace app { std::vector<int> sizes; struct Log { std::ostream& to; }; int calls; }
    template <class T> struct Writer;
    template <> struct Writer<int> { void write() { std::cout << "};"; } };
    __global__ void run(uint64_t* sizes, __nv_bfloat16* halves, int* calls) {
    #if CUDART_VERSION >= 11000
        *calls = 7 + sizeof(std::sqrt(1.f));
    #endif
    }
    int main() { run<<<1, 1>>>(0, 0, 0); return app::sizes.size(); }"""
    assert stored(compiled(source)) == 11


@pytest.mark.parametrize(
    ("head", "value"),
    [
        (
            "template <class T> struct N { enum { v = 1 }; };\ntemplate <>\nstruct N<int> { enum { v = LOST }; };",
            "N<int>::v",
        ),
        (
            "template <class T> struct N { enum { v = 1 }; };\ntemplate <class T> struct N<T*> { enum { v = LOST }; };",
            "N<int*>::v",
        ),
        ("template <class T> constexpr int n = 1;\ntemplate <> constexpr int n<int> = LOST;", "n<int>"),
        ("constexpr int f(double) { return 1; }\nconstexpr int f(int) { return LOST; }\nconstexpr int n = f(0);", "n"),
        ("const int n = 1;\nnamespace a {\nconst int n = LOST;\nconst int m = n;\n}", "a::m"),
        ("typedef char T;\nnamespace a {\ntypedef LOST T;\nconst int m = sizeof(T);\n}", "a::m"),
        (
            "#define D __device__\n#define API D inline\n"
            "__device__ int f(double) { return 1; }\nAPI int f(int) { return LOST; }",
            "f(0)",
        ),
    ],
    ids=["whole", "partial", "variable", "constexpr", "hidden", "hidden type", "macro"],
)
def test_nothing_takes_the_place_of_what_does_not_compile(compiled, head, value):
    source = kernel("int* out", f"*out = {value};", head)
    with pytest.raises(ShaderError, match="LOST"):
        compiled(source)


def test_a_kernel_may_use_the_hosts_constants_but_not_its_variables(compiled):
    head = "const int first = 7; static int scale = 2; __device__ int own;\nint main() { scale = 3; }"
    assert stored(compiled(kernel("int* out", "*out = first; own++;", head))) == 7
    with pytest.raises(ShaderError, match="the host's variable scale"):
        compiled(kernel("int* out", "*out = scale;", head))


def test_a_comment_of_several_lines_does_not_cut_a_macro_short(compiled):
    head = "#define ADD(x) x += 1; \\\n/* one \\\n two */ \\\nx += N;\n#define N 10 /*\n*/ + 100\nint main() {}"
    assert stored(compiled(kernel("int* out", "*out = 1000 * __LINE__; ADD(*out)", head))) == 8111


HOSTS = ["int BAD() { return '}'; }", 'auto BAD = "{;\\"";', "void BAD() {\n if (1) {} // }\n}", "struct S { BAD b; };"]
OTHERS = ["__global__ void k() { BAD; }", "__device__ int f() {\n return '{'; }", "#define OPEN {", "int fine;"]


@given(
    st.lists(st.sampled_from(HOSTS + OTHERS)), st.sampled_from(["%s", "namespace a::b {\n%s\n}", 'extern "C" {\n%s\n}'])
)
def test_only_the_hosts_faulty_declarations_go_and_lines_keep_their_numbers(parts, scope):
    sources = Sources(Recipe(Path("/a.cu"), text=(text := scope % "\n".join(parts))), [])
    (before,) = sources.texts.values()
    log = "".join(f"/a.cu({n}): error: no\n" for n, line in enumerate(text.splitlines(), 1) if "BAD" in line)
    assert sources.leave_out_host_code(log) == any(part in HOSTS for part in parts)
    (after,) = sources.texts.values()
    assert after.count("\n") == before.count("\n")
    assert [after.count(part) for part in HOSTS + OTHERS] == [0] * len(HOSTS) + list(map(parts.count, OTHERS))


@pytest.mark.parametrize(("source", "suffix"), [(SAXPY, ".cu"), (SCALE_PTX, ".ptx")], ids=["cu", "ptx"])
def test_a_file_reads_alike_however_it_was_saved(compiled, write, source, suffix):
    clean, source = reflected(compiled(write(source, suffix)), None), f"// Größe\n{source}"
    saved = [codecs.BOM_UTF8 + source.encode(), source.replace("\n", "\r\n").encode(), source.encode("utf-16")]
    for path in (*(write(content, suffix) for content in saved), write(source, suffix.upper())):
        assert reflected(compiled(path), None).code.split() == clean.code.split()


def test_a_changed_header_compiles_again_and_so_does_one_that_appears_nearer(compiled, tmp_path):
    (far := tmp_path / "far").mkdir()
    (source := tmp_path / "a.cu").write_text(kernel("int* out", "*out = N;", '#include "n.cuh"'))
    for folder, value in ((far, 5), (far, 6), (tmp_path, 7)):
        (folder / "n.cuh").write_text(f"#define N {value}")
        assert stored(compiled(source, include=(far,))) == value


@pytest.mark.parametrize(
    ("head", "flags"),
    [
        ('#include "n.cuh"', "-I{}"),
        ("#include <n.cuh>", "--include-path {}"),
        ("#define QUOTED(name) #name\n#include QUOTED(far/n.cuh)", ""),
        ("", "--pre-include=far/n.cuh"),
        ('#include "far/outer.cuh"', ""),
    ],
    ids=["flag", "flag apart", "macro", "pre-include", "beside the source"],
)
def test_a_header_is_watched_however_it_is_found(compiled, tmp_path, head, flags):
    (far := tmp_path / "far").mkdir()
    (far / "outer.cuh").write_text('#include "far/n.cuh"')
    (source := tmp_path / "a.cu").write_text(kernel("int* out", "*out = N;", head))
    for value in (5, 6):
        (far / "n.cuh").write_text(f"#define N {value}")
        assert stored(compiled(source, flags=tuple(flag.format(far) for flag in flags.split()))) == value


def test_a_header_that_is_nowhere_is_named(compiled):
    with pytest.raises(ShaderError, match=r'\.cu\(2\): catastrophic error: cannot open source file "lost\.cuh"'):
        compiled(kernel("", "", '#define NAME "lost.cuh"\n#include NAME'))


def test_inspect_prints_a_test_for_each_kernel(compiled, tmp_path):
    compiled(SAXPY)
    (tmp_path / "saxpy.cu").write_text(SAXPY + kernel("int*", "") + kernel("float*", ""))
    (tmp_path / "shift.ptx").write_text(SCALE_PTX)
    command = [Path(sys.executable).with_name("mangekyo"), "inspect", "saxpy.cu", "shift.ptx"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    compile(done.stdout, "printed", "exec")
    assert set(re.findall(r"(\w+)=", done.stdout)) >= {"x", "y", "a", "values", "by", "factor"}
    assert re.findall(r'entry="(\w+)"', done.stdout) == ["saxpy", "_Z3runPi", "_Z3runPf"]
    assert re.findall(r"assert result\.(\w+)", done.stdout) == ["y", "values"]


def test_each_shipped_ptx_has_a_source_and_each_twin_names_its_spirv():
    baked = [path for folder in ("shaders", "pytest_mangekyo") for path in (ROOT / folder).rglob("*.ptx")]
    assert baked
    for path in baked:
        if not path.with_suffix(".cu").exists():
            assert path.with_suffix(".slang").exists() or path.with_suffix(".hlsl").exists(), path
            spirv = hashlib.sha256(path.with_suffix(".spv").read_bytes()).hexdigest()
            assert signature_of(path.read_bytes())["twin"] == spirv, f"run ci/bake_shaders.py for {path}"
