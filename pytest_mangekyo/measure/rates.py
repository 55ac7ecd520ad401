"""Rates from declared work, with their units."""

from ..units import number_text

_GIGA_UNITS = {"bytes": "GB/s", "flops": "GFLOP/s", "iops": "GIOP/s"}


def rate(count_name: str, count: float, seconds: float) -> tuple[float, str]:
    """The unit depends on the name alone, so that it is the same in every saved run."""
    if unit := _GIGA_UNITS.get(count_name.rpartition("_")[2]):
        return count / seconds / 1e9, unit
    return count / seconds, f"{count_name}/s"


def rate_text(count_name: str, value: float, unit: str) -> str:
    if unit in _GIGA_UNITS.values():
        return f"{number_text(value)} {unit} {count_name.rpartition('_')[0]}".rstrip()
    for prefix, factor in (("G", 1e9), ("M", 1e6)):
        if value >= factor:
            return f"{number_text(value / factor)} {prefix} {unit}"
    return f"{number_text(value)} {unit}"
