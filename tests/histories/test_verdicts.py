"""The statistics, on simulated runs whose truth is known."""

import argparse
import math
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo.history.change import error_within
from pytest_mangekyo.history.twins import stragglers
from pytest_mangekyo.history.verdicts import Baselines, differences, parse_threshold
from pytest_mangekyo.measure.times import Times, trace_of

from .support import run, score, steady, stock

SOFTWARE = {"device_kind": "software"}


def judge(*scores, threshold=0.03):
    """The last score against the runs of those before it."""
    *history, newest = (run(day, each) for day, each in enumerate(scores))
    return Baselines(history).judge(newest.scores[0], threshold)


def wandering(chance, noise, memory, count=240, level=1.0):
    """Rounds whose logarithm has that standard deviation, and that correlation with the round before."""
    offset, rounds = chance.gauss(0, noise), []
    for _ in range(count):
        offset = memory * offset + chance.gauss(0, noise * math.sqrt(1 - memory**2))
        rounds.append(1e-3 * level * math.exp(offset))
    return rounds


@pytest.mark.parametrize(
    ("factor", "word"),
    [(2, "slower"), (1.05, "slower"), (1.028, "undecided"), (1.01, "same"), (1, "same"), (0.95, "faster")],
)
def test_steady_scores(factor, word):
    verdict = judge(score(1e-3), score(factor * 1e-3))
    assert (verdict.word, verdict.change.estimate) == (word, pytest.approx(factor - 1, abs=1e-9))


@pytest.mark.parametrize("statistic", ["mean", "median"])
@pytest.mark.parametrize("memory", [0, 0.9, 0.98])
def test_correlated_rounds_raise_at_most_two_false_alarms_in_200(memory, statistic):
    chance = random.Random(6)
    scores = [score(rounds=wandering(chance, 0.1, memory), statistic=statistic) for _ in range(201)]
    assert sum(judge(*scores[at : at + 2]).word == "slower" for at in range(200)) <= 2


def test_five_percent_is_caught_95_times_in_100_with_the_noise_of_a_card():
    chance = random.Random(6)

    def scored(level):
        return score(rounds=wandering(chance, 0.005, 0.5, 20, level * chance.gauss(1, 0.002)), statistic="median")

    assert sum(judge(scored(1), scored(1.05)).word == "slower" for _ in range(100)) >= 95


def test_the_same_rounds_are_less_certain_when_they_drift():
    rounds = wandering(random.Random(6), 0.05, 0)
    shuffled, drifting = (Times(1, 1, 1, 240, trace=trace_of(each, "mean")) for each in (rounds, sorted(rounds)))
    assert error_within(drifting, "mean") > 5 * error_within(shuffled, "mean")


def test_runs_that_are_steady_but_disagree_with_each_other_widen_the_interval():
    chance = random.Random(6)
    scores = [score(1e-3 * chance.gauss(1, 0.04)) for _ in range(220)]
    alone = Counter(judge(*scores[at - 1 : at + 1]).word for at in range(20, 220))
    with_history = Counter(judge(*scores[at - 20 : at + 1]).word for at in range(20, 220))
    assert alone["slower"] > 20
    assert with_history["slower"] <= 2


@pytest.mark.parametrize("past", [(1, 2), (1, 2, 2), (1, 1, 1, 2, 2, 2)], ids=str)
def test_a_real_step_in_the_past_does_not_blind_the_gate(past):
    assert judge(*(score(1e-3 * factor) for factor in (*past, 2.1))).word == "slower"


def test_a_busy_past_does_not_blind_a_quiet_present():
    past = [score(**SOFTWARE), score(2e-3, others_cpu=0.5, **SOFTWARE)] * 5
    assert judge(*past, score(**SOFTWARE), score(2e-3, **SOFTWARE)).word == "slower"


def test_a_quiet_history_lets_a_software_device_be_the_same():
    assert judge(*[score(**SOFTWARE)] * 2).word == "undecided"
    assert judge(*[score(**SOFTWARE)] * 20).word == "same"


@pytest.mark.parametrize(
    ("before", "after", "word"),
    [
        (score(**SOFTWARE), score(2e-3, **SOFTWARE), "slower"),
        (score(**SOFTWARE), score(2e-3, others_cpu=0.5, **SOFTWARE), "undecided"),
        (score(others_cpu=0.5, **SOFTWARE), score(2e-3, **SOFTWARE), "undecided"),
        (score(**SOFTWARE), score(rounds=[1e-3, *steady(2e-3)], **SOFTWARE), "undecided"),
        (score(), score(2e-3, others_cpu=0.5), "slower"),
        (score(clock="wall"), score(2e-3, others_cpu=0.5, clock="wall"), "undecided"),
    ],
    ids=[
        "quiet",
        "busy now",
        "busy then",
        "one fast round",
        "a card has processors of its own",
        "but the host timed it",
    ],
)
def test_other_programs_may_explain_a_software_devices_time(before, after, word):
    assert judge(before, after).word == word


