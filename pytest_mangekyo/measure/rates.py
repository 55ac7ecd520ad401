"""Rates from declared work, with their units."""

import re

from ..units import number_text
from .counts import COUNTS

_GIGA_UNITS = {"bytes": "GB/s", "flops": "GFLOP/s", "iops": "GIOP/s"}
TIME_UNITS = {"ns": 1e9, "us": 1e6, "ms": 1e3}
_FACTORS = {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
#: The G of GRay/s, G-iter/s and Gpix/s, but not the M of Meshes/s.
_PREFIX = re.compile(f"(?:{'|'.join(_FACTORS)})(?=[A-Z -]|pix)")
#: Mrays/s and KB/s may be meant to scale, and Meshes/s not.
_DOUBTFUL_PREFIX = re.compile("[kMGT][a-z]|K[A-Z -]")


def rate(count_name: str, count: float, seconds: float, own_unit: str | None = None) -> tuple[float, str]:
    """The unit depends on the names alone, so that it is the same in every saved run."""
    if own_unit:
        prefix = _PREFIX.match(own_unit)
        return count / seconds / (_FACTORS[prefix[0]] if prefix else 1), own_unit
    time_unit, _, thing = count_name.partition("_per_")
    if thing and time_unit in TIME_UNITS:
        return seconds / count * TIME_UNITS[time_unit], f"{time_unit}/{thing}"
    if unit := _GIGA_UNITS.get(count_name.rpartition("_")[2]):
        return count / seconds / 1e9, unit
    return count / seconds, f"{count_name}/s"


def is_ambiguous(unit: str, count_name: str) -> bool:
    """Whether it may start with a prefix that would not scale it. A word of the count's own name has none."""
    words = tuple(word.removesuffix("s") for word in count_name.lower().split("_") if len(word) > 2)
    return bool(_DOUBTFUL_PREFIX.match(unit)) and not _PREFIX.match(unit) and not unit.lower().startswith(words)


def is_latency(unit: str) -> bool:
    """Whether a lower score is the better one."""
    return unit.partition("/")[0] in TIME_UNITS or is_count(unit)


def is_count(unit: str) -> bool:
    return unit.endswith("/frame") and unit.removesuffix("/frame") in COUNTS.values()


def rate_text(count_name: str, value: float, unit: str, noise: float | None = None) -> str:
    if is_count(unit):
        return f"{f'{value:,.0f}' if value == int(value) else number_text(value)} {unit}"
    if unit in _GIGA_UNITS.values():
        return f"{number_text(value, noise)} {unit} {count_name.rpartition('_')[0]}".rstrip()
    for prefix, factor in (("G", 1e9), ("M", 1e6)):
        if value >= factor and not is_latency(unit):
            return f"{number_text(value / factor, noise)} {prefix} {unit}"
    return f"{number_text(value, noise)} {unit}"
