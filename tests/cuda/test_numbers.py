"""The types that numpy lacks, against their definitions."""

import math
from fractions import Fraction

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from gates.compute.rotation import add_in_bf16
from gates.matrix.operands import as_type

BF16 = st.builds(math.ldexp, st.integers(-255, 255), st.integers(-20, 20))


@given(BF16, BF16)
@example(256, 1)
@example(258, 1)
@example(256, -0.5 - 2**-8)
def test_a_sum_in_bf16_is_the_exact_one_rounded_to_eight_bits_or_to_even(a, b):
    exact = Fraction(a) + Fraction(b)
    step = Fraction(2) ** (math.frexp(exact)[1] - 8)
    assert add_in_bf16(np.float32([a]), np.float32([b])).item() == round(exact / step) * step


def test_fp8_holds_every_operand():
    """E4M3 has a sign, four bits of exponent with a bias of 7, and three of fraction."""
    numbers = np.arange(-16, 17)
    codes = as_type(numbers, "fp8").tolist()
    assert [(-1) ** (c >> 7) * (1 + (c & 7) / 8) * 2.0 ** ((c >> 3 & 15) - 7) if c else 0 for c in codes] == list(
        numbers
    )
    assert as_type(np.array([1, -2, 448]), "fp8").tolist() == [0x38, 0xC0, 0x7E]
