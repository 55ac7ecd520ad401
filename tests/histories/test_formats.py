"""A score, there and back through each format."""

import json
from dataclasses import asdict, fields, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest_benchmark.stats import Stats

from pytest_mangekyo import ResultsFile
from pytest_mangekyo.history.benchmark_rows import from_row, to_row
from pytest_mangekyo.history.saved import History, load, run_of
from pytest_mangekyo.history.typed import rebuilt
from pytest_mangekyo.legacy.results.decoding import from_entry
from pytest_mangekyo.legacy.results.encoding import to_entry
from pytest_mangekyo.legacy.results.entry import Entry
from pytest_mangekyo.legacy.results.history import WithResultsJson
from pytest_mangekyo.measure.declared import declare
from pytest_mangekyo.measure.key import workload_key
from pytest_mangekyo.measure.measurement import Measurement
from pytest_mangekyo.measure.record import UNDATED, ScoreRecord, Setup
from pytest_mangekyo.measure.schedule import Schedule, Timing
from pytest_mangekyo.measure.scoring import record_of
from pytest_mangekyo.report import series

from ..support import described_device
from .support import document, steady, stock

texts = st.text("ab/,;=@[]:%&+ é", max_size=6).map(str.strip)


def measured(rounds=(1e-3, 2e-3), contract="mine_v1", name="", statistic="mean", rules=(), work=None, **declared):
    timing = Timing(list(rounds), [], len(rounds), sum(rounds), sum(rounds), None, max(rounds))
    measurement = Measurement("work", described_device(), Schedule(), timing, {"a.comp": "01"}, lambda: True)
    key = workload_key(contract, "formal", "n=8", name, (), "card")
    work = declare(work or {"bytes": 1e6}, **declared)
    return record_of(measurement, work, statistic, key, Setup(tier="formal"), rules=rules)


def saved_row(record):
    stats = Stats()
    for seconds in record.setup.rounds:
        stats.update(seconds)
    return json.loads(json.dumps(to_row(record) | {"stats": stats.as_dict()}))


def plain(value):
    return json.loads(json.dumps(value, default=str))


@given(st.lists(st.floats(1e-7, 10), min_size=1, max_size=40), st.sampled_from(["mean", "median"]), texts)
def test_a_row_keeps_the_whole_score(rounds, statistic, name):
    record = measured(rounds, name=name, statistic=statistic, curves={"read": [(1, 2)]}, details={"a": [1]})
    back = from_row(saved_row(record), UNDATED, "")
    times = asdict(record.times)
    assert asdict(back.times) == {field: pytest.approx(value, abs=1e-12) for field, value in times.items()}
    assert plain(asdict(replace(back, times=record.times, setup=record.setup))) == plain(asdict(record))


def test_a_worker_hands_over_the_whole_score():
    record = measured(details={"a": {"b": None}}, review="why")
    assert plain(asdict(rebuilt(ScoreRecord, asdict(record)))) == plain(asdict(record))


@given(texts, st.floats(1e-12, 1e15))
def test_an_entry_keeps_the_id_the_key_and_a_score_of_any_size(name, count):
    record = measured(name=name, work={"flops": count})
    back = from_entry(Entry._of(to_entry(record)), "")
    assert (back.id, plain(asdict(back.key)), back.unit) == (record.id, plain(asdict(record.key)), "GFLOP/s")
    assert back.score == pytest.approx(record.score, rel=0.005, abs=0)


@pytest.mark.parametrize("api", ["vulkan", "cpu"])
def test_details_may_have_any_name(api):
    ours = Entry._of(to_entry(measured())).config
    names = [*ours, *(field.name for field in fields(ScoreRecord)), "vectorBytes", "perCore", "threads", "workerScores"]
    for value in (32, "text", [1]):
        record = replace(measured(details=dict.fromkeys(names, value)), api=api)
        back = from_entry(Entry._of(to_entry(record)), "")
        assert (back.id, back.key.text, list(back.review)) == (record.id, record.key.text, [])


def test_the_id_says_which_are_one_score(tmp_path):
    one, twin = measured(), measured()
    (tmp_path / "run.json").write_text(json.dumps(document(1, saved_row(one), saved_row(twin))))
    (tmp_path / "again.json").write_text(json.dumps(document(900, saved_row(one))))
    ResultsFile(tmp_path / "results.json").append(to_entry(one), to_entry(only := measured()))
    found = {score.id: score.source for score in load([tmp_path], WithResultsJson()).scores()}
    files = {one.id: "run.json", twin.id: "run.json", only.id: "results.json"}
    assert found == {id: str(tmp_path / name) for id, name in files.items()}


@pytest.mark.parametrize("contract", ["gpu_burn_v9", "stream_v1", "membw_v3_streaming", "cinematic_liquid_v1"])
def test_a_review_is_asked_for_and_never_follows_from_a_name(contract):
    for rules, reasons in (((), []), (["stable"], ["no stable stretch of 5 s"])):
        record = measured(contract=contract, rules=rules)
        assert record.review == Entry._of(to_entry(record)).review == reasons


def test_plain_benchmarks_of_two_hosts_are_two_devices():
    saved = (document(1, stock("t.py::test", steady(1e-3))) | {"machine_info": {"node": host}} for host in "ab")
    history = History([run_of(each, "run.json")[0] for each in saved])
    assert [score.place for score in history.scores()] == ["python@a", "python@b"]


@pytest.mark.parametrize("work", [{"bytes": 1e6}, {"ns_per_load": 50}, {"steps": 1}], ids=str)
def test_us_per_step_is_a_time_whatever_the_unit(work):
    heads, cells = (line.decode().split(",") for line in series.chunks([measured([2e-3] * 2, work=work)]))
    assert float(cells[heads.index("us_per_step")]) == pytest.approx(2000)
