"""Real RenderDoc captures."""

import json
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest

from pytest_mangekyo import ResultsFile, cli, near
from pytest_mangekyo.device import replay
from pytest_mangekyo.history import traces
from pytest_mangekyo.legacy.results.encoding import to_entry
from pytest_mangekyo.measure.schedule import Schedule

from ..support import ROOT, stored
from .support import ENDLESS, Watched, converted, picture, until


def has_renderdoc(gpu):
    return any(
        "renderdoc" in Path(part.path).name for part in psutil.Process(gpu._executor.connection.child.pid).memory_maps()
    )


def test_renderdoc_is_not_loaded_unless_it_is_asked_for(renderdoc, variant, scenes, scored, monkeypatch, tmp_path):
    monkeypatch.setenv("ENABLE_VULKAN_RENDERDOC_CAPTURE", "1")
    gpu = variant(capture_failed=True, captures_folder=tmp_path)
    timed, record = scored(Schedule(frames=2), scenes.computed(gpu))
    assert timed.picture[0, 1] == 0x07000005
    assert not has_renderdoc(gpu)
    assert stored(record)["conditions"] == []
    assert "renderDoc=disabled" in to_entry(record)["workloadConfig"]


@pytest.fixture
def watched(renderdoc, gpu, compiler, tmp_path):
    made = Watched(gpu, compiler, window=True, renderdoc=True, validate=False, captures_folder=tmp_path)
    yield made
    made.executor.close()


def test_a_capture_is_one_named_frame_and_f12_takes_more(desktop, watched, scenes, scored, tmp_path):
    def script():
        for count in (1, 2):
            yield from until("measuring")
            desktop.press("F12")
            yield from until("measuring", lambda count=count: len(list(tmp_path.glob("*.rdc"))) == count)
        desktop.close()

    watched.prepare(script())
    timed, record = scored(ENDLESS, scenes.drawn(watched.gpu))
    assert timed.image == near(picture(timed.frames), atol=0)
    assert has_renderdoc(watched.gpu)
    by_key = stored(record)["renderdoc"]["captures"]
    assert sorted(map(Path, by_key)) == sorted(tmp_path.glob("*.rdc"))
    assert len(by_key) == 2

    # The first is due at once, and the second only after the last frame.
    for seconds in (0, 3600):
        watched.prepare(window=False, capture_seconds=seconds)
        timed, record = scored(Schedule(frames=7), scenes.drawn(watched.gpu))
        assert timed.image == near(picture(timed.frames), atol=0)
        assert (stored(record)["frames"], stored(record)["conditions"]) == (7, ["renderdoc"])
        (by_timer,) = stored(record)["renderdoc"]["captures"]

    for path, presents in ((by_key[0], 1), (by_timer, 0)):
        trace = traces.read(converted(Path(path), "chrome.json"))
        assert [trace.count(name) for name in ("vkCmdDispatch", "vkCmdDraw", "vkQueuePresent")] == [1, 1, presents]
    strings = list(ElementTree.parse(converted(Path(by_timer), "xml")).iter("string"))
    passes = [scenes.paths[".tick.comp"].name, f"{scenes.paths['.vert'].name}, {scenes.paths['.frag'].name}"]
    assert [each.text for each in strings if each.get("name") == "pLabelName"] == passes
    assert {each.text for each in strings if each.get("name") == "ObjectName"} == {"clock", "image", *passes}


def test_a_shipped_workload_from_its_window_to_the_report(renderdoc, project, desktop, usual_results, capsys):
    workload = [f"{ROOT}/gates/render/test_screens.py", "-k", "test_gpu_stress", "--gpu", "0", "-p", "no:cacheprovider"]
    run = project.run(*workload, f"--gpu-results={usual_results}", "--gpu-window", "--gpu-time=1.25", "--gpu-capture=5")
    run.assert_outcomes(passed=1, deselected=5)
    (capture,) = (usual_results.parents[1] / "captures").glob("test_gpu_stress-*.rdc")
    run.stdout.fnmatch_lines(["*RenderDoc captures*", str(capture), "*windowed at * FPS, under RenderDoc, 1 capture*"])
    assert json.loads(traces.trace_beside(capture).read_text())["traceEvents"]
    (entry,) = ResultsFile(usual_results).read().records
    assert entry["workloadVersion"] == "gpu_stress_v1_py1_windowed_renderdoc_preview"
    assert "renderDoc=enabled;multiGpu=off;captureAtSec=0.25;captureAttempts=1;captureExcl" in entry["workloadConfig"]

    # One that has no trace yet, and one that is no capture.
    capture.with_name("<b>copy.RDC").write_bytes(capture.read_bytes())
    capture.with_name("damaged.rdc").write_text("RDOC")
    assert cli.main(["report", "--html", "page.html", "--md", "page.md"]) == 0
    assert re.search(r"damaged.rdc is left out: renderdoccmd could not convert it", capsys.readouterr().err)
    page, text = Path("page.html").read_text(), Path("page.md").read_text()
    assert "&lt;b&gt;copy.RDC</td>" in page
    # Four draws, no dispatch, and the copy into the window.
    assert page.count("KiB</td><td>4</td><td>0</td><td>1</td>") == text.count("KiB | 4 | 0 | 1 |") == 2
    assert "windowed, renderdoc" in page


