"""Quantities as people read and write them."""

import argparse
import math

#: As physicists round: an uncertainty of 3.5 is worth two digits, and one of 3.6 is worth one.
_ROUNDS_TO_ONE_DIGIT = 3.55


def seconds_argument(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError(f"expected a number of seconds above 0, not {text!r}")
    return seconds


def count_argument(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def noise_text(noise: float) -> str:
    return "<0.1%" if noise < 0.0005 else f"{noise:.1%}"


def size_text(nbytes: int) -> str:
    for unit, factor in (("TiB", 1 << 40), ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if nbytes >= factor:
            return f"{nbytes / factor:.4g} {unit}"
    return f"{nbytes} bytes"


def number_text(value: float, noise: float | None = None) -> str:
    """The two to four digits that its relative noise supports, or else at least four. A large one has no exponent."""
    if noise is None or not 0 < value < math.inf:
        return f"{value:,.0f}" if value >= 999.95 else f"{value:#.4g}"
    doubt = min(value * noise, value) / _ROUNDS_TO_ONE_DIGIT
    digits = math.floor(math.log10(value)) - math.floor(math.log10(doubt)) + 1 if doubt > 0 else 4
    text = f"{value:#.{min(max(digits, 2), 4)}g}"
    return f"{float(text):,.0f}" if "e+" in text or text.endswith(".") else text


def duration_text(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


def energy_text(joules: float) -> str:
    for unit, factor in (("J", 1), ("mJ", 1e-3), ("uJ", 1e-6), ("nJ", 1e-9)):
        if joules >= factor:
            return f"{number_text(joules / factor)} {unit}"
    return f"{number_text(joules / 1e-12)} pJ"
