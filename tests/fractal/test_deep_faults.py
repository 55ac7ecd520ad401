"""Every float64 gate must fail when its shader, orbit or camera is subtly wrong."""

from dataclasses import replace
from fractions import Fraction

import pytest

from gates.zoom import kernel, orbit
from gates.zoom import test_deep_zoom as deep_zoom
from gates.zoom import test_navigation as navigation
from gates.zoom import test_perturbation as perturbation
from gates.zoom.camera import View

from ..planting import SOUND, caught, five_frames, judge, planted

GATES = {
    "pturbprobe": lambda gpu, folder: perturbation.test_vulkanpturbprobe(gpu),
    "pturbcalc": lambda gpu, folder: perturbation.test_vulkanpturbcalc(gpu, 6000),
    "pturbdc": lambda gpu, folder: perturbation.test_vulkanpturbdc(gpu, "1e50"),
    "focusprobe": lambda gpu, folder: navigation.test_focusprobe(gpu, "1e56"),
    "navrepro": lambda gpu, folder: navigation.test_navrepro(gpu, folder, "example"),
    "deep_zoom": lambda gpu, folder: deep_zoom.test_deep_zoom(gpu, five_frames, side=96, iterations=4000),
}
COUNTS = "device.counts[:: rows.step"
#: Any other fault must change the counts. Whether they change enough without rebasing depends on the view.
CAUGHT_BY = {"no_rebasing": ("device.rebased[", COUNTS), "half_the_iterations": "no pixel escapes after 2048"}
EDITS = {
    "sound": SOUND,
    "no_rebasing": ("size < delta.x * delta.x + delta.y * delta.y", "false"),
    "rebase_keeps_its_place": (
        "            cursor = 1;\n",
        "            cursor = min(cursor, frame.orbit_length - 1);\n",
    ),
    "off_by_one": ("counts[index] = count;", "counts[index] = count + uint(count < stop);"),
    "state_lost_between_dispatches": ("delta = deltas[index];", "delta = deltas[index] * 0;"),
    # By its bits, since a driver may drop a round trip through float.
    "coarse_differences": (
        "cursor++;",
        "cursor++; uint low, high; asuint(sum.x, low, high); sum.x = asdouble(low >> 29 << 29, high);",
    ),
    "half_the_iterations": ("count < stop; count++", "count < stop; count = count == 2048 ? stop : count + 1"),
    "last_row": ("id.y >= frame.height", "id.y >= frame.height - 1"),
}


@pytest.mark.parametrize(
    ("gate", "fault"),
    [
        *(
            ("pturbdc", fault)
            for fault in EDITS
            if fault in ("sound", "no_rebasing", "rebase_keeps_its_place", "off_by_one", "last_row")
        ),
        *((gate, "no_rebasing") for gate in GATES if gate not in ("pturbdc", "focusprobe", "navrepro")),
        ("pturbprobe", "coarse_differences"),
        ("pturbcalc", "coarse_differences"),
        ("pturbcalc", "state_lost_between_dispatches"),
        ("focusprobe", "off_by_one"),
        ("navrepro", "off_by_one"),
        ("deep_zoom", "half_the_iterations"),
    ],
)
def test_a_fault_in_the_shader(gpu, tmp_path, monkeypatch, gate, fault):
    folder = planted(tmp_path, "zoom/perturbation.slang", EDITS[fault])
    monkeypatch.setattr(kernel, "SHADER", folder / "zoom/perturbation.slang")
    judge(EDITS[fault], lambda: GATES[gate](gpu, tmp_path), by=CAUGHT_BY.get(fault, COUNTS))


@pytest.mark.parametrize("gate", ["pturbcalc", "pturbdc", "focusprobe", "deep_zoom"])
def test_a_53_bit_reference_orbit(gpu, tmp_path, monkeypatch, gate):
    monkeypatch.setattr(orbit, "reference", lambda view: orbit._precise(view.real, view.imag, view.max_iterations, 53))
    with pytest.raises(AssertionError, match="direct iteration disagrees"):
        GATES[gate](gpu, tmp_path)


@pytest.mark.parametrize("gate", ["pturbdc", "focusprobe", "navrepro"])
def test_a_centre_rounded_to_float64(gpu, tmp_path, monkeypatch, gate):
    precise = orbit.reference

    def rounded(view):
        return precise(replace(view, real=Fraction(float(view.real)), imag=Fraction(float(view.imag))))

    monkeypatch.setattr(orbit, "reference", rounded)
    with pytest.raises(AssertionError, match="direct iteration disagrees"):
        GATES[gate](gpu, tmp_path)


@pytest.mark.parametrize("gate", ["focusprobe", "navrepro"])
@pytest.mark.parametrize("lost", ["all digits", "the last pixels"])
def test_a_pan_that_loses_low_digits(gpu, tmp_path, monkeypatch, gate, lost):
    exact = View.panned

    def coarse(view, right, down):
        moved = exact(view, right, down)
        step = Fraction(1, 1 << 106) if lost == "all digits" else 5 * Fraction(view.pixel)
        real, imag = (
            old + (new - old) // step * step for old, new in ((view.real, moved.real), (view.imag, moved.imag))
        )
        return replace(moved, real=real, imag=imag)

    monkeypatch.setattr(View, "panned", coarse)
    with caught("the focus error on the"):
        GATES[gate](gpu, tmp_path)
