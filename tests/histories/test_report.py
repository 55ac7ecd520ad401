"""What a report holds, and the files that `mangekyo report` writes."""

import csv
import json
import platform
import re
import shutil
import sys
from types import SimpleNamespace

import pytest
from markdown_it import MarkdownIt
from PIL import Image

from pytest_mangekyo import ResultsFile
from pytest_mangekyo.history import saved
from pytest_mangekyo.history.saved import History
from pytest_mangekyo.legacy.results.history import WithResultsJson
from pytest_mangekyo.legacy.sweeps import SweepLayout
from pytest_mangekyo.report import comparisons
from pytest_mangekyo.report.contents import contents_of

from ..support import ROOT
from .support import case, document, record, run, save, score

KIB, MIB = 1 << 10, 1 << 20


def load(paths):
    return saved.load(paths, WithResultsJson())


def tables(history, part=0):
    return contents_of(history, [], layout=SweepLayout()).parts[part].comparisons


def column(table, head):
    return [line.cells[comparisons.HEADS.index(head)] for line in table.lines]


def charts(row):
    (table,) = tables(History([run(0, row)]))
    return {chart.title.partition(":")[0]: chart for chart in table.charts}


def test_the_newest_score_of_each_device_with_its_noise_and_limit_and_previews_apart():
    told = {"limit": {"name": "memory", "share": 0.9}, "noise": 0.002}
    history = History(
        [
            run(0, score(2e-3), score(1e-3, device="big", device_name="Big")),
            run(1, score(4e-3, **told), score(1e-6, tier="preview")),
        ]
    )
    (formal,), (preview,) = tables(history), tables(history, 1)
    assert [line.cells[1:] for line in formal.lines] == [
        ("Big on bench", "1,000 GB/s", "0.1%", "", "", "", ""),
        ("Example Card on bench", "250.0 GB/s", "0.2%", "90% memory", "50% slower", "", ""),
    ]
    assert [line.share for line in formal.lines] == pytest.approx([1, 0.25])
    assert column(preview, "score") == ["1,000,000 GB/s"]
    assert [point.y for point in formal.charts[0].lines[0].points] == pytest.approx([500, 250])


def test_one_table_compares_a_workloads_sizes_and_apis_on_one_scale():
    ways = (("card-opengl", "opengl", 2), ("card", "vulkan", 1))
    rows = [
        score(time / size, case=f"n={size}", device=name, device_api=api)
        for size in (10, 5)
        for name, api, time in ways
    ]
    (table,) = tables(History([run(0, *rows)]))
    assert column(table, "parameters") == ["n 5", "n 5", "n 10", "n 10"]
    assert column(table, "API ratio") == ["", "0.50x Vulkan"] * 2
    assert [line.share for line in table.lines] == pytest.approx([0.5, 0.25, 1, 0.5])


def test_a_whole_suite_has_a_line_for_each_score_and_folds_all_but_its_curves():
    sizes = [score(case=f"n={2**power},seed=1", info={"shape": power}) for power in range(9)]
    sweep = score(contract="sweep_v1", curves={"read": [[1, 9], [2, 3]]})
    copy, swept = tables(History([run(0, sweep, score(case="seed=1"), *sizes)]))
    assert copy.subtitle == "copy_v1; seed 1"
    assert column(copy, "parameters") == [*(f"n {2**power}" for power in range(9)), "main score"]
    assert column(copy, "notes")[3] == "shape 3"
    assert [(len(each.charts), len(each.folded)) for each in (copy, swept)] == [(0, 10), (1, 0)]


def test_passed_tests_fold_away_and_a_namesake_hides_no_failure(mangekyo, tmp_path):
    passed = [case(f"test_it.py::test_{number}") for number in range(14)]
    save(tmp_path, 1, cases=[passed[0] | {"outcome": "failed"}, *passed])
    grid = contents_of(load([tmp_path / ".benchmarks"]), []).grid
    assert {test: cell.text for test, (cell,) in grid.tests.items()} == {"test_it.py::test_0": "1 failed, 1 passed"}
    assert [cell.text for cell in grid.sums] == ["13 passed"]
    assert mangekyo("report", "--html=all.html", "--md=all.md").status == 0
    for name in ("all.html", "all.md"):
        shown, folded = (tmp_path / name).read_text("utf-8").split("<summary>The 13 tests without trouble")
        assert ("test_0" in shown, "test_13" in shown, "test_13" in folded) == (True, False, True)


