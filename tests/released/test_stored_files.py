"""What users stored with a release opens whole, and meets today's scores. Each folder holds what that commit wrote."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from pytest_mangekyo import ResultsFile, cli

RELEASE = Path(__file__).with_name("14448a1")
#: They differ from run to run, or from machine to machine.
MEASURED = re.compile(
    r"score|noise|frames|busy|trace|others_cpu|rates|host|shaders|commit|(stable|throttle|decline|driver|device)\w*"
    r"|\w+(_seconds|_submission|Ms|Pct|Sec|Fps|Name|MB|Architecture)|id|timestamp|\w+(Frames|Samples|Utilisation)"
    r"|(app|os)Version|platform|memory|isSoftware|bottleneck|telemetry"
)


def rows_in(path):
    return json.loads(path.read_text())["benchmarks"]


@pytest.fixture(scope="module")
def today(tmp_path_factory, devices):
    """The release's project, run again. Its old files stand beside it as `then`, with this machine's devices."""
    folder = tmp_path_factory.mktemp("released") / "project"
    shutil.copytree(RELEASE / "project", folder)
    (folder / "check_scale.py").rename(folder / "test_scale.py")
    (folder / "conftest.py").write_text("import sys\nsys.modules['pytest_mangekyo.plugin.score'].FORMAL_SECONDS = 0.2")
    options = ["-mquick or formal or not quick", "--gpu=0", "--gpu-features=a+b", "--benchmark-max-time=0.05"]
    outputs = ["--gpu-results=results.json", "--benchmark-json=run.json", "--junitxml=junit.xml"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(folder.parent))
        command = [sys.executable, "-m", "pytest", *options, *outputs]
        output = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120).stdout

    def names(path):
        ours = [row["extra_info"] for row in rows_in(path) if row["extra_info"]]
        return [ours[at][field] for field in ("device_name", "device") for at in (0, -1)]

    renamed = dict(zip(names(RELEASE / "saved-run.json"), names(folder / "run.json"), strict=True))
    for name in ("saved-run.json", "results.json"):
        text = re.sub("|".join(map(re.escape, renamed)), lambda old: renamed[old[0]], (RELEASE / name).read_text())
        (folder / f"then-{name}").write_text(text)
    return SimpleNamespace(folder=folder, output=output)


def test_the_goldens_still_match(today):
    assert "2 snapshots passed" in today.output
    assert re.findall(r"^FAILED \S+::(\w+)", today.output, re.M) == ["test_wrong"]


def test_every_score_and_outcome_is_read(tmp_path, capsys):
    sources = [str(RELEASE / name) for name in ("saved-run.json", "results.json")]
    assert cli.main(["report", *sources, f"--md={tmp_path}/report.md", f"--csv={tmp_path}/series.csv"]) == 0
    out, warnings = capsys.readouterr()
    assert ("8 scores on 3 devices, from 2 files" in out, warnings) == (True, "")
    page = (tmp_path / "report.md").read_text("utf-8")
    assert all(part in page for part in ("| test_scale.py::test_wrong failed |", "planted", "tile 64", "Bandwidth"))
    series = (tmp_path / "series.csv").read_text()
    assert all(f"{row['extra_info']['score']:.9g}" in series for row in rows_in(Path(sources[0])) if row["extra_info"])


def test_results_json_is_read_whole_and_rewritten_byte_for_byte(tmp_path):
    file = ResultsFile(shutil.copy(RELEASE / "results.json", tmp_path))
    contents = file.read()
    assert (contents.damage, list(map(dict, contents.records))) == (None, json.loads(file.path.read_text()))
    assert [record.review for record in contents.records] == [["planted"]] * 2 + [[]] * 3
    file.append()
    assert file.path.read_bytes() == (RELEASE / "results.json").read_bytes()


@pytest.mark.parametrize(
    ("then", "now", "count"),
    [
        ("saved-run.json", "run.json", "8 of 8"),
        ("results.json", "results.json", "5 of 5"),
        ("results.json", "run.json", "5 of 8"),
    ],
)
def test_the_old_keys_meet_todays_scores_in_a_verdict(today, capsys, then, now, count):
    cli.main(["verdict", str(today.folder / f"then-{then}"), str(today.folder / now)])
    assert f"compared {count} scores" in capsys.readouterr().out


def fixed(fields):
    return {name: "measured" if MEASURED.fullmatch(name) else value for name, value in fields.items()}


def test_a_saved_row_has_every_field_that_it_had(today):
    then, now = (rows_in(today.folder / name) for name in ("then-saved-run.json", "run.json"))
    for old, new in zip(then, now, strict=True):
        names = ("group", "name", "fullname", "params", "param")
        assert [new[name] for name in names] == [old[name] for name in names]
        assert {name: fixed(new["extra_info"])[name] for name in old["extra_info"]} == fixed(old["extra_info"])


def test_a_record_has_every_member_and_setting_that_it_had(today):
    then, now = (ResultsFile(today.folder / name).read().records for name in ("then-results.json", "results.json"))
    for old, new in zip(then, now, strict=True):
        assert fixed(new) | {"workloadConfig": None} == fixed(old) | {"workloadConfig": None}
        assert [setting for setting in new.config.items() if setting[0] in old.config] == list(old.config.items())
