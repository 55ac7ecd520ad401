"""Coverage on a device: each line's count against a tally that the shader keeps by itself."""

import itertools

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pytest_mangekyo.shader.counting.uncalled import uncalled

from .support import counted

LANGUAGES = {
    ".comp": (
        "#version 450\nlayout(local_size_x = 32) in; layout(binding = 0) buffer H { uint hits[]; };",
        "atomicAdd(hits[{}], 1u);",
        "void main() { uint i = gl_GlobalInvocationID.x;",
    ),
    ".slang": (
        "RWStructuredBuffer<uint> hits;",
        "InterlockedAdd(hits[{}], 1u);",
        '[shader("compute")] [numthreads(32, 1, 1)] void main(uint3 id : SV_DispatchThreadID) { uint i = id.x;',
    ),
}
LEAVES = st.sampled_from([("hit",), ("call",), ("return",), ("break",), ("continue",)])
PROGRAMS = st.recursive(
    st.lists(LEAVES, min_size=1, max_size=2),
    lambda inner: st.lists(
        LEAVES | st.tuples(st.sampled_from(["if", "else", "and", "for", "do", "switch"]), inner, inner),
        min_size=1,
        max_size=3,
    ),
    max_leaves=8,
)


def written(statements, numbers, in_loop=False):
    """Lines, of which each "HIT" is to tally itself."""
    for kind, *bodies in statements:
        n = next(numbers)
        test = f"(i * {2 * n + 1}u + {'turn' if in_loop else n}) % {2 + n % 5}u == 0u"
        looping = (in_loop or kind in ("for", "do"), in_loop or kind == "do")
        first, second = (list(written(*one)) for one in zip(bodies or ((), ()), [numbers] * 2, looping, strict=True))
        if kind in ("hit", "call"):
            yield "HIT" if kind == "hit" else "helper(i);"
        elif not bodies:
            yield from (f"if ({test}) {{", "HIT", f"{kind if in_loop else 'return'};", "}")
        elif kind in ("if", "and"):
            yield from (f"if ({test}{' && hits[0] + i > 40u' * (kind == 'and')}) {{", *first, "}", *second)
        elif kind == "else":
            yield from (f"if ({test}) {{", *first, "} else {", *second, "}")
        elif kind == "for":
            yield from (f"for (uint turn = 0u; turn < i % {2 + n % 3}u; turn++) {{", *first, "}", *second)
        elif kind == "do":
            yield from ("{ uint turn = 0u; do {", *first, *second, "} while (++turn < i % 3u); }")
        else:
            yield from ("switch (i % 5u) {", "case 0u: case 3u: {", *first, "break; }", "case 9u:", "HIT")
            yield from ("case 1u: {", *second, "break; }", "default:", "HIT", "}")


def check_program(gpu, write, covered, program, suffix):
    head, hit, main = LANGUAGES[suffix]
    helper = ["void helper(uint i) {", "if (i % 4u == 1u) return;", "HIT", "}"]
    lines = [*head.split("\n"), *helper, main, "HIT", *written(program, itertools.count()), "}"]
    shader = write("\n".join(hit.format(n) if line == "HIT" else line for n, line in enumerate(lines, 1)), suffix)
    result, counts = counted(gpu.job(shader, threads=96, hits=np.zeros(len(lines) + 1, np.uint32)))
    tallied = {number: int(result.hits[number]) for number, line in enumerate(lines, 1) if line == "HIT"}
    atomics = {line.number: line.counts["atomics"] for line in counts.lines if "atomics" in line.counts}
    assert atomics == {number: count for number, count in tallied.items() if count}
    ran = covered()[shader.name].lines
    assert {number for number in tallied if ran.get(number)} == atomics.keys()


@pytest.mark.parametrize("suffix", LANGUAGES)
@settings(max_examples=5, suppress_health_check=list(HealthCheck))
@given(program=PROGRAMS)
def test_any_nest_of_branches_and_loops_is_counted_exactly(counting, covered, write, program, suffix):
    check_program(counting, write, covered, program, suffix)


