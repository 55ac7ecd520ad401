"""Whole pytest runs with --gpu-count and --gpu-cov."""

import os
import re
import subprocess
import sys
import textwrap

import pytest

from pytest_mangekyo import cli

from ..support import ROOT, unix_only

LOOP = """\
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer W { uint w[]; };
void main() {
    uint x = 0u;
    for (uint k = 0u; k < 100u; k++)
        x += k;
    w[gl_GlobalInvocationID.x] = x > 0u ? 1u : 0u;
}
"""
MORE = LOOP.replace("100u", "102u").replace("void main", "// A line more.\nvoid main")
SCORED = """
def loop(gpu, n=64):
    return gpu.job("loop.comp", threads=n, w=np.zeros(n, np.uint32))

def test_loop(gpu, score):
    assert score(loop(gpu), bytes=256).w == near(1, ulp=0)
"""
OTHERS = """
def test_versus(gpu, score):
    both = score.versus(loop(gpu), loop(gpu, 128))
    assert (both.ratio, both.low, both.high) == (0.5, 0.5, 0.5)
    assert both.first.w == near(1, ulp=0) and both.second.w == near(1, ulp=0)

def test_overstated(gpu, score):
    assert score(saxpy(gpu), read_bytes=12 * 256 * 2, flops=2 * 256, iops=256).y == near(2, ulp=0)

def test_unread(gpu, score):
    score(saxpy(gpu))

def test_python(cpu, score):
    assert score(cpu.job(lambda: 1).time(0)).returned == 1
"""


def test_the_counted_gate_names_what_grew_and_where(project, capsys):
    project.tests(SCORED + OTHERS)
    (project.path / "loop.comp").write_text(LOOP)
    first = project.run("--gpu-count", "--benchmark-autosave", "--benchmark-json=scores.json", "--gpu-results=r.json")
    assert first.parseoutcomes() == dict(passed=3, review=1, failed=1)
    first.stdout.fnmatch_lines(["no score without proof: *", "*work 2.000x a"])
    first.stdout.fnmatch_lines(["--gpu-count left out 1 score, *::test_python*"])
    assert re.findall(r"(?m)^REVIEW .* - (.*)", first.stdout.str()) == [
        "overstated work: read_bytes= declares 6,144 a frame, and the shaders executed 3,072",
        "overstated work: iops= declares 256 a frame, and the shaders executed 0",
    ]
    assert [name.rpartition("]")[2] for name in project.scores()] == [
        "/counted",
        "/a/counted",
        "/b/counted",
        "/counted",
    ]
    row = next(iter(project.scores().values()))
    assert row["stats"]["mean"] == pytest.approx(1e-9 * row["extra_info"]["counts"]["totals"]["instructions"])
    assert not (project.path / "r.json").exists()

    (project.path / "loop.comp").write_text(MORE)
    gate = ("--gpu-count", "--gpu-regression=1%", "--benchmark-autosave")
    result = project.run(*gate, "-n1", "-k", "test_loop or overstated")
    assert result.parseoutcomes() == dict(review=1, failed=1)
    result.stdout.fnmatch_lines(
        [
            "slower: instructions +2.0%, arithmetic +2.0%, * instructions/frame, beyond --gpu-regression 1%",
            "  arithmetic +2.0% (12,800 -> 13,056): loop.comp:7 +128, loop.comp:8 +128",
            "compared 2 of 2 scores with a saved run: 1 slower, 1 same, *",
        ]
    )
    capsys.readouterr()
    assert cli.main(["report", "--html", "page.html", "--csv", "series.csv"]) == 0
    assert "lower is better" in (project.path / "page.html").read_text()


