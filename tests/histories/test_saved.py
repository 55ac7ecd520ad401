"""Reading saved runs, sound and otherwise."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mangekyo.history import saved
from pytest_mangekyo.history.benchmark_rows import without_device
from pytest_mangekyo.history.comparison import Comparison
from pytest_mangekyo.history.saved import History, run_of
from pytest_mangekyo.history.verdicts import Baselines
from pytest_mangekyo.legacy.results.history import WithResultsJson
from pytest_mangekyo.report import series
from pytest_mangekyo.report.contents import contents_of
from pytest_mangekyo.report.document import Document

from .support import document, run, save, score


def load(paths):
    return saved.load(paths, WithResultsJson())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("space", [" ", "\t", "\xa0"], ids=ascii)
def test_encodings_line_ends_and_spacing_make_no_difference(tmp_path, encoding, space):
    text = json.dumps(document(1, score(device_name="Café")), indent=space, ensure_ascii=False)
    (tmp_path / "RUN.JSON").write_bytes(f"\n{text}\n".replace("\n", "\r\n").encode(encoding))
    history = load([tmp_path])
    assert [(row.device_name, row.score) for row in history.runs[0].scores] == [("Café", pytest.approx(1000))]
    assert not history.problems


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        (json.dumps(document(1, score()), indent=4)[:400], "it is cut off at line"),
        ('{"benchmarks": [] oops}', "it is not valid JSON at line 1"),
        ("<html>", "neither a saved run nor a results.json"),
        ('{"name": "a package"}', "not a run that pytest-benchmark saved"),
        ('{"benchmarks": [{"name": "BM_copy", "real_time": 3}]}', "none of its rows has a name and a time"),
        ('{"a":' * 100_000, "nesting too deep"),
        ('{"a": ' + "1" * 5000 + "}", "a number too long"),
        ('[{"name": "something else"}]', "none of its records has a score"),
        ("[1, 2]", "it is damaged"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_named_and_the_rest_is_used(tmp_path, content, cause):
    good = save(tmp_path, 1, score())
    good.with_name("0002_bad.json").write_text(content)
    history = load([tmp_path / ".benchmarks"])
    assert [each.source for each in history.runs] == [str(good)]
    (problem,) = history.problems
    assert "0002_bad.json is left out" in problem
    assert cause in problem


def test_a_bad_row_costs_only_itself(tmp_path):
    history = load([save(tmp_path, 1, score(), score() | {"stats": {"mean": float("nan")}}, None)])
    assert len(history.runs[0].scores) == 1
    assert "left out 2 rows" in history.problems[0]


def test_an_ambiguous_date_is_not_guessed(tmp_path):
    save(tmp_path, 1, score()).rename(tmp_path / "dated.json")
    (tmp_path / "vague.json").write_text(json.dumps(document(2, score()) | {"datetime": "01/02/2027"}))
    history = load([tmp_path])
    assert history.runs[0].source.endswith("vague.json")
    assert "vague.json: 1 run without a date" in history.problems[0]


def test_a_file_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(saved._MOST_BYTES + 1)
    monkeypatch.setattr(type(tmp_path), "read_bytes", lambda path: pytest.fail("it was read"))
    assert "over 512 MiB" in load([tmp_path]).problems[0]


def test_runs_are_in_the_order_of_their_times_not_their_names(tmp_path):
    save(tmp_path, 2, score()).rename(tmp_path / "a.json")
    save(tmp_path, 1, score()).rename(tmp_path / "b.json")
    assert [each.source[-6:] for each in load([tmp_path, tmp_path / "a.json"]).runs] == ["b.json", "a.json"]


@pytest.mark.parametrize(
    ("key", "measure"),
    [
        ("w_v1/formal/n=1/card", "w_v1/formal/n=1"),
        ("a/t.py::test[card]", "a/t.py::test"),
        ("a/t.py::test[64-card]/read", "a/t.py::test[64]/read"),
        ("t.py::test[card-64]", "t.py::test[64]"),
        ("t.py::test[card-2]", "t.py::test[2]"),
        ("t.py::test[1-card-2]", "t.py::test[1-2]"),
        ("t.py::test[cardboard]", "t.py::test[cardboard]"),
    ],
)
def test_a_key_without_its_device(key, measure):
    assert without_device(key, "card") == measure


def _full_run():
    row = score(
        contract="membw_v3",
        curves={"read": [[1, 90], [2, 30]], "l1": [[16, 500]]},
        details={"readCacheFromMiB": 1, "readCacheToMiB": 2, "memoryPlateauReached": 1, "perCore": "0:1"},
        limit={"name": "memory", "share": 0.5},
        telemetry={"core_mhz": 1000},
        shaders={"a": "01", "b": "02"},
        review=["why"],
        scale=1,
        others_cpu=0.1,
    )
    return document(1, row, score(), cases=[{"test": "t", "device": "card", "outcome": "failed"}])


def _places(value, path=()):
    yield path
    members = value.items() if isinstance(value, dict) else enumerate(value[:2]) if isinstance(value, list) else ()
    for key, member in members:
        yield from _places(member, (*path, key))


junk = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from([10**400, "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=300)
@given(st.sampled_from([place for place in _places(_full_run()) if place not in ((), ("benchmarks",))]), junk)
def test_any_value_anywhere_leaves_a_usable_history(place, value):
    damaged = holder = _full_run()
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    read, _ = run_of(damaged, "damaged.json")
    history = History([run_of(_full_run() | {"datetime": "2020-01-01"}, "sound.json")[0], read])
    comparison = Comparison(0.03)
    for row in read.scores:
        comparison.add(row, Baselines(history.runs[:1]).judge(row, 0.03))
    assert comparison.verdicts
    assert "nan" not in "".join(verdict.interval_text for verdict in comparison.verdicts)
    assert b"".join(series.chunks(history.scores())).count(b"\n") >= 4
    contents = contents_of(history, [])
    charts = [chart for part in contents.parts for each in part.comparisons for chart in (*each.charts, *each.folded)]
    lines = [(chart, line) for chart in charts for line in chart.lines]
    assert all(0 <= chart.x.share(x) <= 1 >= chart.y.share(y) >= 0 for chart, line in lines for x, y, *_ in line.points)


def test_extreme_scores_can_be_drawn(tmp_path):
    curves = {"tiny": [[1e-25, 1e-25], [1e25, 1e25]]}
    history = History([run(0, score(score=1e-25, curves=curves)), run(1, score(score=1e25, curves=curves))])
    assert len(Document(contents_of(history, [tmp_path]), "charts").files) == 2
