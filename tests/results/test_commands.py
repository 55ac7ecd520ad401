import json
import math
import re
import subprocess
import sys
from pathlib import Path

import pytest

from gates.results.samples import NEWEST, OLDEST
from pytest_mangekyo.legacy.results.entry import Entry
from pytest_mangekyo.legacy.results.groups import rankings


def record(name, **changes):
    return NEWEST | {"id": name} | changes


def ranked(*records):
    return [(each.metric, "".join(entry["id"] for entry in each.entries)) for each in rankings(map(Entry._of, records))]


@pytest.mark.parametrize(
    "change",
    [
        {"workload": "nbody"},
        {"workloadVersion": "stream_v1_preview"},
        {"scoreUnit": "MB/s"},
        {"precision": "FP16"},
        {"headless": False},
        {"particleCount": 65536},
        {"workloadConfig": "side=64;case=side=64"},
    ],
    ids=str,
)
def test_other_measurements_never_rank_together(change):
    assert len(ranked(record("a"), record("b", **change))) == 2


def test_the_fluids_size_is_its_grid():
    grids = [
        record(name, workload="fluid", workloadConfig=f"grid={grid}") for name, grid in zip("abc", "121", strict=True)
    ]
    assert [ids for _, ids in ranked(*grids)] == ["ac", "b"]


def test_a_group_is_ranked_by_the_best_figure_that_all_have():
    a = record("a", stableScore=3, score=1, avgFps=9, graphicsApi="DX12", vsync=True, workloadConfig="other=1")
    b = record("b", stableScore=2, score=5, avgFps=1)
    assert ranked(b, a) == [("stableScore", "ab")]
    assert ranked(a, b | {"stableScore": 0}) == [("score", "ba")]
    assert ranked(b | {"score": 0}, a) == [("avgFps", "ab")]
    assert ranked(*(each | {"scoreUnit": "ns/load"} for each in (a, b))) == [("stableScore", "ba")]


def test_listing_and_comparing(file, mangekyo):
    assert "No results in" in mangekyo("--results").out
    file.append(record("a", stableScore=200, score=190))
    assert "needs two results" in mangekyo("--compare").out
    file.append(record("b", stableScore=150, score=152, throttlePct=7), record("c", particleCount=256))
    listing = mangekyo("--results").out
    assert "Example GPU 900, Vulkan at Example Tower; by gpu_benchmark" in listing.splitlines()
    assert re.search(r"^  b +Stream: particles 4,194,304 +152.0 GB/s +REVIEW: slowed", listing, re.M)
    assert re.search(r"1 +a +200.0 GB/s\n +2 +b +150.0 GB/s +-25.0% +REVIEW: slowed", mangekyo("--compare").out)
    assert re.search(r"^score +190.000 +152.000 +-20.0%$", mangekyo("--compare", "a", "b").out, re.M)
    apart = mangekyo("--compare", "a", "c").out
    assert "differ in particles" in apart
    assert "%" not in apart


def test_text_from_the_file_cannot_drive_the_terminal(file, mangekyo):
    hostile = "\x1b[2J\x9b\nforged\u202e"
    file.append(*(record(name, deviceName=hostile, workloadVersion=hostile) for name in "ab"))
    for command in (["--results"], ["--compare"], ["--compare", "a", "b"]):
        output = mangekyo(*command).out
        assert r"\x1b[2J\x9b\nforged\u202e" in output
        assert output.replace("\n", "").isprintable()


def test_a_damaged_file_is_listed_with_a_warning_and_backed_up_by_a_delete(file, mangekyo):
    file.append(*map(record, "abc"))
    file.path.write_bytes(cut := file.path.read_bytes()[:-400])
    listed = mangekyo("--results")
    assert re.search(r"is damaged: it is cut off at line \d+. 2 records could be read", listed.err)
    assert "2 records in" in listed.out
    assert Path(mangekyo("--results-delete", "a").err.split("kept as ")[1].strip()).read_bytes() == cut
    assert [entry["id"] for entry in file.read().records] == ["b"]


