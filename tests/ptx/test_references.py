import itertools
import math
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo.instruments.ptx import inputs, spec
from pytest_mangekyo.instruments.ptx.chain import carried
from pytest_mangekyo.instruments.ptx.reference.formats import FORMATS
from pytest_mangekyo.instruments.ptx.reference.lookup import reference_for
from pytest_mangekyo.instruments.ptx.reference.rules import Span

from .support import variant

ONE, NAN, INFINITY, SIGN = 0x3F800000, 0x7FC00000, 0x7F800000, 0x80000000


@given(st.floats(allow_nan=False) | st.floats(-1e5, 1e5) | st.floats(-1e-4, 1e-4))
def test_rounding_to_nearest_is_numpys_and_the_directions_enclose_it(number):
    for name, kind in dict(f16=np.float16, f32=np.float32, f64=np.float64).items():
        to = FORMATS[name]
        with np.errstate(over="ignore"):
            nearest = kind(number)
            assert to.bits(number) == int.from_bytes(nearest.tobytes(), "little")
            down, up, inward = (to.value(to.bits(number, mode)) for mode in ("rm", "rp", "rz"))
            assert down <= number <= up
            assert up == (down if down == number else np.nextafter(kind(down), kind(math.inf)))
        assert inward == min(down, up, key=abs)


def test_the_formats_that_numpy_lacks():
    assert [FORMATS[name].largest for name in ("e4m3", "e5m2")] == [448, 57344]
    assert math.isnan(FORMATS["e4m3"].value(0x7F))
    tie = 1 + Fraction(1, 1 << 11)
    assert [FORMATS["tf32"].bits(tie, mode) for mode in ("rn", "rna")] == [ONE, ONE + 0x2000]
    assert FORMATS["bf16"].bits(math.pi) == 0x4049


@pytest.mark.parametrize(
    ("instruction", "sources", "result"),
    [
        ("fma.rn.f32", (ONE + 1, ONE + 1, ONE + 2 | SIGN), 0x28800000),
        ("add.rm.f32", (ONE, ONE | SIGN), SIGN),
        ("add.rz.f32", (INFINITY - 1, INFINITY - 1), INFINITY - 1),
        ("mul.rn.ftz.f32", (1 | SIGN, ONE), SIGN),
        ("add.rn.sat.f32", (NAN, ONE), 0),
        ("sqrt.rp.f32", (0x40000000,), 0x3FB504F4),
        ("min.f32", (0, SIGN), SIGN),
        ("max.f32", (NAN, ONE), ONE),
        ("add.rn.f16x2", (0x3C004000, 0x3C003C00), 0x40004200),
        ("set.ltu.u32.f32", (NAN, ONE), 0xFFFFFFFF),
        ("set.ne.f32.f32", (NAN, ONE), 0),
        ("cvt.rni.s32.f32", (0x40200000,), 2),
        ("cvt.rzi.s32.f32", (INFINITY,), SIGN - 1),
        ("cvt.rn.f16x2.f32", (ONE, 0), 0x3C000000),
        ("mul.hi.s32", (SIGN, 2), 0xFFFFFFFF),
        ("div.s32", (0xFFFFFFF9, 2), 0xFFFFFFFD),
        ("shr.s32", (SIGN, 99), 0xFFFFFFFF),
        ("bfe.s32", (0xA0, 4, 4), 0xFFFFFFFA),
        ("prmt.b32", (0x33221180, 0x77665544, 0x7408), 0x774480FF),
        ("lop3.b32", (0xF0, 0xCC, 0xAA, 0x1A), 0x1A),
    ],
)
def test_results_worked_out_from_the_manual(instruction, sources, result):
    assert reference_for(variant(f"{instruction} _db32{', _sb32' * len(sources)}"))([sources]) == [result]


def test_an_approximation_passes_within_the_manuals_bound_and_no_further():
    for mnemonic, source, result, ulps in (("ex2", 0, ONE, 2), ("rcp", ONE, ONE, 1), ("tanh", INFINITY, ONE, 4096)):
        reference = reference_for(variant(f"{mnemonic}.approx.f32 _df32, _sf32"))
        (expected,) = reference([[source]])
        assert [reference.accepts(expected, each) for each in (result + ulps, result + ulps + 1, NAN)] == [1, 0, 0]


@pytest.mark.parametrize(
    "text",
    ["fns.b32 _db32, _sb32, _sb32, _ss32", "add.cc.u32 _du32, _su32, _su32", "vote.sync.all.pred _dPred, _sPred, 1"],
)
def test_what_is_not_known_has_no_reference(text):
    assert reference_for(variant(text)) is None


def _example(expected, width):
    """A result that the reference allows."""
    if isinstance(expected, tuple):
        return sum(_example(half, width // 2) << at * width // 2 for at, half in enumerate(expected))
    return expected.format.bits(expected.low / 2 + expected.high / 2) if isinstance(expected, Span) else expected or 0


def test_the_inputs_tell_each_variant_of_our_spec_from_every_other_with_its_operands():
    """So any of them, planted in another's place, fails the check."""
    alike = defaultdict(list)
    for entry in spec.load(spec.OWN).entries:
        reference = reference_for(entry.variant)
        expected = reference(inputs.awkward(entry.variant))
        assert expected.count(None) < len(expected) / 2, entry.variant
        examples = [_example(each, reference.width) for each in expected]
        alike[entry.variant.operands].append((entry.variant.mnemonic, reference, expected, examples))
    confused = {
        (planted, checked)
        for group in alike.values()
        for (checked, reference, expected, _), (planted, _, _, results) in itertools.permutations(group, 2)
        if reference.is_exact and all(map(reference.accepts, expected, results))
    }
    assert sorted(confused) == []


def test_constants_take_the_instructions_type():
    cases = {"add.s64 _ds64, _ss64, -1": (1 << 64) - 1, "or.b32 _db32, _sb32, 010": 8, "add.f32 _df32, _sf32, 1.0": ONE}
    assert {text: reference_for(variant(text))([[0]])[0] for text in cases} == cases


def test_a_mask_of_lanes_in_a_register_stays_full():
    ballot = variant("vote.sync.ballot.b32 _db32, _sPred, _sb32")
    assert (carried(ballot), {lane[1] for lane in inputs.awkward(ballot)}) == (0, {0xFFFFFFFF})
