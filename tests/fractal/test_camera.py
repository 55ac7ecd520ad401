from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gates.zoom import focus
from gates.zoom.camera import View, from_limbs

coordinates = st.lists(st.floats(-2, 2), min_size=1, max_size=8).map(from_limbs)
sides, steps = st.integers(1, 4096), st.integers(-4096, 4096)
views = st.builds(
    View, coordinates, coordinates, st.floats(1, 290).map(lambda power: 10**power), sides, sides, st.just(1)
)


@given(views, steps, steps)
def test_a_pan_moves_the_clicked_point_to_the_middle_and_back_loses_nothing(view, right, down):
    moved = view.panned(right, down)
    assert (moved.real, moved.imag) == view.point(Fraction(view.width, 2) + right, Fraction(view.height, 2) + down)
    assert moved.panned(-right, -down) == view


@given(views, st.floats(1e-3, 1e9), steps, steps)
def test_a_zoom_keeps_its_point_in_place(view, factor, x, y):
    closer = view.zoomed(factor, x, y)
    assert closer.point(x, y) == view.point(x, y)
    assert view.pixel / closer.pixel == pytest.approx(factor)


@given(views, st.integers(-8, 30), steps, steps)
def test_a_zoom_in_and_out_by_a_power_of_two_loses_nothing(view, power, x, y):
    assert view.zoomed(2.0**power, x, y).zoomed(2.0**-power, x, y) == view


@pytest.mark.parametrize(
    ("zoom", "side", "iterations", "message"),
    [
        (1e301, 64, 9, "deepest that float64 differences can hold"),
        (float("nan"), 64, 9, "zoom must be"),
        (1, 4097, 9, "from 1 to 4096"),
        (1, 64, 10**7, "iterations must be"),
    ],
)
def test_refusals(zoom, side, iterations, message):
    with pytest.raises(ValueError, match=message):
        View(Fraction(0), Fraction(0), zoom, side, side, iterations)


@given(st.integers(-5, 5), st.integers(-5, 5))
def test_the_focus_error_is_the_distance_to_the_best_fit(x, y):
    middle = np.random.default_rng(0).integers(0, 4000, (17, 17)).astype(np.uint32)
    assert focus.measure(middle[5 + y : 12 + y, 5 + x : 12 + x], middle).error == pytest.approx(np.hypot(x, y))


def test_a_straight_edge_is_in_focus_and_a_flat_patch_is_not_judged():
    edge = np.tile(np.arange(17) > 8, (17, 1)).astype(np.uint32)
    assert focus.measure(edge[5:12, 5:12], edge).error == 0
    assert focus.measure(edge[:7, :7], edge).error is None


@given(st.integers(-8, 8), st.integers(-5, 5))
def test_the_overlap_of_two_frames_shows_the_same_points(right, down):
    row, column = np.mgrid[:6, :9]
    was, now = focus.overlap(100 * row + column, 100 * (row + down) + column + right, right, down)
    assert was.tolist() == now.tolist()
    assert was.shape == (6 - abs(down), 9 - abs(right))
