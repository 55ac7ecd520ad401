"""Which records may be ranked together, and by what."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ...measure.rates import is_latency
from .entry import Entry

_NO_UNIT = "Avg FPS"


class Group(NamedTuple):
    """Mangekyo's key, and the size, without which 65K particles in a cache would outrank 16M in memory."""

    workload: str
    version: str
    unit: str
    precision: str
    #: "headless" if nothing is drawn, else "offscreen" or "windowed".
    mode: str
    particles: int
    #: The parameters of a workload of ours, or the grid of the 2D fluid, whose particle count is a constant.
    case: str

    @property
    def size(self) -> str:
        return self.case or (f"particles={self.particles}" if self.particles else "")

    def __str__(self) -> str:
        precision = "" if self.precision == "default" else self.precision
        return " / ".join(filter(None, (self.workload, self.version, self.size, precision, self.mode, self.unit)))


def case_of(entry: Entry) -> str:
    if entry["workload"] == "fluid" and "grid" in entry.config and "case" not in entry.config:
        return f"grid={entry.config['grid']}"
    return entry.config.get("case", "") if "case=" in entry["workloadConfig"] else ""


def _mode_of(entry: Entry) -> str:
    if entry["headless"]:
        return "headless"
    # Mangekyo draws only into a window.
    is_ours = entry["appVersion"].startswith("pytest-mangekyo")
    return "offscreen" if is_ours and "presentMode=" not in entry["workloadConfig"] else "windowed"


def group_of(entry: Entry) -> Group:
    return Group(
        entry["workload"],
        entry["workloadVersion"] or "legacy",
        entry["scoreUnit"] or _NO_UNIT,
        entry["precision"] or "default",
        _mode_of(entry),
        entry["particleCount"],
        case_of(entry),
    )


@dataclass(frozen=True)
class Ranking:
    group: Group
    #: The member that all of them have, and are ranked by.
    metric: str
    #: The best first.
    entries: list[Entry]


def rankings(entries: Iterable[Entry]) -> list[Ranking]:
    grouped: dict[Group, list[Entry]] = defaultdict(list)
    for entry in entries:
        grouped[group_of(entry)].append(entry)
    return [_ranked(group, grouped[group]) for group in sorted(grouped)]


def _ranked(group: Group, entries: list[Entry]) -> Ranking:
    metric = "avgFps"
    if group.unit != _NO_UNIT and all(entry["score"] > 0 for entry in entries):
        metric = "stableScore" if all(entry["stableScore"] > 0 for entry in entries) else "score"
    lowest_first = metric != "avgFps" and is_latency(group.unit)
    return Ranking(group, metric, sorted(entries, key=lambda entry: entry[metric], reverse=not lowest_first))
