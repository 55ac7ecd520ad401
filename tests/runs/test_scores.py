"""Scores in pytest-benchmark, serially and under xdist."""

import json
import os
import re
import subprocess
import sys

import pytest

ONE_SCORE = """
def test_scored(gpu, score):
    scored(gpu, score, bytes=np.int64(3072), flops=512, info={"tile": np.float32(2)})

def test_unscored(gpu):
    assert saxpy(gpu).run().y == near(2, ulp=0)
"""
JSON = "--benchmark-json=scores.json"
serial_and_distributed = pytest.mark.parametrize("workers", [(), ("-n2",)], ids=str)


@pytest.fixture(autouse=True)
def one_score(project):
    project.tests(ONE_SCORE)


@serial_and_distributed
def test_a_score_is_real_rounds_with_its_rates(project, best, workers):
    result = project.run(JSON, "--gpu=0", "-Werror", *workers)
    result.assert_outcomes(passed=2)
    assert "automatically disabled" not in result.stderr.str()
    shown = [f"*checked scores on {best} *", "test_it.py::test_scored; preview", "*GB/s*%*GFLOP/s, tile 2.0"]
    result.stdout.fnmatch_lines(shown)
    assert "Name (time in" not in result.stdout.str()
    row = project.scores()[f"test_it.py::test_scored[{best}]"]
    stats, extra = row["stats"], row["extra_info"]
    assert stats["rounds"] == len(stats["data"]) >= 20
    assert len(set(stats["data"])) > 1
    assert (extra["unit"], extra["score"]) == ("GB/s", pytest.approx(3072 / stats["median"] / 1e9))
    assert extra["rates"]["flops"]["value"] == pytest.approx(512 / stats["median"] / 1e9)
    assert "UNSERIALIZABLE" not in json.dumps(row)


@serial_and_distributed
def test_only_a_test_that_checks_its_output_and_passes_whole_leaves_a_score(project, workers):
    project.tests(
        """
        @pytest.fixture
        def bad_teardown():
            yield
            raise RuntimeError("late")

        @pytest.fixture
        def scores_late(gpu, score):
            yield
            scored(gpu, score)

        def test_good(gpu, score): scored(gpu, score)
        def test_too_late(scores_late): pass
        @pytest.mark.benchmark(min_rounds=0, max_time=0, group=np.str_("least"))
        def test_least(gpu, score): scored(gpu, score, name=os.fsdecode(b"caf\\xe9"))
        def test_checked_by_a_run(gpu, score):
            job = saxpy(gpu)
            score(job)
            assert job.run().y == near(2, ulp=0)
        def test_wrong(gpu, score): assert score(saxpy(gpu)).y == near(0, atol=0.5)
        def test_skipped_late(gpu, score): scored(gpu, score); pytest.skip()
        def test_teardown(bad_teardown, gpu, score): scored(gpu, score)
        def test_subtest(gpu, score, subtests):
            scored(gpu, score)
            with subtests.test(): assert False
        @pytest.mark.xfail
        def test_known_bug(gpu, score, subtests):
            timed = score(saxpy(gpu))
            with subtests.test(): assert timed.y == near(0, atol=0.5)
        def test_unchecked(gpu, score): score(saxpy(gpu))
        def test_input_checked(gpu, score): assert score(saxpy(gpu)).x == near(1, ulp=0)
        def test_other_job_checked(gpu, score):
            assert saxpy(gpu).run().y == near(2, ulp=0)
            score(saxpy(gpu))
        """
    )
    result = project.run(JSON, "--benchmark-max-time=0.02", *workers)
    names = {row["name"].partition("[")[0] for row in project.scores().values()}
    assert names == {"test_good", "test_least", "test_checked_by_a_run"}
    result.stdout.fnmatch_lines(["ERROR test_it.py::test_too_late* - *after the test's body had ended*"])
    result.stdout.fnmatch_lines(["E *256 of 256 values differ*", "E *the worst is at [[]0]: got *, expected 0*"])
    for name in ("unchecked", "input_checked", "other_job_checked"):
        result.stdout.fnmatch_lines([f"FAILED test_it.py::test_{name}[[]* - *no score without proof*"])