def test_clearing_and_exporting_another_file(file, mangekyo):
    Path("mine.json").write_text(OLDEST)
    assert "Wrote 1 record" in mangekyo("--results-export", "out.csv", "--gpu-results", "mine.json").out
    assert len(Path("out.csv").read_text().splitlines()) == 2
    assert Path(mangekyo("--gpu-results=mine.json", "--results-clear").out.split()[-1]).read_text() == OLDEST
    assert "nothing was written" in mangekyo("--results-export=none.csv", "--gpu-results=mine.json", status=1).err
    assert "No results in" in mangekyo("--results-clear").out
    assert not file.path.exists()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--compare a", 2, "two ids, or none"),
        ("--results --results-clear", 2, "not allowed with"),
        ("--results-cler", 2, "--results-clear"),
        ("--results -k stream", 2, "unrecognized arguments"),
        ("--results-delete=", 2, "it is empty"),
        ("--results-delete b", 1, "no record has the id b"),
        ("--compare a 20261201-101500-25", 1, "is it 20261201-101500-250?"),
        ("--results-export absent/out.csv", 1, "cannot export to absent/out.csv: No such file"),
        ("--results-export results.json", 1, "could overwrite results"),
        ("--results-import absent.json", 1, "does not exist"),
        ("--results-import ~no-such-user/old.json", 1, "does not exist"),
        ("--cpu-membw-reread ~no-such-user/old.json", 1, "does not exist"),
        ("--results --gpu-results .", 1, "it is a folder"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(file, mangekyo, arguments, status, message):
    file.append(record("a"), NEWEST)
    before = file.path.read_bytes()
    assert message in mangekyo(*arguments.split(), status=status).err
    assert file.path.read_bytes() == before


def test_a_listing_survives_an_ascii_terminal_and_a_closed_pipe(file):
    file.append(*[record("a", deviceName="\u4e07")] * 2000)
    command = f"PYTHONIOENCODING=ascii '{Path(sys.executable).with_name('mangekyo')}' --results | head -2"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert r"\u4e07" in done.stdout
    assert done.stderr == ""


def imported():
    return [json.loads(path.read_text())["benchmarks"] for path in sorted(Path().glob(".benchmarks/*/*.json"))]


def test_an_import_has_the_records_own_figures_and_no_samples(file, mangekyo):
    blank = dict.fromkeys(("timingSamples", "score", "avgFrameTimeMs"), 0)
    file.append(
        record("a"),
        record("b", workload="gpu_burn"),
        record("c", **blank | {"score": 400}, workload="membw"),
        record("d", **blank),
        record("e", workloadConfig="frameScale=4"),
    )
    assert "Imported 4 records as 2 runs" in mangekyo("--results-import", file.path).out
    (a, b, c), (e,) = imported()
    figures = [[row["stats"][name] for name in ("min", "mean", "max", "rounds")] for row in (a, b, c, e)]
    expected = [[375e-6, 400e-6, 610e-6, 25999], [1e-6, 2e-6, 4e-6, 25999], [1 / 400] * 3 + [1]]
    assert figures == [pytest.approx(each) for each in (*expected, [375e-6 / 4, 100e-6, 610e-6 / 4, 25999])]
    assert a["group"] == "stream / stream_v1 / particles=4194304 / headless / GB/s / compute time"
    assert "data" not in a["stats"]
    assert all(math.isnan(a["stats"][name]) for name in ("median", "stddev", "iqr"))
    assert a["extra_info"]["record"] == record("a")

    file.append(record("f", deviceName="Example GPU 2", avgComputeMs=0.8))
    assert "Left out 4 records imported before" in mangekyo("--results-import", file.path).out
    assert list(map(len, imported())) == [3, 1, 1]
    table = subprocess.run([sys.executable, "-m", "pytest_benchmark", "compare"], capture_output=True, text=True)
    assert re.search(r"Example GPU 2 Vulkan \(0003_261201\) .* 800.0000 \(8.00\)", table.stdout), table.stderr
