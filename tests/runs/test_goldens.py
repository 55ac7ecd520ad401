import pytest

GOLDEN = """
@pytest.mark.workload("w_v1", quick=dict(n=64), formal=dict(n=128))
def test_it(gpu, snapshot, n):
    assert digest(saxpy(gpu, n).run().y) == snapshot
"""


@pytest.fixture
def golden(project):
    project.tests(GOLDEN)
    project.run("--snapshot-update", "-m", "quick or formal").assert_outcomes(passed=2)
    return project.path / "__goldens__/test_it.ambr"


def test_a_tier_that_is_left_out_neither_fails_the_run_nor_loses_its_golden(project, golden):
    before = golden.read_text()
    assert "# name: test_it[w_v1-quick]\n" in before
    assert project.run("-m", "formal").ret == pytest.ExitCode.OK
    assert project.run("--snapshot-update").ret == pytest.ExitCode.OK
    assert golden.read_text() == before


def test_other_extensions_are_shared_too(project):
    project.tests(
        """
        from syrupy.extensions.json import JSONSnapshotExtension as Json

        @pytest.fixture
        def wrapped(snapshot): return snapshot.use_extension(Json)

        def test_wrapped(gpu, wrapped): assert [1] == wrapped
        def test_inline(gpu, snapshot): assert [2] == snapshot(extension_class=Json)
        """
    )
    project.run("--snapshot-update").assert_outcomes(passed=2)
    written = sorted(path.relative_to(project.path).as_posix() for path in project.path.glob("__*s__/**/*.json"))
    assert written == ["__goldens__/test_it/test_inline.json", "__goldens__/test_it/test_wrapped.json"]
    assert project.run("--gpu=all").ret == pytest.ExitCode.OK


def test_a_wrong_digest_fails(project, golden):
    project.tests(GOLDEN.replace(".run()", ".run(frames=2)"))
    project.run().assert_outcomes(failed=1, deselected=1)


def test_devices_share_a_golden_and_only_one_at_a_time_may_write_it(project, golden, two_devices):
    project.run("--gpu", "0,1").assert_outcomes(passed=2, deselected=2)
    result = project.run("--gpu", "0,1", "--snapshot-update")
    result.assert_outcomes(failed=2, deselected=2)
    result.stdout.fnmatch_lines(["*select one for --snapshot-update*"])