@serial_and_distributed
def test_only_skip_and_disable(project, workers):
    project.run("--benchmark-only", JSON, *workers).assert_outcomes(passed=1, skipped=1)
    assert len(project.scores()) == 1
    project.run("--benchmark-skip", *workers).assert_outcomes(passed=1, skipped=1)
    disabled = project.run("--benchmark-disable", *workers)
    disabled.assert_outcomes(passed=2)
    assert "checked scores" not in disabled.stdout.str()


def test_a_gate_that_compared_nothing_fails(project):
    project.run("--benchmark-autosave", "--gpu-frames=5")
    project.tests(ONE_SCORE.replace("test_scored", "test_renamed"))
    result = project.run("--benchmark-compare", "--benchmark-compare-fail=median:5%", "--gpu-frames=5")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert "compared 0 of 1 scores with a saved run" in result.outlines


def test_plain_benchmarks_are_still_said_to_be_off_under_xdist(project):
    project.tests("def test_plain(benchmark): assert benchmark(sum, [1, 2]) == 3")
    assert "automatically disabled" in project.run("-n1").stderr.str()


def test_rounds_group_and_extra_info_follow_pytest_benchmarks_settings(project):
    project.tests(
        """
        @pytest.mark.benchmark(group="mine", min_rounds=77, max_time=0.001)
        def test_it(gpu, score, benchmark):
            benchmark.extra_info["note"] = "kept"
            scored(gpu, score)
            assert benchmark.pedantic(sum, [[1, 2]]) == 3
        """
    )
    options = ["--benchmark-histogram=chart", "--benchmark-cprofile=tottime", "--benchmark-columns=median,rounds"]
    result = project.run(JSON, *options)
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*benchmark 'mine': 2 tests*", "Name*Median*Rounds"])
    plain, ours = project.scores().values()
    assert (ours["group"], ours["extra_info"]["note"], ours["stats"]["rounds"]) == ("mine", "kept", 77)
    assert ours["fullname"] == plain["fullname"] + "/score"
    assert (project.path / "chart-mine.svg").exists()


@serial_and_distributed
def test_compare_and_compare_fail(project, tmp_path, workers):
    # Outside the current folder and from another machine, as a CI baseline is.
    storage = f"--benchmark-storage={tmp_path / 'baseline'}"
    project.run(storage, "--benchmark-autosave", *workers)
    (saved,) = tmp_path.glob("baseline/*/*.json")
    baseline = json.loads(saved.read_text())
    baseline["machine_info"]["node"] = "elsewhere"
    for factor, status in ((1000, pytest.ExitCode.OK), (1e-6, pytest.ExitCode.TESTS_FAILED)):
        baseline["benchmarks"][0]["stats"]["median"] *= factor
        saved.write_text(json.dumps(baseline))
        result = project.run(storage, "--benchmark-compare", "--benchmark-compare-fail=median:5%", *workers)
        assert result.ret == status
        result.stdout.fnmatch_lines(["*test_scored*(0001_*", "*checked scores*"])


@pytest.mark.parametrize("dist", ["load", "loadgroup"])
def test_two_workers_on_two_devices_save_every_score_in_one_file(project, two_devices, dist):
    project.tests("@pytest.mark.parametrize('n', [64, 128, 192])\ndef test_it(gpu, score, n): scored(gpu, score, n)")
    args = ["-n2", f"--dist={dist}", "--gpu", ",".join(two_devices), "--benchmark-max-time=0.05"]
    project.run(*args, "--benchmark-autosave").assert_outcomes(passed=6)
    (saved,) = project.saved()
    found = [(row["params"]["gpu"], row["params"]["n"]) for row in project.scores(saved).values()]
    assert sorted(found) == sorted((device, n) for device in two_devices for n in (64, 128, 192))


