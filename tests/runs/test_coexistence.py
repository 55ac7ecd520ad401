"""A project that never names `gpu` is unharmed."""

import sys

import pytest

OWN_OPTION = "def pytest_addoption(parser):\n    parser.addoption('--gpu', default='none')\n"


def test_nothing_heavy_is_imported_and_no_process_is_started(project):
    project.pytester.makeconftest(
        """
        import sys
        started = []
        sys.addaudithook(lambda event, args: event == "subprocess.Popen" and started.append(str(args[1])))

        def pytest_unconfigure():
            print("loaded:", {"numpy", "vulkan", "cffi"} & set(sys.modules), [s for s in started if "mangekyo." in s])
        """
    )
    project.pytester.makepyfile("def test_plain(): assert 1 + 1 == 2")
    # Unrelated plugins on this machine may import anything.
    result = project.run("--disable-plugin-autoload", "-pmangekyo", "-pbenchmark", "-pxdist", "-psyrupy")
    result.assert_outcomes(passed=1)
    assert "loaded: set() []" in result.outlines
    assert not any(line.startswith("gpu ") for line in result.outlines)


@pytest.mark.parametrize("workers", [(), ("-n1",)], ids=str)
def test_a_projects_own_gpu_option_wins(project, best, workers):
    project.pytester.makeconftest(OWN_OPTION)
    project.tests(f"def test_it(request, gpu): assert (request.config.option.gpu, gpu.info.id) == ('cuda', {best!r})")
    project.run("--gpu", "cuda", "--mangekyo-gpu", "0", *workers).assert_outcomes(passed=1)


def test_a_deep_conftest_may_define_the_option_too(project):
    project.pytester.makepyfile(
        **{
            "pkg/deep/conftest": OWN_OPTION,
            "pkg/deep/test_deep": "def test_it(request): assert request.config.getoption('--gpu') == 'none'",
        }
    )
    project.run().assert_outcomes(passed=1)


def test_the_value_of_gpu_does_not_hide_the_conftests_of_testpaths(project):
    project.pytester.makeini("[pytest]\ntestpaths = checks")
    project.pytester.makepyfile(
        **{
            "checks/conftest": "def pytest_addoption(parser): parser.addoption('--mine', action='store_true')",
            "checks/test_mine": "def test_it(request): assert request.config.option.mine",
        }
    )
    (project.path / "all").mkdir()
    project.run("--gpu", "all", "--mine").assert_outcomes(passed=1)


def test_a_projects_own_fixtures_and_markers_are_left_alone(project):
    project.pytester.makepyfile(
        """
        import pytest

        @pytest.fixture
        def gpu(): return "cuda:0"

        @pytest.fixture
        def score(): return 7

        @pytest.mark.formal
        @pytest.mark.workload(1, 2, heavy=True)
        def test_own(gpu, score, request): assert (gpu, score, request.node.name) == ("cuda:0", 7, "test_own")

        @pytest.mark.parametrize("gpu", [0, 1])
        def test_parameter(gpu): assert gpu in (0, 1)

        def test_skipped(gpu): pytest.skip("of its own accord")
        """
    )
    result = project.run()
    result.assert_outcomes(passed=3, skipped=1)
    result.stdout.no_fnmatch_line("*of its own accord*")


def test_gpu_tests_run_without_the_other_plugins(project):
    project.tests("def test_it(gpu): assert saxpy(gpu).run().y == near(2, ulp=0)")
    others = [f"-pno:{name}" for name in ("xdist", "benchmark", "syrupy", "cacheprovider")]
    project.run("--gpu", "0", *others).assert_outcomes(passed=1)


def test_without_pytest_benchmark_only_a_score_is_refused(project):
    project.tests("def test_gate(gpu): assert saxpy(gpu).run().y.all()\ndef test_it(gpu, score): scored(gpu, score)")
    result = project.run("-p", "no:benchmark")
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["*fixture 'benchmark' not found"])


def test_the_command_needs_no_plugin_to_load_by_itself(project, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    command = [sys.executable, "-c", "import sys, pytest_mangekyo.cli as c; sys.exit(c.main())"]
    project.pytester.run(*command, "-k", "colorprobe or test_nbody", timeout=120).assert_outcomes(passed=2)


def test_a_report_holds_only_what_pytest_forked_can_carry(project):
    project.pytester.makeconftest(
        """
        import marshal
        import pytest

        @pytest.hookimpl(wrapper=True, tryfirst=True)
        def pytest_runtest_makereport():
            report = yield
            ours = {name: value for name, value in vars(report).items() if name.startswith("mangekyo_")}
            vars(report).update(marshal.loads(marshal.dumps(ours)))
            return report
        """
    )
    project.tests("def test_it(gpu, score): scored(gpu, score, bytes=1)")
    project.run("--gpu-frames=2", "--benchmark-json=scores.json").assert_outcomes(passed=1)
    assert len(project.scores()) == 1
