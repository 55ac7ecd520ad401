"""The tables of scores at the end of a run."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ..device.ratios import ratios_of
from ..measure.counts import COUNTS
from ..measure.rates import rate_text
from ..measure.record import ScoreRecord
from ..measure.variants import variant_table
from ..text import counted, printable, table
from ..units import energy_text, number_text

_COLUMNS = ("case", "device", "score", "noise", "proof", "kind", "notes")


def tables(records: Sequence[ScoreRecord], is_verbose: bool = False) -> Iterator[tuple[str, bool]]:
    """Lines, each with whether it is a title."""
    by_title: dict[str, dict[str, list[ScoreRecord]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        by_title[record.key.title][record.key.label].append(record)
    for number, (title, by_case) in enumerate(by_title.items()):
        if number:
            yield "", False
        shared = _shared_parameters(list(by_case))
        yield f"{title}  {','.join(shared)}".rstrip(), True
        if counts := [record for record in itertools.chain(*by_case.values()) if record.counts]:
            yield from ((f"  {line}", False) for line in _counted_table(counts, shared))
            yield from ((f"  {line}", False) for line in _variant_tables(counts, is_verbose))
            continue
        rows = [_row(record, shared) for same_case in by_case.values() for record in same_case]
        for line in table(_COLUMNS, rows, right={"score", "noise"}):
            yield f"  {line}", False
        for record, (case, device, *_) in zip(itertools.chain(*by_case.values()), rows, strict=True):
            if passes := record.passes:
                times = (f"{name.partition('.')[0]} {number_text(1e3 * seconds)}" for name, seconds in passes.items())
                yield printable(f"  ms a frame, {' on '.join(filter(None, (case, device)))}: {', '.join(times)}"), False
        yield from ((f"  {line}", False) for line in _variant_tables(itertools.chain(*by_case.values()), is_verbose))


def _variant_tables(records: Iterable[ScoreRecord], is_verbose: bool) -> Iterator[str]:
    """A workload's tuning is only a means to its score."""
    for record in records:
        if record.variants and (record.key.is_test or is_verbose):
            yield printable(f"variants {' on '.join(filter(None, (record.key.label or 'tried', record.place)))}:")
            yield from (f"  {line}" for line in variant_table(record.variants))


def api_ratios(records: Sequence[ScoreRecord]) -> Iterator[tuple[str, bool]]:
    if ratios := ratios_of(records):
        yield from (("", False), (f"APIs side by side. {ratios.remark}", True))
        yield from ((f"  {line}", False) for line in table(ratios.heads, ratios.rows, right=ratios.apis))


def slow_twins(records: Sequence[ScoreRecord]) -> Iterator[str]:
    from ..history.twins import stragglers

    for found in stragglers(records):
        yield printable(f"SLOW CARD {found.score.place} in {found.score.key.measure} {found}")


def _shared_parameters(cases: Sequence[str]) -> list[str]:
    """Those that every case has alike, if they would make the rows long."""
    first, *others = (case.split(",") for case in cases)
    shared = [part for part in first if "=" in part and all(part in other for other in others)]
    return shared if len(shared) > 1 else []


def _counted_table(records: Sequence[ScoreRecord], shared: Sequence[str]) -> Iterator[str]:
    def row(record: ScoreRecord) -> Iterator[str]:
        assert record.counts
        totals, varies = record.counts.totals, record.counts.varies
        yield ",".join(part for part in record.key.label.split(",") if part not in shared)
        yield record.place
        yield from (f"{totals[name]:,}" if name in totals else "" for name in COUNTS)
        yield record.proof
        notes = [f"varies: {varies}"] * bool(varies) + [f"{key} {value}" for key, value in record.info.items()]
        yield ", ".join([*notes, *(f"review: {reason}" for reason in record.review)])

    heads = ("case", "device", *COUNTS.values(), "proof", "notes")
    return table(heads, [list(row(record)) for record in records], right=COUNTS.values())


def _row(record: ScoreRecord, shared: Sequence[str]) -> tuple[str, ...]:
    score, *other_rates = (rate_text(name, rate.value, rate.unit) for name, rate in record.rates.items())
    notes = [*other_rates, *(f"{key} {value}" for key, value in record.info.items())]
    notes += [*_conditions(record), *_endurance(record), *_health(record)]
    if record.clock_note:
        notes.append(f"wall clock: {record.clock_note}")
    notes += [f"review: {reason}" for reason in record.review]
    is_explained = record.preview_reason and record.preview_reason != "no contract"
    return (
        ",".join(part for part in record.key.label.split(",") if part not in shared),
        record.place,
        score,
        "n/a" if record.noise is None else f"{record.noise:.1%}",
        record.proof,
        f"preview ({record.preview_reason})" if is_explained else record.kind,
        ", ".join(notes),
    )


def _conditions(record: ScoreRecord) -> Iterator[str]:
    if window := record.window:
        yield f"windowed at {number_text(window.fps)} FPS" + ", display-paced" * window.display_paced
    if record.renderdoc:
        yield f"under RenderDoc, {counted(len(record.renderdoc.captures), 'capture')}"
    if (pair := record.pair) and pair.speed_up:
        yield f"{number_text(pair.speed_up)}x {max(pair.alone_fps, key=pair.alone_fps.__getitem__)} alone"


def _endurance(record: ScoreRecord) -> Iterator[str]:
    """Of a burn-in, which is a score with a canary."""
    if record.canary_checks is None:
        return
    yield f"canary the same {counted(record.canary_checks, 'time')}"
    if record.stable_score:
        yield f"plateau {number_text(record.stable_score)}"
    if record.decline_pct is not None:
        yield f"decline {record.decline_pct:z.1f}%"


def _health(record: ScoreRecord) -> Iterator[str]:
    if limit := record.limit:
        yield f"{limit.share:.0%} of the {limit.name} limit"
    if not (seen := record.telemetry):
        return
    for value, unit in ((seen.core_mhz, "MHz"), (seen.celsius, "C"), (seen.watts, "W")):
        if value:
            yield f"{value:,.0f} {unit}"
    if seen.joules_per_unit:
        thing = next(iter(record.rates)).rpartition("_")[2]
        yield f"{energy_text(seen.joules_per_unit)}/{thing.removesuffix('s')}"
