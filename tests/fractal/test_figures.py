"""The CPU references give the published figures, and devices give exact counts that others computed."""

import json
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gates.fractal import checks, palettes
from gates.fractal.mirror import WHOLE_SET, render
from gates.zoom import kernel, mirror, oracles, orbit
from gates.zoom.camera import View
from gates.zoom.checks import grid, show_difference
from gates.zoom.places import DEEPER_NEEDLE, NUCLEI
from gates.zoom.test_perturbation import DEPTHS, PROBE

from ..support import ROOT


def test_the_probes_published_figures():
    reference, everything = orbit.float64_reference(PROBE), grid(PROBE, 96)
    counts = mirror.render(PROBE, reference, *everything, 0).counts
    assert (reference.length, (counts == 6000).sum(), len(np.unique(counts))) == (3090, 3904, 1045)
    assert (counts != oracles.double_double_counts(PROBE, reference, *everything)).sum() == 9


def test_an_orbit_prints_the_published_figures():
    probe = str(orbit.float64_reference(PROBE))
    assert probe.startswith("length 3090, ")
    assert "amplification 1e18.7" in probe
    deeper = str(orbit.reference(View(*DEEPER_NEEDLE, 1e60, 96, 96, 63488)))
    assert "beyond radius 2 at 4060" in deeper
    assert deeper.endswith("maxUseful 1e62")
    assert str(orbit.reference(View(Fraction(0), Fraction(0), 1, 9, 7, 40))).endswith("no maxUseful")
    assert "beyond radius 2 at 1" in str(orbit.reference(View(Fraction(600), Fraction(1), 1, 9, 7, 40)))


def test_the_printed_figures_count_what_is_wrong(capsys):
    expected = render(WHOLE_SET)
    frame = SimpleNamespace(counts=expected.counts.copy(), smooth=expected.smooth.copy())
    frame.counts[0, :4] = WHOLE_SET.max_iterations
    frame.smooth[0, 2:28] += 1
    checks.check_counts(frame, WHOLE_SET)
    words = palettes.colours(WHOLE_SET, "greyscale").copy()
    words[0, :3] ^= 0x80 << 24
    with pytest.raises(AssertionError):
        checks.check_colours(words, WHOLE_SET, "greyscale")
    show_difference("two", np.uint32([5, 1, 7, 7]), np.uint32([5, 69, 6, 7]), 0.0085)
    assert capsys.readouterr().out.splitlines() == [
        "in the set: 2052 on the device, 2048 on the mirror, drift 0.024%",
        "counts disagree: 28/16384 (0.171%), 4 by count, 24 by smooth value; band 1%",
        "colours disagree: 3/16384 (0.018%), 134 distinct, 3 with a bad alpha; band 2%",
        "two disagree: 2/4 (50.000%), by at most 68; band 0.85%",
    ]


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
