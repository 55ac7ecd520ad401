"""A spec's variants with what was found for each."""

import hashlib
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...measure.measurement import Measurement
from ...measure.schedule import Schedule, Timing
from . import outputs
from .finding import Check, Status
from .rows import Row

if TYPE_CHECKING:
    from .cards import CudaDevice
    from .spec import Spec


@dataclass(frozen=True)
class Part:
    """Give it to `score`, with its `info` and `details`. One unit of work is one instruction."""

    info: dict[str, str]
    details: dict[str, Any]
    _measurement: Measurement


class Table:
    def __init__(self, spec: "Spec", rows: list[Row], device: "CudaDevice", seconds: float) -> None:
        self.rows = rows
        self._spec = spec
        self._device = device
        self._seconds = seconds
        self._was_read = False

    @property
    def failures(self) -> list[str]:
        """The variants that gave wrong results, crashed or hung. No score is kept unless the test reads this."""
        self._was_read = True
        return [f"{row.instruction}: {row.reason}" for row in self.rows if row.status in (Status.WRONG, Status.FAILED)]

    def save(self, path: str | PathLike[str]) -> None:
        """As .xml, .cs, .csv or .json, by its suffix."""
        suffix = Path(path).suffix.lower()
        if suffix not in outputs.FORMATS:
            raise ValueError(f"save(): the suffix is one of {', '.join(outputs.FORMATS)}, unlike that of {path}")
        outputs.save(Path(path), suffix, outputs.Listing(self._spec.classes, self.rows, self._device))

    def scores(self, by: str = "class") -> dict[str | None, Part]:
        """The geometric mean of all latencies under None, then of each "class", or each "variant" by itself.

        A variant with no reference has no proof, and is left out.
        """
        if by not in ("class", "variant"):
            raise ValueError(f'scores(): by is "class" or "variant", not {by!r}')
        groups: dict[str | None, list[Row]] = defaultdict(list, {None: self.rows})
        for row in self.rows:
            groups[row.category if by == "class" else row.name].append(row)
        return {name: self._part(rows, name is not None) for name, rows in groups.items() if any(map(_counts, rows))}

    def _part(self, rows: list[Row], lists_variants: bool) -> Part:
        counted = list(filter(_counts, rows))
        findings = [row._finding for row in counted if row._finding]
        passes = zip(*(each.rounds for each in findings), strict=True)
        cycles = [statistics.geometric_mean(latencies) for latencies in passes]
        latencies = [row.latency or 0 for row in counted]
        info = {"cycles": f"{statistics.median(cycles):.2f}"}
        if len(rows) > 1:
            info["cycles"] += f" ({min(latencies):.0f} to {max(latencies):.0f})"
            info["variants"] = str(len(counted))
        else:
            info["results/cycle/SM"] = f"{rows[0].throughput:.3g}"
        left_out = Counter(row.check if row.latency else row.status for row in rows if not _counts(row))
        info |= {str(why): str(count) for why, count in left_out.items()}
        details: dict[str, Any] = {"cycles": statistics.median(cycles), "hertz": self._device.card.hertz}
        if lists_variants:
            details["latency"] = {row.name: row.latency for row in counted}
            details["throughput"] = {row.name: row.throughput for row in counted}
        # At the highest clock, so that the score is as steady as the cycles are.
        rounds = [each / self._device.card.hertz for each in cycles]
        timing = Timing(rounds, [], len(rounds), sum(rounds), self._seconds, None, max(rounds))
        programs = {"chains": hashlib.sha256("".join(each.code for each in findings).encode()).hexdigest()[:16]}
        measurement = Measurement("ptx.time()", self._device.info, Schedule(), timing, programs, lambda: self._was_read)
        return Part(info, details, measurement)


def _counts(row: Row) -> bool:
    return row.status == Status.TIMED and row.check != Check.NONE
