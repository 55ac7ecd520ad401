"""Which card a thing is of, and the verdict that each card gets."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mangekyo.history.saved import History, load
from pytest_mangekyo.legacy.results.history import WithResultsJson
from pytest_mangekyo.report import contents as contents_module
from pytest_mangekyo.report.contents import contents_of
from pytest_mangekyo.report.page import page

from .support import case, record, run, save, score

CARD = "Example Card on bench"
SLOWER = "Copy is 20% slower than before"
MISSING = "missing from its host's newest run"


def findings(*runs):
    return told(contents_of(History(list(runs)), []))


def told(contents):
    return {each.card.title: [finding.what for finding in each.findings] for each in contents.health}


def read(folder):
    return contents_of(load([folder], WithResultsJson(), with_checks=True), [])


def test_twins_on_one_host_are_two_cards():
    rows = score(device="card-pci-01"), score(1.25e-3, device="card-pci-02")
    assert findings(run(0, *rows, cases=[case("gate", "failed", "card-pci-01")])) == {
        "Example Card [card-pci-01] on bench": ["gate failed"],
        "Example Card [card-pci-02] on bench": ["Copy is 20% slower than its twins"],
    }


@pytest.mark.parametrize(
    ("ending", "api"),
    [("opengl", "OpenGL"), ("cuda", "CUDA"), ("dx12-webgpu", "WebGPU on DX12"), ("zink-opengl", "OpenGL on zink")],
)
def test_a_card_on_several_apis_is_one_card(ending, api):
    cases = [case("gate", "failed", f"card-{ending}"), case("gate")]
    assert findings(run(0, score(), cases=cases)) == {CARD: [f"gate failed on {api}"]}


def test_chips_with_one_name_share_no_history_and_are_no_twins():
    old, new = run(0, score(), score(contract="add_v1", chip="1002:1")), run(1, score(9e-3, chip="1002:2"))
    assert findings(old, new, run(2, cases=[case("gate", "failed")], host="bench", listed={"": ["card"]})) == {
        "Example Card [chip 1002:2] on bench": ["gate failed"],
        "Example Card [chip 1002:1] on bench": [MISSING],
    }


def test_a_score_without_a_chip_is_of_the_chip_that_later_ones_name():
    assert findings(run(0, score()), run(1, score(1.25e-3, chip="1002:1"))) == {CARD: [SLOWER]}


def test_a_host_is_the_same_in_a_fleet_and_alone():
    assert findings(run(0, score(fleet="bench"), host="desk"), run(1, score(1.25e-3))) == {CARD: [SLOWER]}


@pytest.mark.parametrize(
    ("other", "expected"),
    [({}, ["Copy is 20% slower than its twins"]), ({"shaders": {"a": "1"}}, []), ({"device_kind": "software"}, [])],
    ids=str,
)
def test_twins_that_ran_apart_are_compared_if_they_did_the_same(other, expected):
    kind = {"device_kind": other.get("device_kind", "discrete")}
    assert findings(run(0, score(host="far", **other)), run(1, score(1.25e-3, **kind)))[CARD] == expected


@pytest.mark.parametrize(
    ("outcomes", "expected", "detail"),
    [
        (("failed", "passed", "passed"), [], "passes now, but failed on 2026-03-0"),
        (("passed", "failed"), ["gate failed"], "it last passed on 2026-03-0"),
        (("failed", None), ["gate failed"], ""),
        (("failed", "skipped", "skipped"), ["gate failed and has only been skipped since"], ""),
        (("passed", "skipped"), [], ""),
        (("failed", "not run", "skipped"), ["gate failed and has only been skipped since"], ""),
        (("failed", "unfinished"), ["gate failed"], ""),
        (("passed", "unfinished"), ["gate did not finish"], ""),
        (("passed", "pased"), ["gate did not finish"], ""),
        (("unfinished", "passed"), [], ""),
    ],
    ids=str,
)
def test_a_gate_counts_as_it_last_ended(outcomes, expected, detail):
    runs = [run(day, score(), cases=[case("gate", each)] if each else []) for day, each in enumerate(outcomes)]
    contents = contents_of(History(runs), [])
    assert told(contents) == {CARD: expected}
    assert detail in page(contents)


def test_a_card_on_which_everything_was_skipped_does_not_pass():
    assert findings(run(0, cases=[case("gate", "skipped")], host="a")) == {"card on a": ["no case has passed"]}
    assert findings(run(0, cases=[case("gate", "skipped", "")], host="a")) == {"The host a": ["no case has passed"]}
    before, now = run(0, score(), cases=[case("gate")]), run(1, cases=[case("gate", "skipped")], host="bench")
    assert findings(before, now) == {CARD: ["no case has passed"]}


def test_a_namesakes_failure_is_not_cleared_by_a_skip():
    both = run(0, score(), cases=[case("gate"), case("gate", "failed")])
    found = findings(both, run(1, score(), cases=[case("gate", "skipped")]))
    assert found == {CARD: ["gate failed and has only been skipped since"]}


@pytest.mark.parametrize(
    "soft", [run(0, score(device_kind="software", host="a")), run(0, cases=[case("gate", device="llvmpipe")], host="a")]
)
def test_a_pass_on_software_alone_says_so(soft):
    expected = "Nothing is wrong, but no hardware GPU was tested"
    assert contents_of(History([soft]), []).headline == expected
    assert contents_of(History([soft, run(1, score(device="real"))]), []).headline == f"{expected} on a"


def test_a_lost_host_fails_until_it_is_back():
    never = case("started", "failed", "", host="b", reason="b was lost before it ran a case")
    lost = run(0, score(fleet="a"), cases=[never, case("gate", "not run", host="a")])
    assert findings(lost) == {"Example Card on a": ["1 case did not run"], "The host b": ["started failed"]}
    back = run(1, cases=[case("gate", host=host) for host in "ab"])
    assert findings(lost, back) == {"Example Card on a": [], "Example Card on b": []}
    assert "The host b" not in findings(lost, run(1, cases=[case("gate")], host="b"))
    assert findings(run(-1, score(host="b")), lost)["Example Card on b"] == [MISSING]


def test_a_hosts_own_failure_outlasts_runs_of_other_tests_and_its_being_lost():
    failed = run(0, cases=[case("cpu", "failed", "", host="a")])
    lost = run(1, cases=[case("cpu", "not run", "", host="a", reason="a was lost")])
    assert findings(failed, lost, run(2, cases=[case("gate", host="a")]))["The host a"] == ["cpu failed"]


def test_a_cpu_workload_that_fails_is_the_cpus_failure():
    cpu = run(0, score(device="cpu", device_name="Chip", device_kind="cpu"))
    cases = [case("test_copy", "failed", ""), case("gate", "failed", "", case="no-gpu")]
    assert findings(cpu, run(1, cases=cases, host="bench")) == {
        "Chip on bench": ["test_copy failed"],
        "The host bench": ["gate[no-gpu] failed"],
    }


def test_a_broken_driver_fails_its_host_until_there_is_a_device():
    broken = run(0, cases=[case("gate", "failed", "", case="8-no-gpu")], host="a")
    assert findings(broken, run(1, cases=[case("cpu", device="")], host="a")) == {
        "The host a": ["gate[8-no-gpu] failed"]
    }
    assert findings(broken, run(1, cases=[case("gate", case="8")], host="a")) == {"card on a": []}


@pytest.mark.parametrize(("listed", "expected"), [(["card", "other"], []), (["other"], [MISSING]), ([], [MISSING])])
def test_a_card_is_missing_if_no_driver_listed_it_and_not_if_it_was_left_out(listed, expected):
    newest = run(1, cases=[case("gate", device="other" * bool(listed))], host="bench", listed={"": listed})
    assert findings(run(0, score()), newest)[CARD] == expected


@pytest.mark.parametrize(
    ("newest", "is_missing"),
    [({"device": "other"}, True), ({"device": "cpu", "device_kind": "cpu"}, False), ({"host": "far"}, False)],
    ids=str,
)
def test_a_card_that_its_hosts_newest_gpu_run_lacks(newest, is_missing):
    soft = score(device="soft", device_name="Soft", device_kind="software")
    found = findings(run(0, score(), soft), run(1, score(device_name="Other", **newest)))
    assert (found[CARD], found["Soft on bench"]) == ([MISSING] * is_missing, [])


@pytest.mark.parametrize(
    ("times", "expected"),
    [((4, 4, 4, 5, 5), [SLOWER]), ((8, 8, 8, 4, 5), [SLOWER]), ((4, 4, 5, 4), []), ((5, 4), []), ((4, *[5] * 20), [])],
    ids=str,
)
def test_slower_is_against_the_run_before_and_the_usual_one(times, expected):
    assert findings(*(run(day, score(time / 4e3)) for day, time in enumerate(times))) == {CARD: expected}


def test_the_grid_marks_only_the_case_whose_score_is_slower():
    cases = [case("test_copy", case=f"copy_v1-formal-n:{size}") for size in (8, 80)]
    runs = [run(day, score(time), score(case="n=80"), cases=cases) for day, time in enumerate((1e-3, 2e-3))]
    (cell,) = contents_of(History(runs), []).grid.tests["test_copy"]
    assert (cell.verdict, cell.text) == ("warn", "1 slower, 1 passed")


def test_the_grid_forgets_an_old_preview_as_the_verdict_does():
    cases = [case("test_copy", case="copy_v1-quick")]
    runs = [run(day, score(time, tier="quick"), cases=cases) for day, time in enumerate((1e-3, 2e-3))]
    contents = contents_of(History([*runs, run(5, score())]), [])
    assert (contents.verdict, contents.grid.tests["test_copy"][0].text) == ("pass", "passed")


def test_a_higher_latency_is_slower_and_low_clocks_are_no_excuse():
    rows = [score(time, score=1e4 * time, unit="ns/load", telemetry={"core_mhz": 2 / time}) for time in (1e-3, 1.25e-3)]
    assert findings(run(0, rows[0]), run(1, rows[1])) == {CARD: [SLOWER]}


def test_a_large_drop_that_noise_may_explain_is_not_green():
    noisy = score(rounds=[0.75e-3] * 30 + [1.75e-3] * 30)
    assert findings(run(0, score()), run(1, noisy)) == {CARD: ["Copy may be 20% slower than before"]}


def test_a_newer_preview_neither_hides_a_formal_score_nor_is_held_against_it():
    preview = run(2, score(9e-3, tier="preview"))
    assert findings(run(0, score()), run(1, score(1.25e-3)), preview) == {CARD: [SLOWER]}
    assert findings(run(0, score()), preview) == {CARD: []}


def test_only_a_current_review_counts_and_a_doubted_score_is_no_baseline():
    doubted = run(1, score(1e-4, review=["too fast"]), score(tier="preview", review=["odd"]))
    assert findings(run(0, score()), doubted) == {CARD: ["Copy is under review", "Copy (preview) is under review"]}
    assert findings(run(0, score()), doubted, run(3, score())) == {CARD: []}


def test_two_results_files_are_two_hosts_unless_one_is_a_copy(tmp_path):
    def write(name, *days):
        ours = [record(f"2026-03-0{day} 12:00:00") | {"appVersion": "pytest-mangekyo 0.1.0"} for day in days]
        (tmp_path / name).write_text(json.dumps(ours))

    write("a.json", 1)
    write("b.json", 1, 2)
    assert list(told(read(tmp_path))) == ["Example Card on Example PC"]
    write("c.json", 3)
    assert list(told(read(tmp_path))) == [f"Example Card on Example PC ({tmp_path / name}.json)" for name in "ac"]


def test_an_unreadable_file_keeps_the_whole_from_passing(tmp_path):
    save(tmp_path, 1, score()).with_name("cut.json").write_text('{"benchmarks": [')
    contents = read(tmp_path / ".benchmarks")
    assert (contents.verdict, told(contents)) == ("warn", {CARD: []})


def test_a_case_that_cannot_be_read_keeps_the_whole_from_passing(tmp_path):
    save(tmp_path, 1, score(), cases=[case(None, "failed")])
    contents = read(tmp_path / ".benchmarks")
    assert (contents.verdict, "left out 1 case" in contents.problems[0]) == ("warn", True)


def test_of_very_many_cards_each_has_a_verdict_and_the_troubled_have_scores(monkeypatch):
    monkeypatch.setattr(contents_module, "_MOST_CARDS", 2)
    runs = [run(day, score(host=f"ci{day}", review=["hot"] * (not day))) for day in range(4)]
    contents = contents_of(History(runs), [])
    assert (len(contents.health), [card.host for card in contents.inventory]) == (4, ["ci0", "ci3"])
    assert "the tests and scores of 2 cards" in contents.problems[0]


SYMPTOM = {
    "verdict": "fail",
    "check": "memory",
    "measured": "3 bad words",
    "expected": "0",
    "cause": "c",
    "advice": "a",
}


def check(day, *cards, of_host=()):
    when = f"2026-03-0{day}T00:00:00+00:00"
    return {"mangekyo_check": 1, "machine": "bench", "datetime": when, "findings": of_host, "cards": cards}


def test_a_checks_json_joins_its_cards_and_the_newest_counts(tmp_path):
    save(tmp_path, 0, score()).rename(tmp_path / "run.json")
    sick = {"id": "card", "verdict": "fail", "findings": [SYMPTOM], "inventory": {"serial": "42"}}
    unlisted = {"id": "pci-0000:02:00.0", "verdict": "fail", "inventory": {"model": "NVIDIA"}}
    (tmp_path / "1.json").write_text(json.dumps(check(2, sick, unlisted, of_host=[SYMPTOM])))
    contents = read(tmp_path)
    assert told(contents) == {
        CARD: ["memory: 3 bad words"],
        "NVIDIA on bench": ["its check did not pass"],
        "The host bench": ["memory: 3 bad words"],
    }
    assert [facts.get("serial") for facts in contents.inventory.values()] == ["42", None]
    assert {cell.text for cell in contents.grid.tests["mangekyo check"]} == {"failed"}
    (tmp_path / "2.json").write_text(json.dumps(check(3, {"id": "card", "verdict": "pass"})))
    assert told(read(tmp_path)) == {CARD: []}


@pytest.mark.parametrize(
    ("failed", "passed", "is_cleared"),
    [
        ("burn", {"level": "quick"}, False),
        ("burn", {"level": "burn"}, True),
        ("quick", {"level": "standard"}, True),
        ("quick", {"level": "quick", "unchecked": [{"check": "some cases"}]}, False),
    ],
    ids=str,
)
def test_a_failed_check_is_cleared_only_by_one_that_runs_as_much(tmp_path, failed, passed, is_cleared):
    sick = check(1, {"id": "card", "verdict": "fail", "findings": [SYMPTOM]}) | {"level": failed}
    for name, saved in (("1.json", sick), ("2.json", check(2, {"id": "card", "verdict": "pass"}) | passed)):
        (tmp_path / name).write_text(json.dumps(saved))
    expected = [] if is_cleared else [f"its {failed} check failed, and has not been repeated"]
    assert told(read(tmp_path)) == {"card on bench": expected}


@pytest.mark.parametrize(("listed", "expected"), [(["card", "other"], []), (["other"], [MISSING])])
def test_a_check_of_one_card_says_whether_the_other_was_there(tmp_path, listed, expected):
    save(tmp_path, 0, score()).rename(tmp_path / "run.json")
    (tmp_path / "1.json").write_text(
        json.dumps(check(2, {"id": "other", "verdict": "pass"}) | {"listed": {"": listed}})
    )
    assert told(read(tmp_path))[CARD] == expected


def test_a_failed_check_whose_cards_are_damaged_fails_its_host(tmp_path):
    (tmp_path / "check.json").write_text(json.dumps(check(1) | {"verdict": "fail", "cards": None}))
    assert told(read(tmp_path)) == {"The host bench": ["its check did not pass"]}


def test_a_failed_check_stays_failed_when_its_findings_are_damaged(tmp_path):
    card = {"id": "card", "verdict": "fail", "findings": [1]}
    (tmp_path / "check.json").write_text(json.dumps(check(1, card, of_host=[SYMPTOM | {"measured": None}])))
    assert [each.verdict for each in read(tmp_path).health] == ["fail", "fail"]


junk = st.sampled_from([None, 1, -1e308, "", "x", [], [1], [{}], {}, {"a": 1}, {"a": {"value": 2}}])
members = st.sampled_from(["id", "host", "verdict", "findings", "inventory", "scores"])


@settings(max_examples=40)
@given(st.dictionaries(members, junk))
def test_a_damaged_check_opens_and_never_passes(tmp_path_factory, damage):
    folder = tmp_path_factory.mktemp("check")
    (folder / "check.json").write_text(json.dumps(check(1, {"id": "card", "verdict": "fail"} | damage)))
    contents = read(folder)
    assert contents.verdict != "pass"
    assert contents.headline in page(contents)