@pytest.mark.parametrize(
    ("mhz", "seconds", "word"), [(1800, 13, "undecided"), (2200, 13, "slower"), (1800, 0.1, "slower")]
)
def test_lower_clocks_may_explain_a_cards_time(mhz, seconds, word):
    verdict = judge(
        score(telemetry={"core_mhz": 2000}), score(1.1e-3, telemetry={"core_mhz": mhz}, wall_seconds=seconds)
    )
    assert verdict.word == word
    assert differences(verdict.before, verdict.after) == {"core clock": f"2,000 -> {mhz:,} MHz"}


def test_twice_the_declared_work_in_twice_the_time_is_the_same_score():
    verdict = judge(score(), score(2e-3, work=2e9))
    assert (verdict.word, list(differences(verdict.before, verdict.after))) == ("same", ["declared work"])


def test_a_mean_is_held_against_a_mean():
    skewed = [*steady(1e-3), 0.1]
    verdict = judge(score(rounds=skewed, statistic="median"), score(rounds=skewed, statistic="mean"))
    assert verdict.change.estimate == pytest.approx(0)


@pytest.mark.parametrize("ours", [False, True], ids=["both", "the baseline"])
def test_stock_rows_compare(ours):
    name = score()["fullname"]
    assert judge(stock(name, steady(1e-3)), score(2e-3) if ours else stock(name, steady(2e-3))).word == "slower"


def test_the_baseline_is_the_newest_run_with_the_key_that_did_not_fail_the_gate():
    others = [score(device="other"), score(tier="preview"), score(3e-3, regression="slower")]
    assert judge(score(5e-3), score(1e-3), *others, score(3e-3)).before.source == "day1.json"
    assert judge(*others, score()) is None


def test_a_card_of_a_fleet_is_held_against_its_own_past():
    history = [run(0, score(1e-3, fleet="a"), score(2e-3, fleet="b")), run(1, score(1e-3, fleet="a"))]
    now = run(2, score(2e-3, fleet="b"), score(2e-3, fleet="new"))
    verdicts = [Baselines(history).judge(row, 0.03) for row in now.scores]
    assert [(verdict.before.host, verdict.word) for verdict in verdicts] == [("b", "same"), ("a", "slower")]


@pytest.mark.parametrize(
    ("factors", "flagged"),
    [((1, 1.03, 1), ""), ((1, 1.2), "b"), ((1, 1, 1.2), "c"), ((0.8, 1, 1, 1), ""), ((1.2, 1, 1.2, 1), "ac")],
    ids=str,
)
def test_a_card_is_flagged_when_slower_than_half_of_its_twins(factors, flagged):
    clocks = [{"core_mhz": 2000 / factor} for factor in factors]
    rows = [score(1e-3 * f, fleet=host, telemetry=seen) for f, host, seen in zip(factors, "abcd", clocks, strict=False)]
    other_model = score(9e-3, device="small", device_name="Small Card")
    assert "".join(sorted(found.score.host for found in stragglers(run(0, *rows, other_model).scores))) == flagged


@pytest.mark.parametrize(("kind", "flagged"), [("software", []), ("discrete", ["old"])])
def test_another_driver_makes_another_software_device_but_not_another_card(kind, flagged):
    old = score(2e-3, device="old", device_kind=kind, driver_version="0.9")
    assert [found.score.key.device for found in stragglers(run(0, score(device_kind=kind), old).scores)] == flagged


any_rounds = st.lists(st.floats(1e-9, 1e3), min_size=2, max_size=70)
any_kind = st.sampled_from(["discrete", "software"])


@given(any_rounds, any_rounds, any_kind, st.sampled_from(["mean", "median"]), st.floats(0, 1))
def test_swapping_two_scores_mirrors_the_interval(one, other, kind, statistic, load):
    first = score(rounds=one, device_kind=kind, statistic=statistic, others_cpu=load)
    second = score(rounds=other, device_kind=kind, statistic=statistic)
    there, back = judge(first, second), judge(second, first)
    assert there.change.low <= there.change.estimate <= there.change.high
    assert 1 + there.change.low == pytest.approx(1 / (1 + back.change.high), abs=1e-9)
    assert {there.word, back.word} in ({"faster", "slower"}, {"same"}, {"undecided"})


@given(any_rounds, any_kind)
def test_no_score_differs_from_itself(rounds, kind):
    assert judge(*[score(rounds=rounds, device_kind=kind)] * 2, threshold=0).word == "undecided"


@pytest.mark.parametrize(
    ("text", "share"), [("3%", 0.03), (" 2.5 % ", 0.025), ("2,5%", 0.025), ("0%", 0), (".5%", 0.005)]
)
def test_thresholds(text, share):
    assert parse_threshold(text) == pytest.approx(share)


@pytest.mark.parametrize(
    "text", ["", "3", "0.03", "-3%", "nan%", "inf%", "1,000%", "mean:3%", "9" * 400 + "%"], ids=len
)
def test_bad_thresholds(text):
    with pytest.raises(argparse.ArgumentTypeError, match="a percentage such as 3%"):
        parse_threshold(text)
