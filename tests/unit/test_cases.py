import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo.plugin.cases import cases, parse


@given(st.integers(-(10**20), 10**20) | st.floats(allow_nan=False, allow_infinity=False) | st.booleans())
def test_a_value_reads_back_from_its_text(value):
    parsed = parse(str(value), like=value)
    assert (parsed, type(parsed)) == (value, type(value))


@given(st.text(max_size=8) | st.from_regex(r"-?\d{1,3}(\.\d)?(e-?\d{1,9})?[kM]?", fullmatch=True))
def test_any_text_is_a_whole_number_or_refused(text):
    try:
        assert type(parse(text, like=0)) is int
    except ValueError as error:
        assert str(error) == "a whole number"  # noqa: PT017


@pytest.mark.parametrize(("text", "value"), [("64K", 65536), ("1.5m", 1572864), ("1e6", 10**6), ("1_000", 1000)])
def test_spellings_of_whole_numbers(text, value):
    assert parse(text, like=0) == value


def test_overrides_merge_cases_that_become_equal():
    found = cases({"n": "7"}, "w_v1", quick=dict(n=1), formal=[dict(n=2), dict(n=3)])
    assert [(case.id, case.overridden) for case in found] == [("w_v1-quick-n:7", True), ("w_v1-formal-n:7", True)]


def test_overrides_that_spell_out_a_case_pick_it():
    sets = dict(quick=dict(n=1, m=5), formal=[dict(n=2, m=5), dict(n=3, m=5)])
    assert cases({"n": "3", "m": "5"}, "w_v1", **sets)[1:] == cases({}, "w_v1", **sets)[2:]
    assert all(case.overridden for case in cases({"n": "3", "m": "6"}, "w_v1", **sets))


@pytest.mark.parametrize(
    ("override", "problem"),
    [({"n": "0"}, "n must be from 1 to 9"), ({"n": "1.5"}, "a whole number"), ({"kind": "c"}, "one of a, b")],
)
def test_a_bad_override_says_what_is_allowed(override, problem):
    (case,) = cases(override, "w_v1", quick=dict(n=1, kind="a"), allowed=dict(n=range(1, 10), kind=("a", "b")))
    assert problem in case.problem


def test_a_choice_is_matched_in_any_case():
    (case,) = cases({"kind": "FP16"}, "w_v1", quick=dict(kind="fp32"), allowed=dict(kind=("fp32", "fp16")))
    assert case.values == {"kind": "fp16"}


@pytest.mark.parametrize(
    ("marker", "message"),
    [
        (dict(contract="a/b"), "contract is a name"),
        (dict(contract="w", quick=dict(n=1), formal=dict(m=1)), "same parameters"),
        (dict(contract="w", quick=dict(n=[1])), "plain bool"),
        (dict(contract="w", rules="stable"), "rules= takes a list of timestamps, busy, throttle, stable"),
        (dict(contract="w", rules=["steady"]), "rules= takes a list"),
        (dict(contract="w", quick=[3]), "dict of parameters"),
        (dict(contract="w", quick=dict(n=1), allowed=dict(m=())), "allowed= names m"),
    ],
)
def test_a_bad_marker_is_refused(marker, message):
    with pytest.raises(TypeError, match=message):
        cases({}, **marker)


def test_rules_may_depend_on_the_case_and_spare_the_quick_tier():
    sets = dict(quick=dict(n=9), formal=[dict(n=1), dict(n=9)])
    found = cases({}, "w_v1", **sets, rules=lambda values: ["stable"] * (values["n"] > 1))
    assert [case.rules for case in found] == [(), (), ("stable",)]
