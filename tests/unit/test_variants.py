import math

from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo.measure.variants import Contender, against, points_of, survivors, variant_table

ROUNDS = st.lists(st.lists(st.floats(1e-6, 10), min_size=2, max_size=5), min_size=1, max_size=12)


@given(
    st.dictionaries(
        st.text(max_size=2), st.lists(st.integers(), min_size=1, max_size=4, unique=True), min_size=1, max_size=4
    )
)
def test_a_space_has_each_combination_once(space):
    points = points_of(space)
    assert len({tuple(point.items()) for point in points}) == len(points) == math.prod(map(len, space.values()))
    assert points_of(iter(points)) == points


@given(ROUNDS)
def test_one_that_is_faster_in_every_round_leads(rounds):
    assert survivors([*rounds, [1e-7, 1e-7]]) == [len(rounds)]
    assert 1 <= len(survivors(rounds)) <= 6


def test_one_disturbed_round_drops_nobody():
    assert survivors([[1, 1], [1.1, 9], [1.3, 1.3]]) == [0, 1]


def test_only_a_whole_interval_below_one_is_slower():
    winner = [1.0] * 12
    assert against(winner, [1.02] * 12, {}).outcome == "slower"
    assert against(winner, [1.02] * 10 + [0.99] * 2, {}).outcome == "tied"
    assert against(winner[:4], [2.0] * 4, {}) == Contender({}, "dropped", 0.5)
    assert against(winner[:4], [1.1] * 4, {}).outcome == "tied"


def test_a_long_table_is_cut_and_says_so():
    variants = [Contender({"n": n}, "dropped", n / 100) for n in range(1, 31)] + [Contender({"n": "\x1b"}, "winner", 1)]
    lines = list(variant_table(variants))
    assert lines[1].endswith("winner")
    assert "\x1b" not in lines[1]
    assert lines[2].startswith("n=30")
    assert lines[-1] == "... and 22 more dropped, of 31 variants"
