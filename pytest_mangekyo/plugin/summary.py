"""The tables of scores at the end of a run."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..measure.conditions import remarks
from ..measure.rates import rate_text
from ..measure.record import Record
from ..text import counted, printable, table
from ..units import energy_text, number_text
from .regressions import row_of

_COLUMNS = ("case", "device", "score", "noise", "kind", "notes")


def tables(records: Sequence[Record]) -> Iterator[tuple[str, bool]]:
    """Lines, each with whether it is a title."""
    by_title: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        by_title[record["title"]][record["case"]].append(record)
    for number, (title, by_case) in enumerate(by_title.items()):
        if number:
            yield "", False
        shared = _shared_parameters(list(by_case))
        yield f"{title}  {','.join(shared)}".rstrip(), True
        rows = [_row(record, shared) for same_case in by_case.values() for record in same_case]
        for line in table(_COLUMNS, rows, right={"score", "noise"}):
            yield f"  {line}", False
        for record, (case, device, *_) in zip(itertools.chain(*by_case.values()), rows, strict=True):
            if passes := record["extra_info"]["passes"]:
                times = (f"{name.partition('.')[0]} {number_text(1e3 * seconds)}" for name, seconds in passes.items())
                yield printable(f"  ms a frame, {' on '.join(filter(None, (case, device)))}: {', '.join(times)}"), False


def slow_twins(records: Sequence[Record]) -> Iterator[str]:
    from ..history.twins import stragglers

    for found in stragglers(filter(None, map(row_of, records))):
        yield printable(f"SLOW CARD {found.row.place} in {found.row.measure} {found}")


def _shared_parameters(cases: Sequence[str]) -> list[str]:
    """Those that every case has alike, if they would make the rows long."""
    first, *others = (case.split(",") for case in cases)
    shared = [part for part in first if "=" in part and all(part in other for other in others)]
    return shared if len(shared) > 1 else []


def _row(record: Record, shared: Sequence[str]) -> tuple[str, ...]:
    extra = record["extra_info"]
    score, *other_rates = (rate_text(name, rate["value"], rate["unit"]) for name, rate in extra["rates"].items())
    notes = [*other_rates, *(f"{key} {value}" for key, value in extra["info"].items())]
    notes += [*remarks(extra), *_endurance(extra), *_health(extra)]
    if extra["clock_note"]:
        notes.append(f"wall clock: {extra['clock_note']}")
    notes += [f"review: {reason}" for reason in extra["review"]]
    is_explained = extra["preview_reason"] and extra["preview_reason"] != "no contract"
    return (
        ",".join(part for part in record["case"].split(",") if part not in shared),
        extra["device"] + (host if record["key"].endswith(host := f"@{extra['host']}") else ""),
        score,
        "n/a" if extra["noise"] is None else f"{extra['noise']:.1%}",
        f"preview ({extra['preview_reason']})" if is_explained else extra["kind"],
        ", ".join(notes),
    )


def _endurance(extra: Mapping[str, Any]) -> Iterator[str]:
    """Of a burn-in, which is a score with a canary."""
    if extra["canary_checks"] is None:
        return
    yield f"canary the same {counted(extra['canary_checks'], 'time')}"
    if extra["stable_score"]:
        yield f"plateau {number_text(extra['stable_score'])}"
    if extra["decline_pct"] is not None:
        yield f"decline {extra['decline_pct']:z.1f}%"


def _health(extra: Mapping[str, Any]) -> Iterator[str]:
    if limit := extra["limit"]:
        yield f"{limit['share']:.0%} of the {limit['name']} limit"
    seen = extra["telemetry"] or {}
    for name, unit in (("core_mhz", "MHz"), ("celsius", "C"), ("watts", "W")):
        if seen.get(name):
            yield f"{seen[name]:,.0f} {unit}"
    if seen.get("joules_per_unit"):
        thing = next(iter(extra["rates"])).rpartition("_")[2]
        yield f"{energy_text(seen['joules_per_unit'])}/{thing.removesuffix('s')}"