@pytest.mark.of_api("webgpu")
def test_counters_come_through_wgpus_translation(counting, covered, write):
    cases = ("switch", [("call",), ("continue",)], [("hit",)])
    check_program(counting, write, covered, [("for", [cases, ("break",)], [("return",), ("hit",)])], ".comp")


@pytest.mark.parametrize("suffix", LANGUAGES)
def test_a_line_that_never_ran_does_not_pass_for_the_end_of_its_block(gpu, covered, write, suffix):
    head, hit, main = LANGUAGES[suffix]
    body = "for (uint k = 0u; k < 3u; k++) {\nif (i > 99u) {\n%s\n}\n}\nif (i > 99u)\n%s\n}" % ((hit.format(0),) * 2)
    shader = write(f"{head}\n{main}\n{body}", suffix)
    gpu.job(shader, threads=32, hits=np.zeros(1, np.uint32)).run(frames=2)
    own, loop = covered()[shader.name], head.count("\n") + 3
    assert [number - loop for number, count in sorted(own.lines.items()) if not count] == [2, 6]
    assert own.lines[loop + 1] == 2 * 32 * 3
    taken = [sorted(count for arm, count in own.arms.items() if arm.line == loop + n) for n in (0, 1, 5)]
    assert taken == [[64, 192], [0, 192], [0, 64]]


def test_a_line_that_never_ran_is_not_covered_by_the_branch_that_glslang_puts_on_it(gpu, covered, glsl):
    body = """if (i > 99u) {
            w[0] = 1u; // never
        } else if (false) w[0] = 2u;
        switch (i) { case 0u: break; default:
            w[0] = 3u; // never
        }
        switch (2) { case 2: w[0] = 4u; }
        do { if (i == 0u) break;
        } while (w[0]++ < 9u); // never
    """
    shader = glsl("layout(binding = 0) buffer B { uint w[]; };", body, "local_size_x = 1")
    gpu.job(shader, threads=1, w=[0]).run()
    never = [number for number, line in enumerate(shader.read_text().split("\n"), 1) if "never" in line]
    assert sorted(number for number, count in covered()[shader.name].lines.items() if not count) == never


def test_slang_s_files_are_found_though_it_knows_them_by_name_and_hash(gpu, covered, tmp_path):
    for folder, factor in (("a", 2), ("b", 3)):
        (tmp_path / folder).mkdir()
        text = f"// Gr\xf6\xdfe\r\nuint {folder}(uint x) {{{chr(10) * factor}return x * {factor};\r\n}}"
        (tmp_path / folder / "Part.hlsli").write_bytes(text.encode("utf-8-sig"))
    (tmp_path / "more.slang").write_text("module more;\npublic uint c(uint x) {\nreturn x + 1;\n}")
    (tmp_path / "Top.slang").write_text(
        '#include "a/Part.hlsli"\n#include "b/Part.hlsli"\nimport more;\nRWStructuredBuffer<uint> w;\n'
        '[shader("compute")] [numthreads(1, 1, 1)] void main() {\nw[0] = TWICE(a(b(c(w[0]))));\n}'
    )
    gpu.job(tmp_path / "Top.slang", threads=1, w=np.ones(1, np.uint32), defines={"TWICE(x)": "2 * x"}).run()
    covered()
    found = {file: min(own.lines) for file, own in gpu._executor.scrutiny.coverage.files.items()}
    expected = {"a/Part.hlsli": 4, "b/Part.hlsli": 5, "more.slang": 3, "Top.slang": 6}
    assert found == {str(tmp_path / name): line for name, line in expected.items()}


def test_functions_that_nothing_calls_are_found_in_the_text():
    text = """\
    #define CALL(x) by_macro(x)
    layout(binding = 0) buffer B { float b[2]; };
    float used(float x) { return x; }
    float folded() { return 1; }
    float by_macro(float x) { return x; }
    float only_by_dead(float x) { if (x > 0) { return 1; } return 0; }
    [Inline] vector<float, 2> dead<T>(T x) /* } */
    { return only_by_dead(1); }
    struct S { float v; __init(float x) { v = x; }
        float method() { return v; } };
    // method(), dead()
    void main() { b[0] = used(folded()) + CALL(1); }
    """
    assert [line for _, line in uncalled({"f": text}, {"f": {3, 12}})] == [6, 7, 10]
