"""Floating-point formats. numpy rounds only to nearest and has no fused multiply-add, so rounding is done exactly."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property


@dataclass(frozen=True)
class Format:
    exponent_bits: int
    fraction_bits: int
    #: Unused low bits.
    padding: int = 0
    #: e4m3 spends its top exponent on numbers, and has one NaN.
    has_infinity: bool = True

    @cached_property
    def sign(self) -> int:
        return 1 << self.exponent_bits + self.fraction_bits + self.padding

    @cached_property
    def _least_exponent(self) -> int:
        return 2 - (1 << self.exponent_bits - 1)

    @cached_property
    def least_normal(self) -> float:
        return math.ldexp(1, self._least_exponent)

    @cached_property
    def _beyond(self) -> int:
        """The code after that of the largest number."""
        codes = 1 << self.exponent_bits + self.fraction_bits
        return codes - (1 << self.fraction_bits if self.has_infinity else 1)

    @cached_property
    def largest(self) -> float:
        return self.value(self._beyond - 1 << self.padding)

    def value(self, bits: int) -> float:
        code = bits % self.sign >> self.padding
        exponent, fraction = divmod(code, 1 << self.fraction_bits)
        if code >= self._beyond:
            size = math.inf if code == self._beyond and self.has_infinity else math.nan
        else:
            whole = fraction + (bool(exponent) << self.fraction_bits)
            size = math.ldexp(whole, self._least_exponent + max(exponent - 1, 0) - self.fraction_bits)
        return math.copysign(size, -1 if bits & self.sign else 1)

    def bits(self, number: float | Fraction, mode: str = "rn") -> int:
        """Rounded as PTX's rn, rna, rz, rm or rp does."""
        negative = number < 0 or (number == 0 and math.copysign(1, number) < 0)
        if isinstance(number, float) and not math.isfinite(number):
            code = self._beyond | (math.isnan(number) << self.fraction_bits - 1)
        else:
            top, bottom = number.as_integer_ratio()
            code = self._code(abs(top), bottom, mode, mode == ("rm" if negative else "rp"))
        return negative * self.sign | code << self.padding

    def _code(self, top: int, bottom: int, mode: str, outward: bool) -> int:
        if not top:
            return 0
        exponent = top.bit_length() - bottom.bit_length()
        exponent -= top << max(-exponent, 0) < bottom << max(exponent, 0)
        exponent = max(exponent, self._least_exponent)
        shift = self.fraction_bits - exponent
        bottom <<= max(-shift, 0)
        whole, rest = divmod(top << max(shift, 0), bottom)
        to_nearest = mode in ("rn", "rna")
        if to_nearest:
            whole += 2 * rest > bottom or (2 * rest == bottom and (mode == "rna" or whole % 2 == 1))
        else:
            whole += outward and rest > 0
        code = (exponent - self._least_exponent << self.fraction_bits) + whole
        return min(code, self._beyond - (not (to_nearest or outward)))

    def flushed(self, number: float) -> float:
        return math.copysign(0, number) if abs(number) < self.least_normal else number

    def stepped(self, number: float, steps: int) -> float:
        """The value `steps` units in the last place above the one nearest to `number`."""
        bits = self.bits(number)
        place = (bits % self.sign >> self.padding) * (-1 if bits & self.sign else 1) + steps
        return math.copysign(self.value(min(abs(place), self._beyond) << self.padding), place)


FORMATS = {
    "f16": Format(5, 10),
    "bf16": Format(8, 7),
    "tf32": Format(8, 10, padding=13),
    "f32": Format(8, 23),
    "f64": Format(11, 52),
    "e4m3": Format(4, 3, has_infinity=False),
    "e5m2": Format(5, 2),
}