def test_the_job_of_a_failing_test_is_captured_as_it_ran(renderdoc, project):
    project.tests(
        """
        def test_fails(gpu):
            x, y = np.ones(64, np.float32), gpu.buffer(np.full(64, 1000, np.float32))
            gpu.job("saxpy.spv", threads=64, x=x, y=y, a=100).run(frames=2)
            result = gpu.job("saxpy.spv", threads=64, x=x, y=y, a=10).run(frames=4)
            saxpy(gpu).run()
            assert result.y == near(0, ulp=0)

        def test_passes(gpu):
            assert saxpy(gpu).run().y == near(2, ulp=0)

        @pytest.mark.xfail
        def test_fails_as_expected(gpu):
            assert saxpy(gpu).run().y == near(3, ulp=0)

        def test_fails_without_a_job(gpu):
            pytest.fail("no job")
        """
    )
    run = project.run("--gpu-capture-failed", "--gpu-artifacts=out", "--junitxml=junit.xml", "-n1")
    run.assert_outcomes(failed=2, passed=1, xfailed=1)
    (capture,) = (project.path / "out").glob("*.rdc")
    assert capture.name.startswith("failed-test_fails-")
    run.stdout.fnmatch_lines(["E * assert *", "*- RenderDoc capture -*", f"{capture} holds frame 4 of saxpy.spv, on *"])
    assert str(capture) in next(ElementTree.parse("junit.xml").iter("failure")).text
    with zipfile.ZipFile(converted(capture, "zip.xml").with_suffix("")) as contents:
        before_last_frame = np.full(64, 1000 + 2 * 100 + 3 * 10, np.float32).tobytes()
        assert any(before_last_frame in contents.read(name) for name in contents.namelist())


def test_a_long_run_is_not_replayed_and_a_second_failure_is_told(renderdoc, variant, scenes, fault, monkeypatch):
    gpu = variant(capture_failed=True, captures_folder=fault.parent)
    scenes.computed(gpu).run(frames=3)
    monkeypatch.setattr(replay, "_LONGEST_REPLAY_SECONDS", 0)
    ((path, what),) = gpu._executor.capture_failure()
    assert Path(path).exists()
    assert re.fullmatch(r"frame 1 of .* was cut to one frame, so the buffers may differ", what)
    fault.write_text("crash")
    ((path, what),) = gpu._executor.capture_failure()
    assert path is None
    assert "also failed under RenderDoc" in what


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs a folder in which not even root can make a file")
def test_a_folder_that_takes_no_files_is_refused_before_any_test(renderdoc, project):
    run = project.pytester.runpytest_inprocess("--gpu-capture-failed", "--gpu-artifacts=/proc")
    assert run.ret == pytest.ExitCode.USAGE_ERROR
    run.stderr.fnmatch_lines(["*cannot write captures to /proc (*); name another folder with --gpu-artifacts"])


def test_without_renderdoc_the_way_to_install_it_is_given(project, monkeypatch, tmp_path):
    # Layers and drivers are looked for in the same folders, so the drivers are brought along.
    (tmp_path / "vulkan").mkdir()
    (tmp_path / "vulkan/icd.d").symlink_to("/usr/share/vulkan/icd.d")
    monkeypatch.setenv("XDG_DATA_DIRS", str(tmp_path))
    for option in ("--gpu-capture=5", "--gpu-capture-failed"):
        run = project.pytester.runpytest_inprocess(option)
        assert run.ret == pytest.ExitCode.USAGE_ERROR
        run.stderr.fnmatch_lines(["*a capture needs RenderDoc: apt-get install renderdoc*"])
