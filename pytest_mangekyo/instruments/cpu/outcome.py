"""What a workload's process sends back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...measure.schedule import Progress
from .topology import Topology

Notify = Callable[[Progress], None]


@dataclass
class CpuOutcome:
    #: Units of work a second in each round. Their median is the score.
    rates: list[float]
    #: Mangekyo's keys, in its order.
    details: dict[str, Any]
    #: A hash of the code that ran, by its name.
    programs: dict[str, str]
    #: The figures that the summary shows.
    info: dict[str, str] = field(default_factory=dict)
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    #: Why the score cannot be a formal one.
    preview: str | None = None
    #: For work that the test itself must check: each thread's count of laps, and the sum of their checksums.
    checksums: list[tuple[int, int]] | None = None


def pooled(series: Iterable[Sequence[float]], combine: Callable[[Sequence[float]], float]) -> list[float]:
    """Combines the slowest rounds of all series, then the next, and so on. The median is then that of the medians."""
    return [float(combine(alike)) for alike in zip(*map(sorted, series), strict=True)]


def restriction_keys(topology: Topology) -> dict[str, Any]:
    """Absent where the process has the whole machine."""
    keys: dict[str, Any] = {}
    if len(topology.processors) < topology.system_processors:
        keys = {"systemLogicalProcessors": topology.system_processors, "systemPhysicalCores": topology.system_cores}
    return keys | ({"cgroupQuota": round(topology.quota, 3)} if topology.quota else {})


def throttled(topology: Topology, threads: int) -> str | None:
    if topology.quota and topology.quota < threads:
        return f"a cgroup allows {topology.quota:g} processors, and the score needs {threads}"
    return None