def test_changes_are_marked_where_they_happened():
    stamps = [{"commit": "a"}, {"commit": "b"}, {"commit": "b", "driver_version": "2"}]
    stamps.append(stamps[-1] | {"features": "x+y"})
    chart = tables(History([run(day, score(**each)) for day, each in enumerate(stamps)]))[0].charts[0]
    assert (chart.title, chart.marks, chart.commits) == ("Score over time, GB/s [x+y]", [(2, "D"), (3, "F")], [1])
    assert "changed: driver Example 1.0 -> Example 2" in chart.lines[0].points[2].note


def test_a_long_history_is_thinned_without_losing_its_dip(monkeypatch):
    monkeypatch.setattr(comparisons, "_MOST_POINTS", 30)
    (table,) = tables(History([run(day, score(2e-3 if day == 77 else 1e-3)) for day in range(200)]))
    points = table.charts[0].lines[0].points
    assert len(points) <= 32
    assert (points[0].x, min(points, key=lambda point: point.y).x, points[-1].x) == (0, 77, 199)


def test_frame_time_is_that_of_a_whole_frame():
    found = charts(score(rounds=[1e-3, 2e-3] * 2, scale=4, wall_seconds=8))
    (line,) = found["Frame time over the newest run, ms"].lines
    assert [(point.x, point.y) for point in line.points] == [(1, 4), (3, 8), (5, 4), (7, 8)]


def test_a_score_by_one_part_of_the_frame_says_so():
    assert list(charts(score(scored_part="render"))) == ["Render time over the newest run, ms"]


def test_bandwidth_curves_are_log_log_with_their_levels():
    details = {"readCacheFromMiB": 1, "readCacheToMiB": 2, "readCacheGBps": 900, "readMemoryGBps": 100}
    curves = {"read": [[1, 900], [2, 900], [4, 300], [8, 101], [16, 100]], "l1": [[16, 2000]], "host_read": []}
    found = charts(score(contract="membw_v3", curves=curves, details=details | {"memoryPlateauReached": 1}))
    chart = found["Bandwidth by size, GB/s"]
    assert chart.bands == [(MIB, 2 * MIB, "cache 900"), (8 * MIB, 16 * MIB, "memory 100")]
    assert chart.x.share(4 * MIB) == chart.y.share(300) == pytest.approx(0.5)
    assert found["Bandwidth by size, L1 sweep, GB/s"].lines[0].points[0].x == 16 * KIB


def test_latency_curves_never_share_an_axis_with_bandwidth():
    curves = {"single_read": [[4, 100], [64, 50]], "single_latency": [[4, 1], [64, 4]], "all_read": [[4, 400]]}
    found = charts(
        score(
            contract="cpu_membw_v1",
            curves=curves,
            details={"vectorBytes": 32, "single_L1_fromKiB": 4, "single_L1_toKiB": 16},
        )
    )
    assert {title: len(chart.bands) for title, chart in found.items()} == {
        "Bandwidth by size, one thread, GB/s": 1,
        "Latency by size, one thread, ns": 1,
        "Bandwidth by size, all cores, GB/s": 0,
    }


@pytest.mark.parametrize(
    ("details", "labels"),
    [({"perCore": "0:205.1,3:102.55"}, ["CPU 0", "CPU 3"]), ({"workerScores": "2,1"}, ["thread 0", "thread 1"])],
)
def test_each_core_has_a_point(details, labels):
    (chart,) = (each for title, each in charts(score(details=details)).items() if "each" in title)
    first, second = chart.lines[0].points
    assert ([first.note, second.note], second.y / first.y, chart.y.low) == (labels, 0.5, 0)


def test_a_record_and_its_import_count_once(mangekyo, usual_results):
    ResultsFile(usual_results).append({"deviceName": "Card", "score": 5, "scoreUnit": "GB/s"})
    assert mangekyo("--results-import", usual_results).status == 0
    assert "1 score on 1 device, from 2 files" in mangekyo("report").out


def test_a_run_that_was_saved_twice_counts_once(mangekyo, tmp_path):
    for day in (1, 2):
        save(tmp_path, day, score())
    (tmp_path / "out.json").write_text(json.dumps(document(1 + 1e-6, score())))
    assert "2 scores on 1 device, from 3 files" in mangekyo("report", ".benchmarks", "out.json").out


def test_a_saved_score_stands_for_one_record_only(mangekyo, tmp_path, usual_results):
    save(tmp_path, 1, score())
    ResultsFile(usual_results).append(*(record(f"2026-03-02 12:0{minute}:00") for minute in range(3)))
    assert "3 scores on 1 device" in mangekyo("report").out


