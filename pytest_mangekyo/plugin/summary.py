"""The tables of scores at the end of a run. What all rows share is said once, above them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ..device.ratios import ratios_of
from ..measure.counts import COUNTS
from ..measure.rates import rate_text
from ..measure.record import ScoreRecord
from ..measure.titles import family_title, family_titles, main_score_title, parts_of, shared_parts, titles_of, words_of
from ..measure.variants import variant_table
from ..text import counted, folded, paragraph, printable, screen_width, table, under_headings
from ..units import energy_text, noise_text, number_text

_INDENT = "  "
#: Its reasons are in the section on reviews.
_DOUBTED = "REVIEW"


def only_place(records: Sequence[ScoreRecord]) -> str:
    """The device of them all, if they have one."""
    return printable(_only([record.place for record in records]))


def tables(records: Sequence[ScoreRecord], is_verbose: bool = False) -> Iterator[tuple[str, bool]]:
    """Lines, each with whether it is a title. If all have one device, the section's own title names it."""
    families: dict[str, dict[str, list[ScoreRecord]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        families[record.key.title][record.key.label].append(record)
    by_place, titles = defaultdict(list), family_titles(record.key for record in records)
    for by_case in families.values():
        alike = [record for same_case in by_case.values() for record in same_case]
        by_place[only_place(alike)].append(_Family(alike, is_verbose))
    for count, (place, found) in enumerate(by_place.items()):
        if len(by_place) > 1:
            yield from [("", False)] * bool(count)
            yield f" on {place or 'several devices'} ".center(screen_width(), "-"), False
        for number, family in enumerate(found):
            yield from [("", False)] * bool(number)
            yield from ((line, True) for line in _folded(family.heading(titles), ""))
            yield from ((line, False) for line in family.lines())


def api_ratios(records: Sequence[ScoreRecord]) -> Iterator[tuple[str, bool]]:
    if ratios := ratios_of(records):
        yield "", False
        yield from ((line, True) for line in _folded(f"APIs side by side. {ratios.remark}", ""))
        rows = under_headings((f"on {card}", (case, *cells)) for case, card, *cells in ratios.rows)
        yield from ((line, False) for line in table(("case", *ratios.apis), rows, ratios.apis))


def slow_twins(records: Sequence[ScoreRecord]) -> Iterator[str]:
    from ..history.twins import stragglers

    titles = titles_of(record.key for record in records)
    for found in stragglers(records):
        yield paragraph(f"SLOW CARD {found.score.place} in {titles[found.score.key.measure]} {found}")


class _Family:
    """The scores of one workload, or of one test."""

    def __init__(self, records: list[ScoreRecord], is_verbose: bool) -> None:
        self._records, self._is_verbose = records, is_verbose
        self._shared = shared_parts(record.key for record in records)
        self._place = only_place(records)
        self._kind = _only(list(map(_kind, records)))
        self._clock_note = _only([record.clock_note for record in records if record.clock_note])

    def heading(self, titles: Mapping[str, str]) -> str:
        key = self._records[0].key
        # Such as shape=best, where each row says which shape that was.
        left = [part for part in self._shared if not all(part.partition("=")[0] in one.info for one in self._records)]
        title = f"{family_title(key)} ({key.title})" if self._is_verbose and not key.is_test else titles[key.title]
        words = ", ".join(words_of(self._shared if self._is_verbose else left, is_brief=not self._is_verbose))
        return "; ".join(filter(None, (": ".join(filter(None, (title, words))), self._kind)))

    def lines(self) -> Iterator[str]:
        records = self._records
        is_all_by_wall = bool(self._clock_note) and all(record.clock_note for record in records)
        notes = [self._notes(record, is_all_by_wall) for record in records]
        alike = [note for note in notes[0] if len(notes) > 1 and all(note in other for other in notes)]
        figures = tuple(COUNTS.values()) if any(record.counts for record in records) else ("score", "noise")
        cases = list(map(self._case, records))
        rows = [
            (
                case or main_score_title(record.key) * any(cases),
                record.place * (not self._place),
                *(_counts(record) if record.counts else _figures(record, len(figures))),
                record.proof + f", {_DOUBTED}" * bool(record.review),
                ", ".join(filter(None, [_kind(record) * (not self._kind), *(one for one in own if one not in alike)])),
            )
            for record, case, own in zip(records, cases, notes, strict=True)
        ]
        yield from table(("case", "device", *figures, "proof", "notes"), rows, figures, _INDENT)
        if alike:
            yield from _folded(f"all: {', '.join(alike)}", _INDENT)
        if self._clock_note:
            lead = "all by the " * (is_all_by_wall and len(records) > 1)
            yield from _folded(f"{lead}wall clock: {self._clock_note}", _INDENT)
        for record, (case, device, *_) in zip(records, rows, strict=True):
            yield from self._details(record, " on ".join(filter(None, (case, device))))

    def _notes(self, record: ScoreRecord, is_all_by_wall: bool) -> list[str]:
        said = words_of([part for part in parts_of(record.key) if part not in self._shared])
        notes = [note for note in _facts(record) if note not in said]
        if record.clock_note and not is_all_by_wall:
            notes.append("wall clock" + f": {record.clock_note}" * (not self._clock_note))
        return notes

    def _case(self, record: ScoreRecord) -> str:
        said = (*self._shared, *record.key.apart)
        return ", ".join(words_of([part for part in parts_of(record.key) if part not in said]))

    def _details(self, record: ScoreRecord, row: str) -> Iterator[str]:
        which = f", {row}" * bool(row)
        if passes := record.passes:
            times = (f"{name.partition('.')[0]} {_ms(seconds, record)}" for name, seconds in passes.items())
            yield from _folded(f"ms a frame{which}: {', '.join(times)}", _INDENT)
        # A workload's tuning is only a means to its score.
        if record.variants and (record.key.is_test or self._is_verbose):
            yield from _folded(f"variants tried{which}:", _INDENT)
            yield from variant_table(record.variants, 2 * _INDENT)


def _only(values: Sequence[str]) -> str:
    return values[0] if len(set(values)) == 1 else ""


def _folded(text: str, indent: str) -> Iterator[str]:
    return folded(printable(text), screen_width(), indent, 2 * _INDENT)


def _ms(seconds: float, record: ScoreRecord) -> str:
    return number_text(1e3 * seconds, record.noise)


def _kind(record: ScoreRecord) -> str:
    is_explained = record.preview_reason and record.preview_reason != "no contract"
    return f"preview ({record.preview_reason})" if is_explained else record.kind


def _rates(record: ScoreRecord) -> list[str]:
    return [rate_text(name, rate.value, rate.unit, record.noise) for name, rate in record.rates.items()]


def _figures(record: ScoreRecord, columns: int) -> list[str]:
    noise = "n/a" if record.noise is None else noise_text(record.noise)
    return [_rates(record)[0], noise, *[""] * (columns - 2)]


def _counts(record: ScoreRecord) -> list[str]:
    totals = record.counts.totals if record.counts else {}
    return [f"{totals[name]:,}" if name in totals else "" for name in COUNTS]


def _facts(record: ScoreRecord) -> Iterator[str]:
    if record.counts:
        yield from [f"varies: {record.counts.varies}"] * bool(record.counts.varies)
    else:
        yield from _rates(record)[1:]
    for name, value in record.info.items():
        yield f"{name} {number_text(value) if isinstance(value, float) and len(str(value)) > 6 else value}"
    yield from (*_conditions(record), *_endurance(record), *_health(record))


def _conditions(record: ScoreRecord) -> Iterator[str]:
    if window := record.window:
        yield f"windowed at {number_text(window.fps, record.noise)} FPS" + ", display-paced" * window.display_paced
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
        yield f"plateau {number_text(record.stable_score, record.noise)}"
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
