"""The tables that gpu_benchmark prints for people: each sweep by size and by level, and each processor's score."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pytest

from ...measure.record import ScoreRecord
from ...measure.titles import family_title
from ...plugin.scoreboard import SCOREBOARD
from ...text import paragraph, table
from ...units import size_text
from ..results.encoding import has_entry
from .catalogue import CPU_MEMBW, CPU_MIXED, GPU_CACHE, MEMBW
from .lines import KIB, MIB, in_bytes

_KERNELS = ("read", "write", "copy")
#: The heads of a table's columns, by curve.
_MEMORY = {**{kernel: kernel for kernel in _KERNELS}, "host_read": "system read", "host_write": "system write"}
_L1 = {"l1": "all groups", "l1_single": "one group"}
_CPU = {
    **{kernel: kernel for kernel in _KERNELS},
    "write_nt": "write nt",
    "copy_nt": "copy nt",
    "zero": "zero fill",
    "latency": "latency ns",
}

Rows = Sequence[Sequence[str]]


class SweepSummary:
    """A plugin for a run by pytest's arguments. The quick tier's sweeps are too small to tell anything."""

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
        scores = [score for score in config.stash[SCOREBOARD].records if score.setup.tier == "formal"]
        if terminalreporter.verbosity >= 0 and (lines := list(sweep_tables(scores))):
            terminalreporter.ensure_newline()
            terminalreporter.section("sweeps")
            terminalreporter.write_line("\n".join(lines).lstrip("\n"))


def sweep_tables(scores: Sequence[ScoreRecord]) -> Iterator[str]:
    # A workload's lesser scores have no entry.
    for score in filter(has_entry, scores):
        if score.contract == MEMBW.contract:
            yield from _membw(score)
        elif score.contract == CPU_MEMBW.contract:
            yield from _cpu_membw(score)
        elif score.contract == GPU_CACHE.contract:
            yield from _by_size(score, "the time of a dependent load", "working set", KIB, {"latency": "ns"})
        elif score.contract == CPU_MIXED.contract and "perCore" in score.details:
            rates = [pair.split(":") for pair in score.details["perCore"].split(",")]
            rows = [(processor, _rate(float(rate))) for processor, rate in rates]
            yield from _titled(score, "each logical processor", ("processor", score.unit), rows)


def _membw(score: ScoreRecord) -> Iterator[str]:
    yield from _by_size(score, "GB/s by size", "data set", MIB, _MEMORY)
    yield from _by_size(score, "GB/s when each group rereads a block of its own", "block", KIB, _L1)
    rows = [(level, kernel, _rate(rate), note) for level, kernel, rate, note in _levels(score.details)]
    yield from _titled(score, "GB/s by level", ("level", "kernel", "GB/s", "notes"), rows, ["GB/s"])


def _levels(found: Mapping[str, Any]) -> Iterator[tuple[str, str, float, str]]:
    """From the nearest to the farthest."""
    holds = f"holds {_between(found, 'l1CapacityLowKiB', 'l1CapacityHighKiB')}" if found["l1CapacityLowKiB"] else ""
    yield "L1", "read, all groups", found["l1FullLoadGBps"], ""
    yield "L1", "read, one group", found["l1SingleGroupGBps"], holds
    for kernel in _KERNELS:
        if rate := found[f"{kernel}CacheGBps"]:
            flat = _between(found, f"{kernel}CacheFromMiB", f"{kernel}CacheToMiB", MIB)
            knee = size_text(in_bytes(found[f"{kernel}CacheKneeMiB"], MIB))
            yield "cache", kernel, rate, f"flat from {flat}, knee at {knee}"
    for kernel in _KERNELS:
        is_reached = found["memoryPlateauReached" if kernel == "read" else f"{kernel}PlateauReached"]
        level, note = ("memory", "") if is_reached else ("largest sets", "no memory plateau")
        yield level, kernel, found[f"{kernel}MemoryGBps"], note
    ways = {"Read": "read", "Write": "write", "CopyToDevice": "copy to the card", "CopyToHost": "copy from the card"}
    yield from (("system memory", way, rate, "") for key, way in ways.items() if (rate := found[f"host{key}GBps"]))


def _cpu_membw(score: ScoreRecord) -> Iterator[str]:
    found, rows = score.details, []
    for mode in (name.removesuffix("_read") for name in score.curves if name.endswith("_read")):
        heads = {f"{mode}_{kernel}": head for kernel, head in _CPU.items()}
        yield from _by_size(score, f"GB/s on {_threads(mode)}, by a thread's data set", "data set", KIB, heads)
    for key in found:
        if level := re.fullmatch(r"((all|single(?:_\d+)?)_(\w+)_)fromKiB", key):
            own = {name.removeprefix(level[1]): value for name, value in found.items()}
            notes = [f"holds {_between(own, 'capacityLowKiB', 'capacityHighKiB')}"] if "capacityLowKiB" in own else []
            notes += ["not settled"] * (own.get("settled") == 0)
            figures = (_rate(own.get(figure)) for figure in (*_KERNELS, "latencyNs"))
            rows.append((_threads(level[2]), level[3], _between(own, "fromKiB", "toKiB"), *figures, ", ".join(notes)))
    numbers = (*_KERNELS, _CPU["latency"])
    yield from _titled(score, "GB/s by level", ("on", "level", "data sets", *numbers, "notes"), rows, numbers)
    if found["pageFaultMeasured"]:
        yield f"  new pages are mapped at {_rate(found['pageFaultGBps'])} GB/s, {found['pageFaultNsPerPage']:,} ns each"


def _threads(mode: str) -> str:
    kind, _, rank = mode.partition("_")
    return "all cores" if kind == "all" else "one thread" + f" of class {rank}" * bool(rank)


def _by_size(score: ScoreRecord, title: str, size_head: str, unit: int, heads: Mapping[str, str]) -> Iterator[str]:
    """A size that a curve lacks is left blank."""
    columns = [dict(score.curves.get(name, ())) for name in heads]
    sizes = sorted(set().union(*columns))
    rows = [(size_text(in_bytes(size, unit)), *(_rate(column.get(size)) for column in columns)) for size in sizes]
    return _titled(score, title, (size_head, *heads.values()), rows)


def _titled(
    score: ScoreRecord, title: str, heads: Sequence[str], rows: Rows, numbers: Sequence[str] = ()
) -> Iterator[str]:
    """`numbers` are the heads of the columns that hold them, unless all do."""
    if rows:
        yield from ("", paragraph(f"{family_title(score.key)} on {score.place}: {title}"))
        yield from table(heads, rows, right=numbers or heads, indent="  ")


def _rate(value: float | None) -> str:
    return "" if value is None else f"{value:,.1f}"


def _between(found: Mapping[str, Any], low: str, high: str, unit: int = KIB) -> str:
    return " to ".join(dict.fromkeys(size_text(in_bytes(found[key], unit)) for key in (low, high)))
