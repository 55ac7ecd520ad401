"""Quantities as people read and write them."""

import argparse
import math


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


def size_text(nbytes: int) -> str:
    for unit, factor in (("TiB", 1 << 40), ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if nbytes >= factor:
            return f"{nbytes / factor:.4g} {unit}"
    return f"{nbytes} bytes"


def number_text(value: float) -> str:
    """At least four significant digits, and never an exponent for a large value."""
    return f"{value:,.0f}" if value >= 999.95 else f"{value:#.4g}"


def energy_text(joules: float) -> str:
    for unit, factor in (("J", 1), ("mJ", 1e-3), ("uJ", 1e-6), ("nJ", 1e-9)):
        if joules >= factor:
            return f"{number_text(joules / factor)} {unit}"
    return f"{number_text(joules / 1e-12)} pJ"
