"""Verdicts on counted scores, and what a timed gate says when it could not see."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo.history.benchmark_rows import from_row, to_row
from pytest_mangekyo.history.change import TimeChange
from pytest_mangekyo.history.comparison import Comparison
from pytest_mangekyo.history.runs import Run
from pytest_mangekyo.history.verdicts import Baselines, Verdict, word_for
from pytest_mangekyo.measure.counts import COUNTS, CountedLine, Counts
from pytest_mangekyo.measure.key import ScoreKey
from pytest_mangekyo.measure.record import Rate, ScoreRecord
from pytest_mangekyo.measure.times import times_of

KEY = ScoreKey(text="t.py::test/counted", title="t.py::test", workload="t.py::test", is_test=True, apart=["counted"])
THEN = datetime(2026, 1, 1, tzinfo=UTC)


def record(lines=(), varies=None, work=1, **totals):
    counts = Counts(totals=dict(instructions=1000) | totals, lines=list(lines), varies=varies)
    score = counts.totals["instructions"]
    times, rates = times_of([1e-9 * score], "median"), {"bytes": Rate(work)}
    return ScoreRecord(key=KEY, times=times, score=score, unit="instructions/frame", counts=counts, rates=rates)


def judged(before, after, threshold=0.01):
    return Baselines([Run("base", THEN, [before])]).judge(after, threshold)


def lines(*rows, file="a.comp"):
    return [CountedLine(file=file, number=n, mark=text, counts=dict(instructions=count)) for n, text, count in rows]


@pytest.mark.parametrize(
    ("before", "after", "word", "work"),
    [
        ({}, {}, "same", "instructions +0.0%"),
        ({}, dict(instructions=1010), "same", "instructions +1.0%"),
        ({}, dict(instructions=1011), "slower", "instructions +1.1%"),
        ({}, dict(instructions=980), "faster", "instructions -2.0%"),
        (dict(bytes_loaded=50), dict(instructions=500, bytes_loaded=100), "slower", "bytes loaded +100.0%"),
        ({}, dict(atomics=1), "slower", "atomics new"),
        (dict(barriers=9), {}, "faster", "barriers -100.0%"),
        ({}, dict(instructions=3000, work=3), "same", "instructions +0.0%"),
        ({}, dict(instructions=3000, varies="it spins"), "undecided", "instructions +200.0%, but it varies"),
        (dict(varies="it spun"), {}, "undecided", "instructions +0.0%, but it varies"),
    ],
)
def test_any_count_that_grows_beyond_the_threshold_is_slower(before, after, word, work):
    verdict = judged(record(**before), record(**after))
    assert (verdict.word, verdict.work) == (word, work)


def test_lines_are_known_by_their_text_when_they_or_their_file_have_moved():
    before = lines((3, "a", 100), (4, "loop", 500), (5, "b", 300), (6, "c", 50), (7, "end", 50))
    after = lines((3, "new", 40), (9, "a", 100), (10, "loop", 700), (11, "x", 200), (12, "y", 160), (13, "z", 0),
                  (14, "end", 50), file="shaders/a.comp")  # fmt: skip
    (reason,) = judged(record(before), record(after, instructions=1250)).reasons
    assert reason == (
        "instructions +25.0% (1,000 -> 1,250): shaders/a.comp:10 +200, shaders/a.comp:3 +40, shaders/a.comp:11-13 +10"
    )


@given(st.dictionaries(st.sampled_from(list(COUNTS)), st.integers(1, 2**70)))
def test_counts_come_back_exactly_from_a_saved_run(totals):
    original = record(lines((3, "a", 2**60 + 1)), **totals)
    row = json.loads(json.dumps(to_row(original))) | {"stats": {"mean": original.times.mean}}
    assert (back := from_row(row, THEN, "")).counts == original.counts
    assert judged(back, original, 0).word == "same"


def test_a_baseline_whose_counts_are_damaged_is_no_baseline():
    row = to_row(record()) | {"stats": {"mean": 1e-6}}
    for damage in ("many", {"lines": []}, {"totals": {"instructions": "1"}}, {"totals": {"instructions": -5}}):
        row["extra_info"]["counts"] = damage
        assert judged(from_row(row, THEN, ""), record()) is None


def test_a_timed_gate_names_the_smallest_slowdown_that_it_could_have_caught():
    timed, comparison = replace(record(), counts=None), Comparison(0.03)
    comparison.add(timed, Verdict(timed, timed, "same", TimeChange(0, -0.01, 0.01)))
    assert comparison.blind_spot is None
    for change in (TimeChange(0.5, -0.25, 2), TimeChange(0, -0.2, 0.6)):
        comparison.add(timed, verdict := Verdict(timed, timed, "undecided", change))
        for step, word in ((0.999, "undecided"), (1.001, "slower")):
            shift = step * (1 + verdict.least_slowdown(0.03)) / (1 + change.estimate)
            assert word_for(TimeChange(*(shift * (1 + end) - 1 for end in change)), 0.03) == word
    assert "caught there is 25%, and 100% for the noisiest. --gpu-count" in comparison.blind_spot
    assert "caught there is 25%" in list(comparison.markdown())[-1]


def test_a_verdict_that_bytes_decided_does_not_quote_equal_instructions():
    assert str(judged(record(bytes_loaded=50), record(bytes_loaded=100))) == "slower: bytes loaded +100.0%"
    assert judged(record(bytes_loaded=50), record(bytes_loaded=100)).figures == ("50", "100 bytes loaded")
