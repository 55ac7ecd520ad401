"""`mangekyo --cpu-membw-reread FILE`: the levels of saved sweeps, derived again from their curves."""

import argparse
import math
import re
from collections.abc import Iterator, Mapping, Sequence

from ..errors import ResultsError
from ..history.values import positive
from ..instruments.cpu import levels
from ..instruments.cpu.levels import MEMORY, Level
from ..terminal import path_argument, show, warn
from ..text import printable, table
from ..units import size_text
from .results.commands import records_of
from .results.entry import Entry
from .results.store import ResultsFile

FLAG = "--cpu-membw-reread"
_FIGURES = ("read", "write", "copy", "latency")


def _capacities(settings: Mapping[str, str], mode: str) -> dict[int, float]:
    """Early records have no classes, only the first one's keys."""
    rank = mode.partition("_")[2] or "0"
    prefix = f"class{rank}Cache" if rank != "0" or "class0Name" in settings else "cache"
    found = {}
    for level in range(1, 10):
        if size := positive(settings.get(f"{prefix}L{level}KiB")):
            sharing = positive(settings.get(f"{prefix}L{level}SharedCores")) if mode == "all" else None
            found[level] = size / (sharing or 1)
    return found


def readings(entry: Entry) -> dict[tuple[str, str], list[Level]]:
    """By mode and basis: the saved cache sizes, where there are any, and the curve alone."""
    settings, found = entry.config, {}
    is_arm = entry["processArchitecture"].upper().startswith("ARM") or settings.get("vector") == "NEON"
    for name, read in entry.curves.items():
        if not (named := re.fullmatch(r"(single(?:_\d+)?|all)_read", name)):
            continue
        mode = named[1]
        threads = math.ceil(positive(settings.get("allCoreThreads")) or 1) if mode == "all" else 1
        is_mixed = mode == "all" and (positive(settings.get("coreClasses")) or 1) > 1
        sizes = _capacities(settings, mode)
        for basis in ("sizes", "curve") if sizes else ("curve",):
            derived = levels.find(read, sizes if basis == "sizes" else {}, threads, is_arm)
            found[mode, basis] = [level for level in derived if level.name == MEMORY or not is_mixed]
    return found


def _between(low: float, high: float) -> str:
    return f"{size_text(int(low) << 10)} to {size_text(int(high) << 10)}"


def _lines(entry: Entry) -> Iterator[str]:
    settings, curves, rows = entry.config, entry.curves, []
    for (mode, basis), found in readings(entry).items():
        for level in found:
            figures = (level.median(curves.get(f"{mode}_{kernel}", ())) for kernel in _FIGURES)
            note = f"holds {_between(*level.capacity)}" if level.capacity else ""
            rows.append(
                (
                    *(mode, basis, level.name, _between(level.first, level.last)),
                    *(f"{figure:.1f}" if figure else "" for figure in figures),
                    settings.get(f"{mode}_{level.name}_read", ""),
                    "not settled" if level.name == MEMORY and not level.settled else note,
                )
            )
    yield printable("  ".join(filter(None, (entry["id"], entry["deviceName"], entry["precision"]))))
    heads = ("mode", "by", "level", "data sets", "read GB/s", "write", "copy", "latency ns", "saved read", "note")
    yield from table(heads, rows, heads[4:9], "  ") if rows else ["  no level in its curves"]


def run(arguments: Sequence[str]) -> int:
    """The exit status: 1 if the file has no sweep, 2 for bad arguments."""
    parser = argparse.ArgumentParser("mangekyo", allow_abbrev=False, add_help=False)
    parser.add_argument(FLAG, dest="file", metavar="FILE", type=path_argument, required=True)
    try:
        file = ResultsFile(parser.parse_args(arguments).file)
        if not (sweeps := [entry for entry in records_of(file) if entry["workload"].strip().lower() == "cpu_membw"]):
            raise ResultsError(f"{file.path} {'has no cpu_membw record' if file.path.exists() else 'does not exist'}")
    except SystemExit:
        return 2
    except OSError as problem:
        warn(str(problem))
        return 1
    show(["\n\n".join("\n".join(_lines(entry)) for entry in sweeps)])
    return 0
