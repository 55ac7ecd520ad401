"""The CPU references give the published figures, and devices give exact counts that others computed."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gates.zoom import kernel, mirror, oracles, orbit
from gates.zoom.camera import View
from gates.zoom.checks import grid
from gates.zoom.places import DEEPER_NEEDLE, NUCLEI
from gates.zoom.test_perturbation import DEPTHS, PROBE

from ..support import ROOT


def test_the_probes_published_figures():
    reference, everything = orbit.float64_reference(PROBE), grid(PROBE, 96)
    counts = mirror.render(PROBE, reference, *everything, 0).counts
    assert (reference.length, (counts == 6000).sum(), len(np.unique(counts))) == (3090, 3904, 1045)
    assert (counts != oracles.double_double_counts(PROBE, reference, *everything)).sum() == 9


def test_the_needles_published_figures():
    assert orbit.reference(DEPTHS["1e20"]).length == 3744
    deeper = orbit.reference(View(*DEEPER_NEEDLE, 1e60, 96, 96, 63488))
    assert (round(deeper.useful_digits), np.argmax(np.hypot(*deeper.points.T) > 2)) == (62, 4060)


@pytest.mark.parametrize(("zoom", "distinct", "in_set"), [("1e50", 381, 138), ("1e100", 541, 97), ("1e300", 1323, 277)])
def test_the_nuclei(zoom, distinct, in_set):
    view = NUCLEI[zoom]
    counts = mirror.render(view, orbit.reference(view), *grid(view, 64), 0).counts
    assert (len(np.unique(counts)), (counts == view.max_iterations).sum()) == (distinct, in_set)


@pytest.fixture(params=[0, 1], ids=["seahorse", "nucleus"])
def truth(request):
    path = ROOT.parent / "shared/outside/deep-zoom/truth.json"
    if not path.exists():
        pytest.skip("the file of independently computed counts is not beside this checkout")
    given = json.loads(path.read_text())["views"][request.param]
    centre = Fraction(given["centre_re"]), Fraction(given["centre_im"])
    view = View(*centre, float(given["zoom"]), given["width"], given["height"], given["max_iter"])
    assert len(given["pixels"]) == 24
    return view, {(pixel["x"], pixel["y"]): pixel["count"] for pixel in given["pixels"]}


def test_a_device_gives_the_true_counts(gpu, truth):
    view, expected = truth
    counts = kernel.job(gpu, view, orbit.reference(view)).run().counts
    assert {(x, y): counts[y, x] for x, y in expected} == expected


def test_direct_iteration_gives_the_true_counts(truth):
    view, expected = truth
    assert {place: oracles.direct_count(view, *place) for place in expected} == expected


def test_iterations_go_on_past_lavapipes_loop_limit(gpu):
    view = replace(NUCLEI["1e50"], zoom=1e53, width=8, height=8, max_iterations=70_000)
    assert (kernel.job(gpu, view, orbit.reference(view)).run().counts == 70_000).all()


@pytest.mark.parametrize("centre", [(0, 0), (-2, 0), (600, 1)], ids=str)
def test_centres_whose_orbit_stands_still_or_escapes_at_once(gpu, centre):
    view = View(*map(Fraction, centre), 0.9, 9, 7, 40)
    counts = kernel.job(gpu, view, orbit.reference(view)).run().counts
    assert counts.tolist() == [[oracles.direct_count(view, x, y) for x in range(9)] for y in range(7)]


def test_without_float64_the_gates_skip_and_name_it(variant):
    view = NUCLEI["1e50"]
    with pytest.raises(pytest.skip.Exception, match="shaderFloat64"):
        kernel.job(variant(info=dict(features=frozenset())), view, orbit.reference(view))


moderate = st.floats(1e-100, 1e100) | st.floats(-1e100, -1e-100)


@given(moderate, moderate)
def test_the_double_double_steps_are_exact(a, b):
    assert sum(map(Fraction, oracles.exact_sum(a, b))) == Fraction(a) + Fraction(b)
    assert sum(map(Fraction, oracles.exact_product(a, b))) == Fraction(a) * Fraction(b)
