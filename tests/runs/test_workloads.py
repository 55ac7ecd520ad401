import pytest

WORKLOAD = """
@pytest.mark.workload("axpy_v1", quick=dict(n=64), formal=[dict(n=128), dict(n=256)], allowed=dict(n=range(1, 999)))
def test_axpy(gpu, score, n):
    scored(gpu, score, n, bytes=12 * n)

@pytest.mark.quick
@pytest.mark.formal
def test_gate(gpu):
    assert saxpy(gpu).run().y == near(2, ulp=0)

def test_mine(gpu):
    assert saxpy(gpu).run().y == near(2, ulp=0)
"""


@pytest.fixture(autouse=True)
def workload(project):
    project.tests(WORKLOAD)


@pytest.fixture
def short_contract(project):
    project.pytester.makeconftest(
        "from pytest_mangekyo.plugin import score as _\nimport sys\n"
        "sys.modules['pytest_mangekyo.plugin.score'].FORMAL_SECONDS = 0.4"
    )


QUICK = ["axpy[axpy_v1-quick-D]", "gate[D]", "mine[D]"]
FORMAL = ["axpy[axpy_v1-formal-n:128-D]", "axpy[axpy_v1-formal-n:256-D]", "gate[D]"]


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ((), QUICK),
        (("-m", "quick"), QUICK),
        (("-m", "not informal"), QUICK),
        (("-m", "formal"), FORMAL),
        (("-m", "(formal or quick)", "-k", "axpy_v1"), [QUICK[0], *FORMAL[:2]]),
    ],
    ids=str,
)
def test_formal_cases_run_only_when_named(project, best, args, expected):
    lines = project.run("--collect-only", "-q", *args).outlines
    assert [line.partition("::test_")[2].replace(best, "D") for line in lines if "::" in line] == expected


def test_asking_for_a_formal_case_by_name_alone_says_why_nothing_ran(project):
    project.run("-k", "128").stdout.fnmatch_lines(["formal cases run only with -m formal"])


def test_a_formal_run_autosaves_and_a_quick_one_does_not(project, best, short_contract):
    quick = project.run()
    quick.assert_outcomes(passed=3, deselected=2)
    quick.stdout.no_fnmatch_line("*benchmark 'axpy_v1*")
    assert not project.saved()
    result = project.run("-m", "formal", "--benchmark-group-by=param:gpu")
    result.stdout.fnmatch_lines([f"*benchmark 'gpu={best}': 2 tests*"])
    result.stdout.re_match_lines(
        [
            f".* checked scores on {best} ",
            "Axpy; formal",
            r" +case +score +noise +proof$",
            r" +n 128 +[\d.,]+ GB/s +<?[\d.]+% +compared$",
        ]
    )
    (saved,) = project.saved()
    rows = project.scores(saved)
    assert list(rows) == [f"axpy_v1/formal/n={n}/{best}" for n in (128, 256)]
    row = rows[f"axpy_v1/formal/n=128/{best}"]
    assert (row["group"], row["params"]) == ("axpy_v1/formal/n=128", {"n": 128, "gpu": best})
    assert row["extra_info"]["score"] == pytest.approx(12 * 128 / row["stats"]["mean"] / 1e9, rel=1e-3)
    assert {"driver_version", "host", "shaders"} < row["extra_info"].keys()


@pytest.mark.parametrize("change", [("--gpu-set", "n=127"), ("--gpu-time", "0.2"), ("--gpu-frames", "1001")], ids=str)
def test_any_change_to_the_contract_makes_a_preview(project, best, short_contract, change):
    size = "127" if change[0] == "--gpu-set" else "128"
    result = project.run("-m", "formal", "-k", size, *change, "--benchmark-json=scores.json")
    result.stdout.fnmatch_lines([f"*preview ({change[0]})*"])
    (row,) = project.scores().values()
    assert row["fullname"] == f"axpy_v1/preview/n={size}/{best}"
    assert (row["extra_info"]["frames"] == 1001) == (change[0] == "--gpu-frames")


@pytest.mark.parametrize("workers", [(), ("-n2",)], ids=str)
@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--gpu-set", "n=1000"], "--gpu-set n=1000: for axpy_v1, n must be from 1 to 998"),
        (["--gpu-set", "m=1"], "--gpu-set m: the selected workloads have n"),
    ],
)
def test_a_bad_override_is_a_usage_error(project, args, message, workers):
    result = project.run(*args, *workers)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert message in result.stderr.str()


def test_two_tests_cannot_share_a_history(project):
    project.tests(WORKLOAD, name="test_copy")
    result = project.run()
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "histories would mix" in result.stderr.str()


def test_other_parameters_and_names_go_into_the_key(project, best):
    project.tests(
        """
        @pytest.mark.parametrize("mode", ["a", "b-c"])
        @pytest.mark.workload("bare_v1")
        def test_it(gpu, score, mode):
            scored(gpu, score, name="first")
            scored(gpu, score, name="second")
        """
    )
    project.run("--benchmark-json=scores.json").assert_outcomes(passed=2, deselected=2)
    keys = [f"bare_v1/quick/{mode},{name}/{best}" for mode in ("a", "b-c") for name in ("first", "second")]
    assert list(project.scores()) == keys