def test_tests_never_overlap_on_a_device_across_workers_and_processes(project, devices):
    project.tests(
        """
        @pytest.mark.parametrize("attempt", range(3))
        def test_it(gpu, attempt):
            saxpy(gpu).run()
            began = time.time()
            time.sleep(0.3)
            with open("spans", "a") as spans:
                spans.write(f"{began} {time.time()}\\n")
        """
    )
    # Software devices all share one lock.
    software = sum(device.software for device in devices)
    which = "--gpu=software" if software else "--gpu=0"
    for run in [project.start(which, "-n2"), project.start(which)]:
        assert run.wait(120) == 0
    spans = sorted(tuple(map(float, line.split())) for line in project.wait_for("spans").splitlines())
    assert len(spans) == 6 * max(1, software)
    assert all(earlier[1] <= later[0] for earlier, later in zip(spans, spans[1:], strict=False))  # noqa: RUF007


def test_a_long_run_shows_its_progress_in_a_log(project):
    project.pytester.makeconftest(
        """
        from pytest_mangekyo.plugin import progress
        progress._LINE_SECONDS = 1
        """
    )
    result = project.run("--gpu-time=2.5", "-k", "test_scored")
    result.stdout.re_match_lines([r"test_scored\[.*\]: measuring \d+%, \d s"])


@pytest.mark.parametrize("workers", [(), ("-n1",)], ids=str)
def test_the_time_left_is_not_guessed_from_cases_of_another_kind(project, workers):
    project.pytester.makeconftest(
        """
        from pytest_mangekyo.plugin import progress, time_left
        progress._LINE_SECONDS = progress._RUN_LINE_SECONDS = 0
        time_left.duration_text = lambda seconds: f"{seconds:.0f} s"
        end = time_left.RunClock.end
        time_left.RunClock.end = lambda run, case, _: end(run, case, 100 if "long" in case.test else 0)
        """
    )
    project.tests(
        """
        from pytest_mangekyo.plugin.progress import PROGRESS, Progress

        @pytest.mark.workload("long_v1", quick=[dict(n=n) for n in range(6)])
        def test_long(gpu, n, pytestconfig): pytestconfig.stash[PROGRESS].show(Progress("running"))

        @pytest.mark.workload("brief_v1", quick=[dict(n=n, seconds=0.1) for n in range(20)])
        def test_brief(gpu, n, seconds): pass

        @pytest.mark.parametrize("n", range(20))
        def test_gate(gpu, n): pass

        @pytest.mark.workload("cpu_v1", quick=dict(n=1))
        def test_on_the_cpu(score, n): pass
        """
    )
    told = re.findall(r"the run: about (\d+) s left, plus (\d+) cases", project.run("--gpu=0", *workers).stdout.str())
    seconds, others = map(int, told[0])
    assert 200 <= seconds <= 300
    assert others == 20 + 20 + 1


def test_progress_on_a_terminal_gives_the_time_left_and_moves_while_the_test_checks(project):
    project.tests("def test_it(gpu, score): scored(gpu, score); time.sleep(2)")
    (project.path / "conftest.py").write_text("from pytest_mangekyo.plugin import time_left as t; t._STALE_SECONDS = 1")
    reader, terminal = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "pytest", "--gpu-time=2.5", "-q"]
    subprocess.run(command, stdout=terminal, check=True, timeout=60, env=os.environ | {"TERM": "xterm"})
    drawn = re.findall("\x1b\\[K(.*?)\x1b8", os.read(reader, 1 << 16).decode())
    os.close(reader)
    os.close(terminal)
    assert any(re.match(r"measuring \d\d?%, \d+ s, \d s left: test_it", text) for text in drawn), drawn
    assert drawn[-2].startswith("running, ")
    assert drawn[-1] == ""


def test_a_saved_case_stays_under_200_kb_with_the_most_rounds(project):
    project.tests(
        "@pytest.mark.benchmark(min_rounds=2000, max_time=0.001)\ndef test_it(gpu, score): scored(gpu, score)"
    )
    project.run(JSON).assert_outcomes(passed=1)
    (row,) = project.scores().values()
    assert row["stats"]["rounds"] == 2000
    assert (project.path / "scores.json").stat().st_size < 200_000