def test_a_capture_on_a_full_disk_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr(shutil, "which", lambda _: sys.executable)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    (tmp_path / "cut.rdc").touch()
    (problem,) = contents_of(History(), [], tmp_path).problems
    assert "could not convert it: its disk is full" in problem


def test_mangekyos_own_files():
    if not (folder := ROOT.parent / "shared/outside/results").is_dir():
        pytest.skip("the reference results are not beside this checkout")
    history = load([folder])
    contents = contents_of(history, [], layout=SweepLayout())
    assert (contents.health, contents.parts, contents.verdict) == ([], [], "warn")
    assert sum(int(row[-1]) for row in contents.originals.rows) == len(history.scores())
    assert [band.label for band in contents.originals.charts[0].bands] == ["L1", "L2", "L3", "memory"]


def test_markdown_links_to_real_pictures_and_replaces_only_its_own(mangekyo, tmp_path):
    for day in (1, 2):
        save(tmp_path, day, score(device_name="<script>", review=["[a](b)"]), score(device="b", device_name="B"))
    Image.new("RGB", (2000, 1000), "red").save(tmp_path / "fractal-card.png")
    Image.new("RGB", (8, 8)).save(tmp_path / "holiday.png")
    (tmp_path / "torn-card.png").write_bytes(b"\x89PNG")
    (folder := tmp_path / "my report-charts").mkdir()
    for name in ("chart-099.png", "mine.png"):
        (folder / name).touch()
    done = mangekyo("report", "--md", "my report.md", "--gpu-artifacts", ".")
    assert (done.status, "torn-card.png is left out" in done.err) == (0, True)
    page = MarkdownIt("commonmark").enable("table").render((tmp_path / "my report.md").read_text("utf-8"))
    assert not re.search("<script|<a ", page)
    linked = re.findall(r'<img src="my%20report-charts/([^"]+)"', page)
    assert sorted([*linked, "mine.png"]) == sorted(path.name for path in folder.iterdir())
    images = [Image.open(folder / name).convert("RGB") for name in linked]
    *drawn, picture = images
    assert (len(drawn), picture.size) == (2, (1280, 640))
    for chart in drawn:
        assert (0x25, 0x63, 0xC9) in {colour for _, colour in chart.getcolors(1 << 16)}
        # The title, and the labels left of the plot, need no font of the system.
        assert all(chart.crop(box).convert("L").getextrema()[0] < 150 for box in ((0, 0, 300, 35), (0, 62, 72, 322)))


def test_a_missing_picture_is_explained_and_none_goes_to_another_host(tmp_path):
    for host in (platform.node(), "far"):
        save(tmp_path, 1, score(host=host, image=[64, 36]), score(contract="add_v1", host=host), host=host)
    notes = contents_of(load([tmp_path / ".benchmarks"]), [tmp_path]).gallery.notes
    far, near = sorted(notes, key=lambda note: "on far:" not in note)
    assert far.startswith("No picture of copy from Example Card on far: pictures stay on the host that drew them")
    assert f"there is no <workload>-card.png in {tmp_path}" in near

    for name in ("copy-card.png", "copy-unsaved.png"):
        Image.new("RGB", (64, 36)).save(tmp_path / name)
    gallery = contents_of(load([tmp_path / ".benchmarks"]), [tmp_path]).gallery
    assert [picture.device for picture in gallery.pictures] == [f"Example Card on {platform.node()}"]
    assert gallery.notes[0] == far
    assert "copy-unsaved.png, whose name ends in no device" in gallery.notes[1]


def test_the_ptx_timer_shares_an_id_with_vulkan_but_not_its_pictures_or_failures(mangekyo, tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "copy-card.png")
    cases = [case("ptx", "failed", api="cuda", reason="wrong"), case("gate", "failed", reason="torn")]
    save(tmp_path, 1, score(rounds=[1e-3] * 40, image=[8, 8]), cases=cases)
    contents = contents_of(load([tmp_path / ".benchmarks"]), [tmp_path])
    assert [cell.details for (cell,) in contents.grid.tests.values()] == [["torn"], ["CUDA: wrong"]]
    assert column(contents.parts[0].comparisons[0], "noise") == ["<0.1%"]

    save(tmp_path, 2, score(contract="ptx_v1", device_api="cuda"))
    mangekyo("report", "--gpu-artifacts", ".")
    page = (tmp_path / "gpu-report.html").read_text("utf-8")
    assert re.findall(r'<img alt="([^"]+)"', page) == ["copy: Example Card on bench, Vulkan"]
    assert sorted(set(re.findall(r"(?:gate|ptx) failed(?: on \w+)?", page))) == ["gate failed", "ptx failed on CUDA"]


