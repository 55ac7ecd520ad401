"""Rates that no device of a kind can reach, whatever its model. They catch a miscount, and not a modest one."""

import os
from collections.abc import Iterator

from ..measure.record import ScoreRecord
from ..units import number_text

#: Bytes and operations a second: over five times the first-level caches and the matrix units of the fastest.
_CARD = (500e12, 100e15)
_INTEGRATED = (100e12, 10e15)
_SOFTWARE_CORE = (1e12, 2e12)
_OPERATIONS = ("flops", "iops", "ops", "operations")


def impossible_rates(record: ScoreRecord) -> Iterator[str]:
    if record.counts:
        return
    most_bytes, most_operations = _ceilings(record.device_kind)
    seconds = record.times.mean if record.statistic == "mean" else record.times.median
    for name, rate in record.rates.items():
        thing = name.rpartition("_")[2]
        most, unit = (most_bytes, "TB/s") if thing == "bytes" else (most_operations, "TOP/s")
        if (thing == "bytes" or thing in _OPERATIONS) and (reached := rate.count / seconds) > most:
            yield (
                f"impossible work: {name}= comes to {number_text(reached / 1e12)} {unit}, and no such device reaches "
                f"{most / 1e12:,.0f}; count what one frame does"
            )


def _ceilings(kind: str) -> tuple[float, float]:
    if kind == "software":
        cores = os.cpu_count() or 1
        return cores * _SOFTWARE_CORE[0], cores * _SOFTWARE_CORE[1]
    # A Python function may hand its work to a card.
    return _INTEGRATED if kind == "integrated" else _CARD