@unix_only
def test_the_workflow_compares_a_pull_request_with_its_base(project, monkeypatch):
    workflow = (ROOT / ".github/workflows/lavapipe.yml").read_text()
    script = textwrap.dedent(re.search(r"(?s)name: Compare the counted.*?run: \|\n(.*?)(\n {0,8}\S|\Z)", workflow)[1])
    summary = project.path / "summary.md"
    given = dict(SCORED="test_it.py -k test_loop", RUNNER_TEMP=str(project.path), GITHUB_STEP_SUMMARY=str(summary))
    given["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
    git = ("git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", "-c", "commit.gpgsign=false")
    project.tests(SCORED)
    subprocess.run([*git, "init", "-q"], check=True)
    for source in (LOOP, MORE):
        (project.path / "loop.comp").write_text(source)
        subprocess.run([*git, "add", "loop.comp", "test_it.py"], check=True)
        subprocess.run([*git, "commit", "-qm", "a change"], check=True)
    script = script.replace("--gpu software", "")
    assert subprocess.run(["bash", "-e", "-c", script], env=os.environ | given, capture_output=True).returncode == 1
    assert re.match(r"(?s)### Failed: .* 1 slower.*loop.comp:\S*7 \+", summary.read_text())
    assert (project.path / "loop.comp").read_text() == MORE


SHARED = """\
uint twice(uint x) {
    if (x > 9u)
        return 0u;
    return 2u * x;
}
uint unused(uint x) { return x; }
"""
VARIANTS = """\
#version 450
#include "lib/shared.glsl"
layout(local_size_x = 1) in;
layout(binding = 0) buffer W { uint w; };
void main() {
#if FAST
    w = twice(w);
#else
    if (w > 5u)
        w += 1u;
    else
        w += 2u;
#endif
    if (w < 99u) w++;
}
"""
COVERED = """
@pytest.mark.parametrize(("fast", "w"), [(1, 3), (0, 3), (0, 7)])
def test_variants(gpu, fast, w):
    gpu.job("variants.comp", threads=1, w=np.uint32([w]), defines=dict(FAST=fast)).run()

def test_compiled(gpu, score):
    scored(gpu, score)

def test_never_run(gpu):
    gpu.job("loop.comp", threads=64, w=np.zeros(64, np.uint32))
"""


def test_coverage_is_merged_over_tests_variants_and_workers(project):
    project.tests(COVERED)
    (project.path / "lib").mkdir()
    for name, text in {"lib/shared.glsl": SHARED, "variants.comp": VARIANTS, "loop.comp": LOOP}.items():
        (project.path / name).write_text(text)
    given = ("-n2", "--gpu-frames=2", "--benchmark-json=scores.json", "--gpu-cov-fail-under=60%")
    result = project.run(*given, "--gpu-cov", "test_it.py")
    result.assert_outcomes(passed=5, failed=1)
    result.stdout.re_match_lines(
        [
            r"shader coverage is 52.17%, below --gpu-cov-fail-under 60",
            r"lib/shared.glsl +4 +2 +2 +1 +50%  3, 6$",
            r"loop.comp +5 +5 +2 +2 +0%  5-9$",
            r"variants.comp +6 +0 +4 +1 +90%  14->15$",
            r"not measured: saxpy.spv has no line information",
        ]
    )
    assert next(iter(project.scores())).endswith("/covered")
    assert (project.path / "gpu-cov.info").read_text().split()[:13] == [
        *("TN:", "SF:lib/shared.glsl", "BRDA:2,0,0,0", "BRDA:2,0,1,1", "BRF:2", "BRH:1"),
        *("DA:2,1", "DA:3,0", "DA:4,1", "DA:6,0", "LF:4", "LH:2", "end_of_record"),
    ]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--gpu-cov=test_it.py"], "would write over *test_it.py, which is not an lcov file"),
        (["--gpu-cov=."], "cannot write *: it is a folder"),
        (["--gpu-cov-fail-under=101"], "expected a percentage from 0 to 100"),
        (["--gpu-count", "--gpu-time=1"], "give --gpu-count or --gpu-time, not both"),
        (["--gpu-cov", "--gpu-sanitize"], "give --gpu-cov or --gpu-sanitize, not both"),
    ],
)
def test_bad_options_are_refused_before_anything_runs(pytester, arguments, said):
    pytester.makepyfile(test_it="def test_it(): pass")
    result = pytester.runpytest_inprocess(*arguments)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([f"*{said}*"])


def test_a_coverage_gate_that_measured_nothing_fails(pytester):
    pytester.makepyfile("def test_it(): pass")
    result = pytester.runpytest_inprocess("--gpu-cov-fail-under=0")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["--gpu-cov-fail-under 0 measured nothing*"])