def test_a_picture_is_vulkans_in_whatever_order_a_cards_devices_come(tmp_path):
    # They are kept in a set, so one card would be right by luck half of the time.
    names = [f"card{number}" for number in range(24)]
    for name in names:
        Image.new("RGB", (8, 8)).save(tmp_path / f"copy-{name}.png")
    timers = [score(contract="ptx_v1", device=name, device_api="cuda") for name in names]
    save(tmp_path, 1, *timers, *(score(device=name, image=[8, 8]) for name in names))
    pictures = contents_of(load([tmp_path / ".benchmarks"]), [tmp_path]).gallery.pictures
    assert [picture.device.rpartition(", ")[2] for picture in pictures] == ["Vulkan"] * len(names)


def test_copies_of_two_hosts_projects_give_each_its_runs_and_its_picture(mangekyo, tmp_path):
    for host, outcome in (("a", "passed"), ("b", "failed")):
        save(tmp_path / "all" / host, 1, score(host=host, image=[8, 8]), cases=[case("gate", outcome)], host=host)
        (cache := tmp_path / "all" / host / ".pytest_cache/d/gpu-artifacts").mkdir(parents=True)
        Image.new("RGB", (8, 8)).save(cache / "copy-card.png")
    for sources in (["all"], ["all/a", "all/b"]):
        assert "FAIL: Example Card on b: gate failed" in mangekyo("report", *sources).out
        shown = re.findall(r'<img alt="([^"]+)"', (tmp_path / "gpu-report.html").read_text("utf-8"))
        assert sorted(shown) == [f"copy: Example Card on {host}" for host in "ab"]
    (tmp_path / "all/b/.benchmarks").rename(tmp_path / "all/b/renamed")
    assert "FAIL" in mangekyo("report", "all").out
    (tmp_path / "c").mkdir()
    done = mangekyo("report", "all/a", "c")
    assert ("WARN" in done.out, "c holds no saved run" in done.err) == (True, True)


def test_the_time_series(mangekyo, tmp_path):
    save(tmp_path, 1, score(commit="abc1234", features="=a+b", info={"avg_accept_len": 2.5, "feature_dim": 'S,"D"'}))
    save(tmp_path, 2, score(4e-3, tier="quick", fleet="host"))
    assert mangekyo("report", "--csv", "series.csv").status == 0
    with (tmp_path / "series.csv").open(newline="") as file:
        heads, first, second = csv.reader(file)
    seed = "run_date,commit,features,category,method,throughput,us_per_step,avg_accept_len,feature_dim"
    assert heads == [*seed.split(","), "device", "unit"]
    assert re.fullmatch(r"2026-03-0\dT\d\d:\d\d:00", first[0])
    assert first[1:] == [
        "abc1234",
        "'=a+b",
        "copy",
        "copy_v1/formal/n=8",
        "1000",
        "1000",
        "2.5",
        'S,"D"',
        "card",
        "GB/s",
    ]
    assert second[1:] == ["", "(none)", "copy", "copy_v1/quick/n=8", "250", "4000", "", "", "card@host", "GB/s"]
    assert not (tmp_path / "gpu-report.html").exists()


def test_an_empty_history_says_how_to_make_one(mangekyo, tmp_path):
    done = mangekyo("report", "--html", "out.html")
    assert (done.status, (tmp_path / "out.html").exists()) == (2, False)
    assert "`mangekyo -m formal` saves a run" in done.err


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ((".benchmarks", "typo.json"), 0, "typo.json is left out: it does not exist"),
        (("--html", ".benchmarks/Machine/0001_day1.json"), 2, "could overwrite results"),
        (("--html", ".benchmarks"), 2, "it is a folder"),
        (("--html", "out", "--md", "./out"), 2, "a file of their own"),
        (("--gpu-artifacts", "absent"), 2, "no such folder"),
        (("--benchmark-storage", "elasticsearch+http://localhost/x"), 2, "not a file or a folder"),
    ],
    ids=str,
)
def test_bad_arguments(mangekyo, tmp_path, arguments, status, cause):
    saved = save(tmp_path, 1, score())
    before = saved.read_bytes()
    done = mangekyo("report", *arguments)
    assert (done.status, saved.read_bytes()) == (status, before)
    assert cause in done.err
