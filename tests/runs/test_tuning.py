"""`score.tune`, in whole runs."""

import re

import pytest

from ..support import ROOT

SPIN = """#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint turns = 1;
layout(constant_id = 2) const uint off = 0;
layout(binding = 0) buffer Out { uint sums[]; };
layout(binding = 1) buffer Idle { uint hashes[]; };
void main() {
    uint i = gl_GlobalInvocationID.x, hash = i;
    for (uint turn = 0; turn < turns; turn++) hash = hash * hash + 7;
    sums[i] = 2 * i + off * uint(i == 5) + hashes[0] * hash;
}
"""
HEAD = """
def maker(gpu, **shared):
    def make(turns=1, off=0, group=64):
        arrays = dict(sums=np.zeros(2048, "u4"), hashes=np.zeros(1, "u4")) | shared
        return gpu.job("spin.comp", threads=2048, constant_0=group, turns=turns, off=off, **arrays)
    return make

RIGHT = 2 * np.arange(2048)
def check(result):
    assert result.sums == near(RIGHT, ulp=0)
"""
#: So far apart that no noise can change their order.
SLOW, SLOWEST = 3000, 30000


@pytest.fixture
def run(project):
    (project.path / "spin.comp").write_text(SPIN)

    def tests(source, *arguments):
        project.tests(HEAD + source)
        return project.run("--benchmark-max-time=0.05", "--benchmark-json=scores.json", *arguments)

    return tests


def test_the_example_of_the_manual_runs(project):
    page = (ROOT / "docs/tuning.md").read_text()
    (project.path / "matmul.comp").write_text(re.search(r"(?s)```glsl\n(.*?)```", page)[1])
    (project.path / "test_page.py").write_text(re.search(r"(?s)```python\n(.*?)```", page)[1])
    result = project.run("--gpu-time=0.1")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*tile=*1.000x*winner", "*tile=64, rows=1*left out: *maxComputeWorkGroupInvocations*"])


def test_the_fastest_right_variant_wins_and_the_others_are_reported(project, run):
    result = run(f"""
def test_it(gpu, score):
    space = [dict(turns={SLOWEST}), dict(off=1), dict(group=1 << 20), dict(turns={SLOW}), dict(turns={SLOW}, off=0)]
    tuned = score.tune(maker(gpu), space, check=check, bytes=8192, info=dict(own=1))
    assert tuned.best["turns"] == {SLOW} and list(tuned.wrong) == ["off=1"]
    assert tuned.result.sums == near(RIGHT, ulp=0) and tuned.result.seconds > 0
""")
    assert result.ret == 0
    result.stdout.fnmatch_lines(
        [
            f"*REVIEW *turns {SLOW}*own 1",
            f"*turns={SLOWEST} *0.*x *dropped early",
            "*off=1 *WRONG: *1 of 2048 values differ*",
            "*group=1048576 *left out: *lacks*",
            "REVIEW * - wrong output from 1 of the variants, such as off=1",
        ]
    )
    (row,) = project.scores().values()
    outcomes = [variant["outcome"] for variant in row["extra_info"]["variants"]]
    assert (len(outcomes), outcomes[-1], row["extra_info"]["proof"]) == (5, "winner", "compared")


def test_every_way_to_check_finds_a_wrong_variant_and_mistakes_are_refused(run):
    result = run(f"""
def forgetful(result):
    result.sums == near(RIGHT, ulp=0)

@pytest.mark.parametrize("own", [
    check,
    forgetful,
    lambda result: result.sums == near(RIGHT, ulp=0),
    lambda result: result.sums == RIGHT,
    lambda result: np.testing.assert_array_equal(result.sums, RIGHT),
    lambda result, off: bool(result.sums[5] == 10 + off and not off),
    lambda result: None if result.sums[5] == 10 else pytest.fail("no"),
])
def test_checks(gpu, score, own):
    tuned = score.tune(maker(gpu), dict(off=[1, 0]), check=own)
    assert (tuned.best, list(tuned.wrong)) == (dict(off=0), ["off=1"])

def test_heats(gpu, score):
    tuned = score.tune(maker(gpu), dict(turns=[{SLOW}] * 13 + [1] + [{SLOW}] * 13), check=check)
    assert tuned.best == dict(turns=1)

def test_scale(gpu, score):
    tuned = score.tune(maker(gpu), dict(turns=[1, {SLOW}]), check=check, scale=lambda turns: turns**2)
    assert tuned.best == dict(turns={SLOW})

def test_mistakes(gpu, score):
    make, two = maker(gpu), dict(turns=[1, 2])
    for error, words, *arguments in [
        (AssertionError, "every variant that ran is wrong\\n  off=1: .*1 of 2048", make, dict(off=[1, 2]), check),
        (ValueError, "none of them writes", maker(gpu, sums=gpu.buffer(2048, "u4")), two, check),
        (pytest.fail.Exception, "never looked", make, two, lambda result: True),
        (TypeError, "not a uint", make, two, lambda result: result.sums.max()),
        (TypeError, "takes a list of values", make, dict(turns=3), check),
        (ValueError, "has no points", make, dict(turns=[]), check),
        (ValueError, "over 4,096", make, dict(turns=range(1 << 60), off=range(99)), check),
        (ValueError, "must return it", lambda turns: None, two, check),
        (Exception, "(?s)out of the range.*in the variant turns=-1", make, dict(turns=[1, -1]), check),
    ]:
        with pytest.raises(error, match=words):
            score.tune(*arguments[:2], check=arguments[2])

def test_none_can_run(gpu, score):
    score.tune(maker(gpu), dict(group=[1 << 20]), check=check)
""")
    assert result.parseoutcomes().items() >= dict(passed=3, review=7, skipped=1).items()
    assert result.ret == 0


@pytest.mark.parametrize(
    ("option", "best", "status"),
    [("--gpu-count", 2, 0), ("--gpu-mutate", None, 0), ("--benchmark-disable", 3, 0), ("--gpu-strict", None, 1)],
)
def test_under_other_options(project, run, option, best, status):
    project.tests(f"""{HEAD}
def test_it(gpu, score):
    tuned = score.tune(maker(gpu), [dict(off=1), dict(turns=3), dict(turns=2)], check=check)
    assert {best} in (None, tuned.best["turns"])
""")
    result = project.run("--benchmark-max-time=0.05", option)
    assert result.ret == status
    assert ("wrong output from 1" in result.stdout.str()) == (option != "--benchmark-disable")


def test_a_weak_check_does_not_survive_mutation(project, run):
    project.tests(f"""{HEAD}
def test_it(gpu, score):
    score.tune(maker(gpu), dict(turns=[1, 2]), check=lambda result: result.sums[1] == 2)
""")
    project.run("--gpu-time=0.05", "--gpu-mutate").stdout.fnmatch_lines(["*of its grid left out*", "*1 failed*"])
