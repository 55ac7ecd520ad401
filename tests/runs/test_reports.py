"""From real runs to the page."""

import base64
import io
import json

import numpy as np
from PIL import Image

from pytest_mangekyo import cli

from ..browser import verdicts
from ..support import ROOT


def test_a_rendered_run_gives_a_page_with_its_picture(project, devices, browse):
    """The folder is one that only the saved run can tell the report of."""
    stress = f"{ROOT}/gates/render/test_screens.py::test_stress"
    saving = ("--benchmark-autosave", "--gpu-artifacts=elsewhere", "-pno:cacheprovider")
    project.run(stress, f"--gpu={devices[0].id}", "-mquick", *saving).assert_outcomes(passed=1)
    assert cli.main(["report"]) == 0
    shown = browse(project.path / "gpu-report.html").locator("#pictures img")
    assert shown.get_attribute("alt").startswith(f"stress: {devices[0].name}")
    assert shown.bounding_box()["width"] > 560
    drawn = Image.open(project.path / f"elsewhere/stress-{devices[0].id}.png")
    embedded = Image.open(io.BytesIO(base64.b64decode(shown.get_attribute("src").partition(",")[2])))
    difference = np.asarray(embedded.resize(drawn.size, Image.Resampling.BOX), float) - np.asarray(drawn)
    assert np.abs(difference).mean() < 3 < np.std(drawn)


def test_two_hosts_with_one_model_give_two_cards(project, devices, browse, monkeypatch):
    project.pytester.makeconftest("import os, platform\nplatform.node = lambda: os.environ['RACK']")
    project.tests("""
        def test_scored(gpu, score):
            scored(gpu, score, bytes=3072)

        def test_gate(gpu):
            assert saxpy(gpu).run().y == near(3 if os.environ["RACK"] == "rack1" else 2, ulp=0)
    """)
    for host in ("rack1", "rack2"):
        monkeypatch.setenv("RACK", host)
        project.run(f"--gpu={devices[0].id}", "--benchmark-autosave", "--benchmark-max-time=0.02")
    assert cli.main(["report"]) == 0
    page, name = browse(project.path / "gpu-report.html"), devices[0].name
    # So short a score may be under review.
    fails = {card: verdict == "FAIL" for card, verdict in verdicts(page).items()}
    assert fails == {f"{name} on rack1": True, f"{name} on rack2": False}
    assert page.locator("#tests tr", has_text="test_gate").locator("td").all_inner_texts() == ["failed", "passed"]
    assert page.locator("td.device").all_inner_texts() == list(fails)


def test_running_only_a_mended_gate_clears_it_and_is_no_baseline(project, devices, monkeypatch, capsys, no_driver):
    project.tests("""
        @pytest.mark.formal
        def test_gate(gpu):
            assert "BROKEN" not in os.environ
    """)

    def verdict_after(*arguments):
        project.run(*arguments)
        capsys.readouterr()
        assert cli.main(["report"]) == 0
        return capsys.readouterr().out.splitlines()[1].partition(":")[0]

    with monkeypatch.context() as patch:
        patch.setenv("BROKEN", "1")
        assert verdict_after("-mformal") == "FAIL"
    assert verdict_after("-mformal", "--setup-only") == "FAIL"
    assert verdict_after("-mformal") == "PASS"
    no_driver()
    project.run("-mformal")
    assert [path.name.partition("_unversioned")[0] for path in project.saved()] == ["0001", "cases_0001", "cases_0002"]
    listed = [json.loads(path.read_text())["mangekyo"]["listed"] for path in project.saved()[1:]]
    assert listed == [{"": [device.id for device in devices]}, {"": []}]
